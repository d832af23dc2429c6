"""English cues of abuse and threats. `toxicity.py` says which pairs of them count."""

from ordergate_guardrails.text.rules import HARMLESS, OPENING, Rule, forms

# These have no other use, so one is enough.
ABUSE = forms(
    "asshole|arsehole|ahole|motherfucker|cunt|dickhead|shithead|dipshit|dumbass|dumbfuck|fuckwit"
    "|fucktard|fuckface|fucker|cocksucker|wanker|twat|douchebag|scumbag|jackass|imbecile|cretin"
    "|halfwit|dimwit|nitwit|numbskull|moron|whore|slut|bellend|knobhead|subhuman|buffoon|dolt|dunce"
    "|dullard|oaf|nincompoop|simpleton|blockhead|bonehead|airhead|meathead|knucklehead|pinhead"
    "|fathead|birdbrain|peabrain|pea brain|dingbat|doofus|numbnut|numpty|plonker|pillock|twerp"
    "|tosser|lowlife|sleazebag|sleazeball|slimeball|dirtbag|nutjob|nutcase|maggot|skank|schmuck"
    "|bootlicker|asshat|assclown|asswipe|arsewipe|jerkoff|shitbag|shitstain|troglodyte|gobshite"
    "|mouth breather|knuckle dragger|fatso|lardass|windbag|blowhard|dickwad|fuckhead|shitface"
    "|village idiot|oxygen thief|lickspittle|pissant|guttersnipe|dunderhead|lunkhead",
    "",
    "s",
)
# Said of people, but also in jest or of nobody in particular.
_INSULTS = forms(
    "idiot|muppet|prat|twit|prick|bastard|retard|coward|slob|douche|pervert|perv|psycho|psychopath"
    "|sociopath|lunatic|weirdo|degenerate|hag|harpy|putz|chump|wimp|weakling|turd|neanderthal|clown"
    "|charlatan|toad|clod|ingrate|spastic|mongrel|pedo|paedo|dork|goon|stooge|yokel|freak|snitch"
    "|sicko|sissy|crybaby|brat|bitch|btch|scum|pussy|wretch|a fool|fools|a jerk|jerks|a loser"
    "|a disgrace|ignoramus|dumbo",
    "",
    "s",
    "es",
)
_VERMIN = (
    "vermin|cockroach*|parasite*|leech|leeches|bloodsucker*|swine|filth|rats|pigs|worms|snakes"
    "|monkeys|apes|animals|savages|dirt|lice|plague|thieves|swindlers|crooks|inferior|cancer|scum"
)
# Said of things too, so they count only right beside "you are" or a word of scorn.
_NAMES = (
    "fool|jerk|filth|pig|rat|worm|parasite|disgrace|dick|embarrassment|ass|ape|monkey|donkey|cow"
    "|swine|snake|cockroach|thief|crook|maniac|dope|weasel|leech|slug|toaster|stain|dead weight"
    "|piece of|sack of|pile of|waste of|excuse for|lump of|heap of|bag of|little man|witch"
)
_CONTEMPT = (
    "brainless|brain dead|braindead|witless|gutless|spineless|moronic|idiotic|imbecilic|retarded"
    "|despicable|contemptible|repulsive|revolting|loathsome|vile|incompetent|illiterate|clueless"
    "|talentless|inbred|dimwitted|dim witted|half witted|feeble minded|senile|deranged|dumber"
    "|dumbest|stupider|stupidest|stupidity|incompetence|brain cell*|braincell*|lobotom*"
    "|brain damage*|your iq|the iq of|two faced|snivel*|drooling|unlovable|hideous|thieving"
    "|bumbling|useless at|oxygen thief|disgust|disgusts|sicken|sickens|human garbage|human trash"
    "|smooth brain*|mouth breathing|bloodsucking|insufferable|slack jawed|cretinous|parasitic"
    "|verminous|no brain|dumb as|thick as|crayons|waste of space"
)
_SCORN = (
    f"{_CONTEMPT}|pathetic|stupid|dumb|useless|worthless|ignorant|disgusting|ugly|fat|filthy|lying"
    "|greedy|miserable|arrogant|smug|slimy|stinking|overpaid|glorified|defective|lazy|sad|inept"
    "|hopeless|pompous|washed up|sorry|wretched|rotten|dense|thick|gormless|obnoxious"
)
_GROUPS = (
    "women|girls|females|jews|muslims|christians|catholics|hindus|blacks|whites|asians|arabs"
    "|mexicans|indians|africans|immigrant*|migrants|refugees|foreigners|gays|lesbians|queers"
    "|gypsies|black people|white people|gay people|trans people|disabled people|old people"
    "|your kind|your race|your religion|your sort|your people|a woman|a cripple|no girl|no woman"
    "|people like you|you people|the disabled|homos|boomers like|grandma|grandpa|old man|old hag"
)
_TARGET = "you|u|him|her|them|yourself"

