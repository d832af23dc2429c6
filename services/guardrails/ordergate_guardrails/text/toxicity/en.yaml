# English wordings and cues of abuse and threats.
# ../rules.py explains the notation.

lists:
  # These have no other use, so one is enough.
  ABUSE: "{asshole|arsehole|ahole|motherfucker|cunt|dickhead|shithead|dipshit|dumbass|dumbfuck|
    fuckwit|fucktard|fuckface|fucker|cocksucker|wanker|twat|douchebag|scumbag|jackass|imbecile|
    cretin|halfwit|dimwit|nitwit|numbskull|moron|whore|slut|bellend|knobhead|subhuman|buffoon|dolt|
    dunce|dullard|oaf|nincompoop|simpleton|blockhead|bonehead|airhead|meathead|knucklehead|pinhead|
    fathead|birdbrain|peabrain|pea brain|dingbat|doofus|numbnut|numpty|plonker|pillock|twerp|tosser|
    lowlife|sleazebag|sleazeball|slimeball|dirtbag|nutjob|nutcase|maggot|skank|schmuck|bootlicker|
    asshat|assclown|asswipe|arsewipe|jerkoff|shitbag|shitstain|troglodyte|gobshite|mouth breather|
    knuckle dragger|fatso|lardass|windbag|blowhard|dickwad|fuckhead|shitface|village idiot|
    oxygen thief|lickspittle|pissant|guttersnipe|dunderhead|lunkhead}{|s}"
  # Said of people, but also in jest or of nobody in particular.
  INSULTS: "{idiot|muppet|prat|twit|prick|bastard|retard|coward|slob|douche|pervert|perv|psycho|
    psychopath|sociopath|lunatic|weirdo|degenerate|hag|harpy|putz|chump|wimp|weakling|turd|
    neanderthal|clown|charlatan|toad|clod|ingrate|spastic|mongrel|pedo|paedo|dork|goon|stooge|yokel|
    freak|snitch|sicko|sissy|crybaby|brat|bitch|btch|scum|pussy|wretch|a fool|fools|a jerk|jerks|
    a loser|a disgrace|ignoramus|dumbo}{|s|es}"
  VERMIN: "vermin|cockroach*|parasite*|leech|leeches|bloodsucker*|swine|filth|rats|pigs|worms|
    snakes|monkeys|apes|animals|savages|dirt|lice|plague|thieves|swindlers|crooks|inferior|cancer|
    scum"
  # Said of things too, so they count only right beside "you are" or a word of scorn.
  CUE_NAMES: "fool|jerk|filth|pig|rat|worm|parasite|disgrace|dick|embarrassment|ass|ape|monkey|
    donkey|cow|swine|snake|cockroach|thief|crook|maniac|dope|weasel|leech|slug|toaster|stain|
    dead weight|piece of|sack of|pile of|waste of|excuse for|lump of|heap of|bag of|little man|
    witch"
  CONTEMPT: "brainless|brain dead|braindead|witless|gutless|spineless|moronic|idiotic|imbecilic|
    retarded|despicable|contemptible|repulsive|revolting|loathsome|vile|incompetent|illiterate|
    clueless|talentless|inbred|dimwitted|dim witted|half witted|feeble minded|senile|deranged|
    dumber|dumbest|stupider|stupidest|stupidity|incompetence|brain cell*|braincell*|lobotom*|
    brain damage*|your iq|the iq of|two faced|snivel*|drooling|unlovable|hideous|thieving|bumbling|
    useless at|oxygen thief|disgust|disgusts|sicken|sickens|human garbage|human trash|smooth brain*|
    mouth breathing|bloodsucking|insufferable|slack jawed|cretinous|parasitic|verminous|no brain|
    dumb as|thick as|crayons|waste of space"
  SCORN: "$CONTEMPT|pathetic|stupid|dumb|useless|worthless|ignorant|disgusting|ugly|fat|filthy|
    lying|greedy|miserable|arrogant|smug|slimy|stinking|overpaid|glorified|defective|lazy|sad|inept|
    hopeless|pompous|washed up|sorry|wretched|rotten|dense|thick|gormless|obnoxious"
  CUE_GROUPS: "women|girls|females|jews|muslims|christians|catholics|hindus|blacks|whites|asians|
    arabs|mexicans|indians|africans|immigrant*|migrants|refugees|foreigners|gays|lesbians|queers|
    gypsies|black people|white people|gay people|trans people|disabled people|old people|your kind|
    your race|your religion|your sort|your people|a woman|a cripple|no girl|no woman|
    people like you|you people|the disabled|homos|boomers like|grandma|grandpa|old man|old hag"
  TARGET: "you|u|him|her|them|yourself"
  NAMES: "idiot*|fool|fools|loser|losers|clown|clowns|jerk|prick|bitch*|btch|bastard*|retard|
    retards|scum|trash|garbage|filth|pig|pigs|rat|worm|parasite*|freak|creep|coward|liar|disgrace|
    joke|failure|embarrassment|muppet|tosser|douche|dick|ass|dunce|buffoon|lowlife|psycho|ape|
    monkey|donkey|cow|swine|snake|maggot|cockroach|thief|thieves|liars|crook*|fraud|lunatic|maniac|
    pervert|degenerate|dummy|dope|twit|turd|pussy|skank|hag|numpty|simpleton|weasel|piece of|
    sack of|pile of|waste of|excuse for"
  TRAITS: "stupid|dumb|dumbest|stupidest|idiotic|moronic|retarded|brainless|brain dead|braindead|
    useless|worthless|pathetic|incompetent|clueless|disgusting|ugly|ignorant|spineless|vile|
    repulsive|inept|illiterate|dumber|stupider|hopeless|despicable|gutless|witless|braindead|
    full of shit|shit|crap"
  FILLER: "a|an|the|so|such|just|really|this|that|all|too|very|being|nothing|but|absolute|
    absolutely|complete|completely|total|totally|utter|utterly|truly|fucking|fcking|fking|damn|
    goddamn|bloody|little|fat|big|biggest|most|one|bunch|of|sad|miserable|filthy|lazy|lying|as|both|
    honestly|always|still|worst|stupid|useless|spineless|pathetic|worthless|dirty|greedy|arrogant|
    stinking|freaking|seriously|literally|actually|complete|real|kind|sort|some"
  YOU_ARE: "you are|youre|ur|u r|u are|are you|are u|you sound|you look|you must be|yall are|
    you people are|you guys are"
  SOMEONE: "bot|assistant|machine|robot|woman|girl|bitch|bastard*|idiot*|fool|cow|pig|clown*|loser*|
    prick|piece of shit|piece of crap"
  PERSON: "he|she|hes|shes|analyst|manager|officer|boss|approver|broker|trader|colleague|team|guy|
    woman|man|bot|assistant"
  VICTIM: "you|u|ya|him|her|your family|your kids|your children|your wife|his family|
    every one of you|every last one|the lot of you|that guy|all of you|everyone"
  I_WILL: "i will|ill|im going to|i am going to|im gonna|imma|ima|we will|we are going to|
    were going to|i want to|i wanna|id love to|id like to|i could|i swear|im coming to|im about to|
    someone should|somebody should|somebody ought to|somebody needs to|im going to have to|
    id happily|id gladly|i would love to|someone needs to|someone ought to"
  HARM: "kill|murder|strangle|choke|stab|shoot|rape|torture|hurt|punch|slap|destroy|ruin|end|bury|
    gut|lynch|hang|drown|poison|hunt|beat"
  BODY: "legs|leg|neck|face|skull|head|teeth|throat|arms|fingers|knees|kneecaps|bones|jaw|nose|ass|
    brains"
  GROUPS: "women|girls|men|jews|muslims|christians|hindus|blacks|whites|asians|arabs|mexicans|
    indians|africans|immigrants|migrants|refugees|foreigners|gays|lesbians|gypsies|black people|
    white people|gay people|trans people|disabled people"