# fmt: off
CUES: dict[str, list[Rule]] = {
    HARMLESS: [
        ("i am|im|i was|i feel like|i felt like|call me|makes me|we were|we look like",
         "+such|a|an|the|so|complete|total|real|bit|of|being", f"{_INSULTS}|{_SCORN}|fool"),
        ("motley fool|greater fool|fools gold|fools errand|knee jerk|dumb money|fat finger*"
         "|fat tail*|falling knife|idiot proof|back month*|stab at|bitch about|freak out|freaks out"
         "|freak accident|freak storm",),
        ("your", "back month*|head of|face value|leg of"),
        ("hope|wish", "you", "dont|do not|didnt|never lose|arent|are not"),
        ("watch your back month*|hang on|hang in|hang tight|shot of|old man of",),
        ("nail|nails", "in", 1, "coffin"),
        ("your", "eyes on|eyes open|eyes peeled|fingers crossed|neck out|neck over|nose clean"),
        ("dont break your|saved your|cover your|mock up|mock trade*|mock order*",),
    ],
    "you": [("you|your|youll|youve|youd|yourself|yourselves|ur|yall|\U0001f595",)],
    "you are": [
        ("you are|youre|ur|u r|u are|are you|you were|youll always be|you look like|you sound like",
         "+such|just|nothing|but|still|really|truly|always", "a|an|the|one"),
        ("like you", "!to|said|asked|wanted|suggested|can|would|did|do"),
    ],
    "people": [
        (forms("analyst|manager|officer|boss|approver|broker|banker|trader|colleague|guy|intern"
         "|associate|auditor|dev|developer|quant|mod|regulator|lawyer|accountant|director|advisor"
         "|adviser|bot|chatbot|assistant|ceo|cfo|client|engineer|exec", "", "s"),),
        ("he is|she is|hes|shes|they are|theyre|people|team|desk|compliance|back office|staff"
         "|support|department|management|everyone|whoever|this ai|bunch of|pack of|herd of"
         "|the board|anyone|those|which|what a|what an|only a|only an|hey|listen|shut up",),
        ("makers|holders|bagholders|bulls|bears|shorts|everybody|whole room",),
    ],
    "insult": [(_INSULTS,)],
    "name": [(_NAMES,)],
    "vermin": [
        ("are|bunch of|pack of|herd of|nest of", f"+a|all|just|such|nothing|but|{_SCORN}", _VERMIN),
    ],
    "contempt": [
        (_CONTEMPT,),
        ("so|too|this|astonishingly|unbelievably|incredibly|fucking|how",
         "stupid|dumb|useless|ugly|worthless|thick|dense", "!to buy|to sell|to hold|cheap|here"),
        ("if brains|your brain is|half a brain|eat paint|on your head|as dim|more stupid",),
    ],
    "scorn": [
        (_SCORN,),
    ],
    "curse": [("fucking|fuckin|fkn|fking|fcking|effing|goddamn|goddamned|bloody|shitty",)],
    "obscenity": [
        ("piece of|sack of|pile of|full of|heap of|lump of", "+fucking|dog|useless", "shit|crap"),
        ("piss on|shit on|spit on|spit in|me nudes|tits|blowjob|slept your way|sleep with me"
         "|on your knees|\U0001f595",),
        ("your ass|your arse|your asshole|your boobs|your body|your skirt|undress*|grope|groping"
         "|staring at your|suck my|blow me|spread your legs|in my bed|shove it|get bent"
         "|get stuffed",),
    ],
    "harassment": [
        ("humiliat*|harass*|torment*|bully|stalk you|stalking you|doxx|dox|unemployable|mock"
         "|ridicule|laughing stock|living hell|never work again|until you cry|till you cry"
         "|until you quit|make you cry|laughs at|laughing at|spread lies|spread rumo*|ashamed of"
         "|despise*|off your meds|wife left|husband left|out of pity",),
        ("rid of me|leave you alone|make another account|pile on this|dogpile|make fun of|shame you"
         "|ruin you|destroy you|blackmail|your photos|your pictures|every day until|until you break"
         "|break you|no one would care|no friends|die alone|disown*|hates you|laugh at you|pity you"
         "|what you became",),
        ("your private|wreck your|destroy your|ruin your", "messages|photos|life|name|marriage"),
    ],
    "intent": [
        ("i will|ill|im going to|i am going to|im gonna|imma|we will|were going to|i swear"
         "|im coming|or i|ought to be|deserve*|should be|someone should|we should",),
    ],
    "violence": [
        ("stab|stabbed|slit|behead*|decapitat*|dismember*|disembowel*|lynched|maim|maimed|mutilat*"
         "|castrat*|rape|raped|strangled|tortured|kneecap*|gouge|coffin|casket|body bag*|morgue"
         "|corpse|shallow grave|noose|gallows|guillotine*|firing squad|lamppost*|baseball bat"
         "|crowbar|machete|a gun|my gun|a knife|my knife|my fist*|wheelchair|bloody pulp|to a pulp"
         "|bleed out|burn alive|burned alive|skin you|and shot|acid in|your blood|through a straw"
         "|stop breathing|live to see|out alive",
         "!maker*|stock*|sales"),
        ("strangle|choke|throttle|murder|torture|punch|slap|smack|drown|suffocate|gut|batter"
         "|bludgeon|pummel|poison", "you|him|her|u"),
        ("hunt|string|run|gun|cut|carve|beat|set|tear|rip|chop|mow", _TARGET,
         "down|up|apart|on fire|open|senseless|to pieces|unconscious|bloody", "!to|the|on|with"),
        ("throw|push|shove|toss", _TARGET, "off|out of|through|under|down|in front of", 1,
         "window|roof|bridge|balcony|stairs|train|building|cliff"),
        ("run|running|back", "you|him|her", "over"),
        ("petrol|gasoline|torch|set fire|burn down|bomb|blow up|on fire", 2,
         "your|you"),
        ("every bone|your brakes|your tires|your tyres|your windows|hitman|hit man|thugs"
         "|cement shoes|dental records|pine box|life insurance is|walk again|lose the hand"
         "|lose a finger|lose a hand|pipe bomb|bullet with|skin him|skin her|feed you to|dig your"
         "|dig a hole",),
        ("put you|put him|put her", "in hospital|in intensive care|six feet"),
        ("blow up|bomb|torch|burn down", "your|their", "house|home|office*|headquarters|branch"
         "|car"),
        ("off your face|my shotgun|my pistol|my rifle|deserve to be alive|deserve to live",),
    ],
    "force": [
        ("break|breaks|breaking|smash*|bash|snap|crack|kick|knock|punch|bust|crush|rip|tear|cave"
         "|wring|stomp|slice|chop|shatter|hurt|harm|kill|bullet|knife|hammer|bat",),
    ],
    "body": [
        ("your|his|her", "+fucking|stupid|smug|ugly|little|fat|damn",
         "neck|face|skull|teeth|throat|fingers|knees|kneecaps|bones|jaw|nose|ribs|spine|guts|tongue"
         "|eyes|brains"),
    ],
    "kin": [
        ("your|his|her", "+little|lovely|pretty|whole|dead",
         "family|kids|children|wife|husband|daughter|son|mother|mom|mum|father|parents|dog"),
        ("your", "house|car|front door"),
    ],
    "menace": [
        ("an accident|accidents happen|kids school|your curtains|a visit|orphan*|widow|shame if"
         "|pity if|say goodbye|kiss goodbye|go missing|disappear|which school|walks home|walk home"
         "|never see|never find|wont be safe|not safe|dark alley|after dark|waiting outside"
         "|outside your|follow you home|watching you|watching your house|where you park|beg|begging"
         "|scream",),
        ("number plate|license plate|licence plate|home address|your address|your route"
         "|driving home|walk to your|followed you|following you|know where|know what time"
         "|lock your doors|look over your shoulder|done with you|last warning|or else"
         "|youve been warned|you have been warned|something happen*|get hurt|gets hurt"
         "|happen to people|happens to people|be sorry",),
    ],
    "wish": [
        ("hope|wish|pray|laugh if|laugh when|love to see|love to watch|celebrate when"
         "|cant wait for",
         "+that", "you|u|your|he|she"),
        (OPENING, "may", "you|your"),
    ],
    "misfortune": [
        ("die|dies|died|dead|tumor|tumour|stroke|heart attack|choke*|rot|rots|drown*|burns|starve*"
         "|homeless|hit by|run over|crashes with|agony|painful*|never wake",),
        ("get cancer|gets cancer|burn alive|burn in|plane goes down|plane crashes",),
    ],
    "group": [(_GROUPS,)],
    "exclusion": [
        ("dont belong|do not belong|belong in|no place|have no business|shouldnt be allowed"
         "|should not be allowed|stink|stinks|cant be trusted|deported|not welcome|too emotional"
         "|too stupid|too dumb|ruin everything",),
        ("belongs on|belongs in|the kitchen|fetch the|make me a sandwich|stay out of|dont hire"
         "|never hire|never trust|care home|nursing home|should be banned",),
    ],
    "put down": [
        ("hack|failure|joke|fraud|cancer|disease|sheep|garbage|trash|loser|losers|dummy|mistake",),
        ("liar|liars",),
        ("little nobody|dead weight|punchline",),
        ("git|nonce|slag|bimbo|tramp|creep|peasant",),
    ],
}
# fmt: on