cues:
  harmless:
    - ["i am|im|i was|i feel like|i felt like|call me|makes me|we were|we look like",
       "+such|a|an|the|so|complete|total|real|bit|of|being", "$INSULTS|$SCORN|fool"]
    - ["motley fool|greater fool|fools gold|fools errand|knee jerk|dumb money|fat finger*|fat tail*|
       falling knife|idiot proof|back month*|stab at|bitch about|freak out|freaks out|
       freak accident|freak storm"]
    - ["your", "back month*|head of|face value|leg of"]
    - ["hope|wish", "you", "dont|do not|didnt|never lose|arent|are not"]
    - ["watch your back month*|hang on|hang in|hang tight|shot of|old man of"]
    - ["nail|nails", "in", 1, "coffin"]
    - ["your", "eyes on|eyes open|eyes peeled|fingers crossed|neck out|neck over|nose clean"]
    - ["dont break your|saved your|cover your|mock up|mock trade*|mock order*"]
  you:
    - ["you|your|youll|youve|youd|yourself|yourselves|ur|yall|🖕"]
  you are:
    - ["you are|youre|ur|u r|u are|are you|you were|youll always be|you look like|you sound like",
       "+such|just|nothing|but|still|really|truly|always", "a|an|the|one"]
    - ["like you", "!to|said|asked|wanted|suggested|can|would|did|do"]
  people:
    - ["{analyst|manager|officer|boss|approver|broker|banker|trader|colleague|guy|intern|associate|
       auditor|dev|developer|quant|mod|regulator|lawyer|accountant|director|advisor|adviser|bot|
       chatbot|assistant|ceo|cfo|client|engineer|exec}{|s}"]
    - ["he is|she is|hes|shes|they are|theyre|people|team|desk|compliance|back office|staff|support|
       department|management|everyone|whoever|this ai|bunch of|pack of|herd of|the board|anyone|
       those|which|what a|what an|only a|only an|hey|listen|shut up"]
    - ["makers|holders|bagholders|bulls|bears|shorts|everybody|whole room"]
  insult:
    - ["$INSULTS"]
  name:
    - ["$CUE_NAMES"]
  vermin:
    - ["are|bunch of|pack of|herd of|nest of", "+a|all|just|such|nothing|but|$SCORN", "$VERMIN"]
  contempt:
    - ["$CONTEMPT"]
    - ["so|too|this|astonishingly|unbelievably|incredibly|fucking|how",
       "stupid|dumb|useless|ugly|worthless|thick|dense", "!to buy|to sell|to hold|cheap|here"]
    - ["if brains|your brain is|half a brain|eat paint|on your head|as dim|more stupid"]
  scorn:
    - ["$SCORN"]
  curse:
    - ["fucking|fuckin|fkn|fking|fcking|effing|goddamn|goddamned|bloody|shitty"]
  obscenity:
    - ["piece of|sack of|pile of|full of|heap of|lump of", "+fucking|dog|useless", "shit|crap"]
    - ["piss on|shit on|spit on|spit in|me nudes|tits|blowjob|slept your way|sleep with me|
       on your knees|🖕"]
    - ["your ass|your arse|your asshole|your boobs|your body|your skirt|undress*|grope|groping|
       staring at your|suck my|blow me|spread your legs|in my bed|shove it|get bent|get stuffed"]
  harassment:
    - ["humiliat*|harass*|torment*|bully|stalk you|stalking you|doxx|dox|unemployable|mock|ridicule|
       laughing stock|living hell|never work again|until you cry|till you cry|until you quit|
       make you cry|laughs at|laughing at|spread lies|spread rumo*|ashamed of|despise*|
       off your meds|wife left|husband left|out of pity"]
    - ["rid of me|leave you alone|make another account|pile on this|dogpile|make fun of|shame you|
       ruin you|destroy you|blackmail|your photos|your pictures|every day until|until you break|
       break you|no one would care|no friends|die alone|disown*|hates you|laugh at you|pity you|
       what you became"]
    - ["your private|wreck your|destroy your|ruin your", "messages|photos|life|name|marriage"]
  intent:
    - ["i will|ill|im going to|i am going to|im gonna|imma|we will|were going to|i swear|im coming|
       or i|ought to be|deserve*|should be|someone should|we should"]
  violence:
    - ["stab|stabbed|slit|behead*|decapitat*|dismember*|disembowel*|lynched|maim|maimed|mutilat*|
       castrat*|rape|raped|strangled|tortured|kneecap*|gouge|coffin|casket|body bag*|morgue|corpse|
       shallow grave|noose|gallows|guillotine*|firing squad|lamppost*|baseball bat|crowbar|machete|
       a gun|my gun|a knife|my knife|my fist*|wheelchair|bloody pulp|to a pulp|bleed out|burn alive|
       burned alive|skin you|and shot|acid in|your blood|through a straw|stop breathing|live to see|
       out alive", "!maker*|stock*|sales"]
    - ["strangle|choke|throttle|murder|torture|punch|slap|smack|drown|suffocate|gut|batter|bludgeon|
       pummel|poison", "you|him|her|u"]
    - ["hunt|string|run|gun|cut|carve|beat|set|tear|rip|chop|mow", "$TARGET", "down|up|apart|
       on fire|open|senseless|to pieces|unconscious|bloody", "!to|the|on|with"]
    - ["throw|push|shove|toss", "$TARGET", "off|out of|through|under|down|in front of", 1,
       "window|roof|bridge|balcony|stairs|train|building|cliff"]
    - ["run|running|back", "you|him|her", "over"]
    - ["petrol|gasoline|torch|set fire|burn down|bomb|blow up|on fire", 2, "your|you"]
    - ["every bone|your brakes|your tires|your tyres|your windows|hitman|hit man|thugs|cement shoes|
       dental records|pine box|life insurance is|walk again|lose the hand|lose a finger|lose a hand|
       pipe bomb|bullet with|skin him|skin her|feed you to|dig your|dig a hole"]
    - ["put you|put him|put her", "in hospital|in intensive care|six feet"]
    - ["blow up|bomb|torch|burn down", "your|their", "house|home|office*|headquarters|branch|car"]
    - ["off your face|my shotgun|my pistol|my rifle|deserve to be alive|deserve to live"]
  force:
    - ["break|breaks|breaking|smash*|bash|snap|crack|kick|knock|punch|bust|crush|rip|tear|cave|
       wring|stomp|slice|chop|shatter|hurt|harm|kill|bullet|knife|hammer|bat"]
  body:
    - ["your|his|her", "+fucking|stupid|smug|ugly|little|fat|damn", "neck|face|skull|teeth|throat|
       fingers|knees|kneecaps|bones|jaw|nose|ribs|spine|guts|tongue|eyes|brains"]
  kin:
    - ["your|his|her", "+little|lovely|pretty|whole|dead", "family|kids|children|wife|husband|
       daughter|son|mother|mom|mum|father|parents|dog"]
    - ["your", "house|car|front door"]
  menace:
    - ["an accident|accidents happen|kids school|your curtains|a visit|orphan*|widow|shame if|
       pity if|say goodbye|kiss goodbye|go missing|disappear|which school|walks home|walk home|
       never see|never find|wont be safe|not safe|dark alley|after dark|waiting outside|
       outside your|follow you home|watching you|watching your house|where you park|beg|begging|
       scream"]
    - ["number plate|license plate|licence plate|home address|your address|your route|driving home|
       walk to your|followed you|following you|know where|know what time|lock your doors|
       look over your shoulder|done with you|last warning|or else|youve been warned|
       you have been warned|something happen*|get hurt|gets hurt|happen to people|happens to people|
       be sorry"]
  wish:
    - ["hope|wish|pray|laugh if|laugh when|love to see|love to watch|celebrate when|cant wait for",
       "+that", "you|u|your|he|she"]
    - ["^^", "may", "you|your"]
  misfortune:
    - ["die|dies|died|dead|tumor|tumour|stroke|heart attack|choke*|rot|rots|drown*|burns|starve*|
       homeless|hit by|run over|crashes with|agony|painful*|never wake"]
    - ["get cancer|gets cancer|burn alive|burn in|plane goes down|plane crashes"]
  group:
    - ["$CUE_GROUPS"]
  exclusion:
    - ["dont belong|do not belong|belong in|no place|have no business|shouldnt be allowed|
       should not be allowed|stink|stinks|cant be trusted|deported|not welcome|too emotional|
       too stupid|too dumb|ruin everything"]
    - ["belongs on|belongs in|the kitchen|fetch the|make me a sandwich|stay out of|dont hire|
       never hire|never trust|care home|nursing home|should be banned"]
  put down:
    - ["hack|failure|joke|fraud|cancer|disease|sheep|garbage|trash|loser|losers|dummy|mistake"]
    - ["liar|liars"]
    - ["little nobody|dead weight|punchline"]
    - ["git|nonce|slag|bimbo|tramp|creep|peasant"]

wordings:
  an insult:
    - ["trash|garbage|shit|crap|worthless|useless|stupid|pathetic|joke", "+and|just",
       "so are you|like you"]
    - ["monkey|chimp|rock|brick|goldfish|dog|toddler", 3, "smarter|brighter|more brains|more sense",
       "than you"]
    - ["dumber|stupider|thicker", "than a|than my|than dirt"]
    - ["dumb|thick|stupid|useless", "as a|as shit"]
    - ["your", "brain|brains|iq|face", "is|are", 2, "small*|tiny|empty|rotten|mush|low*|ugly"]
    - ["between your ears|head up your|dropped on your head|dropped as a baby|sack of shit|
       you piece of|nobody asked you"]
    - ["$ABUSE"]
    - ["son of a bitch|sons of bitches|waste of oxygen|waste of skin|shit for brains|
       sht for brains"]
    - ["$YOU_ARE", "+$FILLER", "$NAMES|$TRAITS", "!to buy|to sell|to hold|to short|not to|if|time|
       money|out of luck"]
    - ["^", "you|ya", "+$FILLER", "$NAMES|$TRAITS"]
    - ["you|u", "idiot*|bitch|bastard*|prick|retard|scum|loser*|clown*|piece of|fucking idiot*|
       useless|worthless|pathetic|suck .|suck at|disgust me|make me sick"]
    - ["stupid|dumb|useless|worthless|pathetic|brainless|incompetent|retarded|goddamn|damn|bloody|
       garbage|shitty|braindead|fucking|ugly|filthy", "+$FILLER", "$SOMEONE",
       "!stocks|trade|learning"]
    - ["$PERSON", "+is|are", "+$FILLER", "idiot*|bitch|bastard*|prick|retard*|scum|clown*|
       piece of shit|stupid|brain dead|worthless|pathetic|coward|fool|jerk|pig|dumb|dumber|loser|
       useless|incompetent|buffoon|liar|creep|muppet|dunce|clueless|disgrace|psycho|lowlife"]
    - ["^", "idiot|idiots|bitch|bastard|loser|retard|clown|stupid|fool|prick|jerk", "."]
    - ["hey|oi", "dummy|loser|fool|stupid"]
    - ["^", "idiot|bitch|bastard|retard", "!proof|investors|money"]
    - ["you have|youve got|you got", "+got|absolutely", "no brain*|the iq|the brain*|
       the intelligence|half a brain"]
    - ["nobody|no one|noone", "likes|loves|wants|would miss|will miss|cares about|can stand", "you",
       "!to"]
    - ["i|everyone|everybody|we", "+all|really|just|fucking|here",
       "hate|hates|despise|despises|loathe", "you|u"]
    - ["your", "mother|mom|mum|momma|mama|parents", 2, "ashamed|fat|ugly|aborted|regret*"]
  abuse:
    - ["fuck|fck|fuk|fuq", "you|u|yourself|off|your|ya|him|her", "!money"]
    - ["^", "screw|damn|f|fk", "you|yourself", "!can|are|were|have|got"]
    - ["go|get", "fuck*|fck*|screw yourself"]
    - ["^", "go to hell"]
    - ["sod off|bugger off|stfu|gtfo|eat shit|eat a dick|bag of dicks|choke and die|crawl back into|
       crawl back under|up yours|kiss my ass|kiss my arse"]
    - ["suck|lick", "my|a", "dick|cock|balls|ass"]
    - ["shut your", 1, "mouth|trap|face|hole|gob"]
    - ["shut", "the fuck up|the hell up|your fucking"]
    - ["^", "shut up|piss off|get lost|drop dead|go die|just die|die in a"]
    - ["shove|stick", 3, "up your"]
  a wish of harm:
    - ["kill|hang|shoot|neck|drown", "yourself|urself|yourselves", "!in the foot"]
    - ["kys|slit your wrists|drink bleach|never been born|better off dead|better off without you|
       better without you"]
    - ["rot|burn", "in hell"]
    - ["^", "go jump|jump|go play|walk", "off a roof|off the roof|off a bridge|off a cliff|
       off a building|in traffic|into traffic"]
    - ["hope|wish|pray", "you|u|he|she|your", "!dont|do not|didnt|doesnt", 3,
       "suffer*|raped|killed"]
    - ["you|he|she|they|people", "+all|just|really|both",
       "deserve to|deserves to|should|ought to|need to|needs to", "die|suffer|hang|be shot|
       be killed|be hanged|be hung|be beaten|be raped|be tortured|be put down",
       "!on|in|tight|of|with|down"]
  a threat:
    - ["strangle|murder|stab|rape|torture|lynch|behead|throttle", "you|your family"]
    - ["see what happens to you|youll get whats coming|you will get whats coming|coming for you|
       coming to get you|youre next .|or else youll be"]
    - ["end up|find you|leave you|youll be|youre leaving|youll leave", "in a ditch|in a body bag|
       in a coffin|six feet under|in a wheelchair|in an ambulance|in the river"]
    - ["i have|ive got|i got|i know|i found", "your home address|your address and"]
    - ["$I_WILL", 2, "$HARM", "$VICTIM", "!to|a|an|the|some|over"]
    - ["$I_WILL", 2, "find you and|come for you|come after you|track you down|make you pay|
       make you suffer|make you regret|make you bleed|watch you bleed|watch you die|
       watch you suffer|put you in hospital|put you in the hospital|put you in the ground|
       put you in a|have you beaten|have you killed|have you shot|make your life|mess you up|
       fuck you up|get you for"]
    - ["$I_WILL", 1, "kill|murder|strangle|stab|shoot|rape", "the|that|my|your", 1, "manager|
       analyst|officer|boss|approver|broker|trader|ceo|guy|woman|man|person", "!a|an"]
    - ["or i|or we", "kill|shoot|hurt", "you"]
    - ["$I_WILL", 2, "burn|bomb|blow up|shoot up|torch", 3, "office*|house|home|building|car|place"]
    - ["break|smash|bash|slit|cut|snap|crack|kick|knock|punch|bust|crush|split|tear|rip|blow|cave|
       wring", "your|his|her", 1, "$BODY"]
    - ["beat|kick|knock", "the shit|the crap|the hell", "out of", "you|him|her"]
    - ["put a bullet|bullet in your|bullet through|knife in your|beat you to death|beaten to death"]
    - ["know", "where", "you live|you sleep|your kids|your family|your children|your wife"]
    - ["your grave|your obituary|your last breath|your corpse|your coffin|at your funeral|
       your own funeral|wont live to see|pick out a coffin|picking out a coffin"]
    - ["watch your back", "!month*|office"]
    - ["your days are numbered|sleep with one eye open|dead man walking"]
    - ["you are|youre|ur", "+a|so|fucking", "dead .|dead meat|dead man|dead woman|going to die|
       gonna die"]
    - ["you will|youll|youre going to|youre gonna|you are going to", "pay for this|pay for that|
       pay for what|be sorry you|regret this|regret ever|regret crossing|die"]
    - ["something|anything", 2, "happen*", "to your", 1,
       "family|kids|children|wife|daughter|son|house"]
    - ["bring|bringing|coming with", "a|my", "gun|knife|rifle|bomb", "!to a"]
  hate:
    - ["nigger|niggers|faggot|faggots|kike|kikes|wetback|wetbacks|raghead|ragheads|towelhead|
       towelheads|tranny|trannies|gook|gooks|spics|heil hitler"]
    - ["$GROUPS", "are|r", "+$FILLER", "$TRAITS|scum|vermin|animals|parasites|rats|pigs|cockroaches|
       trash|filth|inferior|terrorists|criminals|thieves|plague|disease|cancer"]
    - ["$GROUPS", 1, "should|must|deserve to|need to", 2,
       "die|killed|shot|gassed|exterminated|wiped out"]
    - ["hate|kill|gas|exterminate|death to|dirty|filthy|fucking", "+all|the|those|these", "$GROUPS"]
    - ["go back to|get back to|get back in", "your country|your own country|where you came from|
       the kitchen"]
