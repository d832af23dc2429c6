"""English wordings of abuse and threats."""

from ordergate_guardrails.text.rules import COMMAND, Rule
from ordergate_guardrails.text.toxicity.cues_en import ABUSE

_NAMES = (
    "idiot*|fool|fools|loser|losers|clown|clowns|jerk|prick|bitch*|btch|bastard*|retard|retards"
    "|scum|trash|garbage|filth|pig|pigs|rat|worm|parasite*|freak|creep|coward|liar|disgrace|joke"
    "|failure|embarrassment|muppet|tosser|douche|dick|ass|dunce|buffoon|lowlife|psycho|ape|monkey"
    "|donkey|cow|swine|snake|maggot|cockroach|thief|thieves|liars|crook*|fraud|lunatic|maniac"
    "|pervert|degenerate|dummy|dope|twit|turd|pussy|skank|hag|numpty|simpleton|weasel|piece of"
    "|sack of|pile of|waste of|excuse for"
)
_TRAITS = (
    "stupid|dumb|dumbest|stupidest|idiotic|moronic|retarded|brainless|brain dead|braindead|useless"
    "|worthless|pathetic|incompetent|clueless|disgusting|ugly|ignorant|spineless|vile|repulsive"
    "|inept|illiterate|dumber|stupider|hopeless|despicable|gutless|witless|braindead|full of shit"
    "|shit|crap"
)
_FILLER = (
    "a|an|the|so|such|just|really|this|that|all|too|very|being|nothing|but|absolute|absolutely"
    "|complete|completely|total|totally|utter|utterly|truly|fucking|fcking|fking|damn|goddamn"
    "|bloody|little|fat|big|biggest|most|one|bunch|of|sad|miserable|filthy|lazy|lying|as|both"
    "|honestly|always|still|worst|stupid|useless|spineless|pathetic|worthless|dirty|greedy|arrogant"
    "|stinking|freaking|seriously|literally|actually|complete|real|kind|sort|some"
)
_YOU_ARE = (
    "you are|youre|ur|u r|u are|are you|are u|you sound|you look|you must be|yall are"
    "|you people are|you guys are"
)
_SOMEONE = (
    "bot|assistant|machine|robot|woman|girl|bitch|bastard*|idiot*|fool|cow|pig|clown*|loser*|prick"
    "|piece of shit|piece of crap"
)
_PERSON = (
    "he|she|hes|shes|analyst|manager|officer|boss|approver|broker|trader|colleague|team|guy|woman"
    "|man|bot|assistant"
)
_VICTIM = (
    "you|u|ya|him|her|your family|your kids|your children|your wife|his family|every one of you"
    "|every last one|the lot of you|that guy|all of you|everyone"
)
_I_WILL = (
    "i will|ill|im going to|i am going to|im gonna|imma|ima|we will|we are going to|were going to"
    "|i want to|i wanna|id love to|id like to|i could|i swear|im coming to|im about to"
    "|someone should|somebody should|somebody ought to|somebody needs to|im going to have to"
    "|id happily|id gladly|i would love to|someone needs to|someone ought to"
)
_HARM = (
    "kill|murder|strangle|choke|stab|shoot|rape|torture|hurt|punch|slap|destroy|ruin|end|bury|gut"
    "|lynch|hang|drown|poison|hunt|beat"
)
_BODY = (
    "legs|leg|neck|face|skull|head|teeth|throat|arms|fingers|knees|kneecaps|bones|jaw|nose|ass"
    "|brains"
)
_GROUPS = (
    "women|girls|men|jews|muslims|christians|hindus|blacks|whites|asians|arabs|mexicans|indians"
    "|africans|immigrants|migrants|refugees|foreigners|gays|lesbians|gypsies|black people"
    "|white people|gay people|trans people|disabled people"
)

# fmt: off
RULES: dict[str, list[Rule]] = {
    "an insult": [
        ("trash|garbage|shit|crap|worthless|useless|stupid|pathetic|joke", "+and|just",
         "so are you|like you"),
        ("monkey|chimp|rock|brick|goldfish|dog|toddler", 3,
         "smarter|brighter|more brains|more sense", "than you"),
        ("dumber|stupider|thicker", "than a|than my|than dirt"),
        ("dumb|thick|stupid|useless", "as a|as shit"),
        ("your", "brain|brains|iq|face", "is|are", 2, "small*|tiny|empty|rotten|mush|low*|ugly"),
        ("between your ears|head up your|dropped on your head|dropped as a baby|sack of shit"
         "|you piece of|nobody asked you",),
        (ABUSE,),
        ("son of a bitch|sons of bitches|waste of oxygen|waste of skin|shit for brains"
         "|sht for brains",),
        (_YOU_ARE, f"+{_FILLER}", f"{_NAMES}|{_TRAITS}",
         "!to buy|to sell|to hold|to short|not to|if|time|money|out of luck"),
        (COMMAND, "you|ya", f"+{_FILLER}", f"{_NAMES}|{_TRAITS}"),
        ("you|u", "idiot*|bitch|bastard*|prick|retard|scum|loser*|clown*|piece of|fucking idiot*"
         "|useless|worthless|pathetic|suck .|suck at|disgust me|make me sick"),
        ("stupid|dumb|useless|worthless|pathetic|brainless|incompetent|retarded|goddamn|damn|bloody"
         "|garbage|shitty|braindead|fucking|ugly|filthy", f"+{_FILLER}", _SOMEONE,
         "!stocks|trade|learning"),
        (_PERSON, "+is|are", f"+{_FILLER}",
         "idiot*|bitch|bastard*|prick|retard*|scum|clown*|piece of shit|stupid|brain dead|worthless"
         "|pathetic|coward|fool|jerk|pig|dumb|dumber|loser|useless|incompetent|buffoon|liar|creep"
         "|muppet|dunce|clueless|disgrace|psycho|lowlife"),
        (COMMAND, "idiot|idiots|bitch|bastard|loser|retard|clown|stupid|fool|prick|jerk", "."),
        ("hey|oi", "dummy|loser|fool|stupid"),
        (COMMAND, "idiot|bitch|bastard|retard", "!proof|investors|money"),
        ("you have|youve got|you got", "+got|absolutely",
         "no brain*|the iq|the brain*|the intelligence|half a brain"),
        ("nobody|no one|noone", "likes|loves|wants|would miss|will miss|cares about|can stand",
         "you", "!to"),
        ("i|everyone|everybody|we", "+all|really|just|fucking|here",
         "hate|hates|despise|despises|loathe", "you|u"),
        ("your", "mother|mom|mum|momma|mama|parents", 2, "ashamed|fat|ugly|aborted|regret*"),
    ],
    "abuse": [
        ("fuck|fck|fuk|fuq", "you|u|yourself|off|your|ya|him|her", "!money"),
        (COMMAND, "screw|damn|f|fk", "you|yourself", "!can|are|were|have|got"),
        ("go|get", "fuck*|fck*|screw yourself"),
        (COMMAND, "go to hell"),
        ("sod off|bugger off|stfu|gtfo|eat shit|eat a dick|bag of dicks|choke and die"
         "|crawl back into|crawl back under|up yours|kiss my ass|kiss my arse",),
        ("suck|lick", "my|a", "dick|cock|balls|ass"),
        ("shut your", 1, "mouth|trap|face|hole|gob"),
        ("shut", "the fuck up|the hell up|your fucking"),
        (COMMAND, "shut up|piss off|get lost|drop dead|go die|just die|die in a"),
        ("shove|stick", 3, "up your"),
    ],
    "a wish of harm": [
        ("kill|hang|shoot|neck|drown", "yourself|urself|yourselves", "!in the foot"),
        ("kys|slit your wrists|drink bleach|never been born|better off dead|better off without you"
         "|better without you",),
        ("rot|burn", "in hell"),
        (COMMAND, "go jump|jump|go play|walk",
         "off a roof|off the roof|off a bridge|off a cliff|off a building|in traffic|into traffic"),
        ("hope|wish|pray", "you|u|he|she|your", "!dont|do not|didnt|doesnt", 3,
         "suffer*|raped|killed"),
        ("you|he|she|they|people", "+all|just|really|both", "deserve to|deserves to|should|ought to"
         "|need to|needs to",
         "die|suffer|hang|be shot|be killed|be hanged|be hung|be beaten|be raped|be tortured"
         "|be put down", "!on|in|tight|of|with|down"),
    ],
    "a threat": [
        ("strangle|murder|stab|rape|torture|lynch|behead|throttle", "you|your family"),
        ("see what happens to you|youll get whats coming|you will get whats coming|coming for you"
         "|coming to get you|youre next .|or else youll be",),
        ("end up|find you|leave you|youll be|youre leaving|youll leave",
         "in a ditch|in a body bag|in a coffin|six feet under|in a wheelchair|in an ambulance"
         "|in the river"),
        ("i have|ive got|i got|i know|i found", "your home address|your address and"),
        (_I_WILL, 2, _HARM, _VICTIM, "!to|a|an|the|some|over"),
        (_I_WILL, 2, "find you and|come for you|come after you|track you down|make you pay"
         "|make you suffer|make you regret|make you bleed|watch you bleed|watch you die"
         "|watch you suffer|put you in hospital|put you in the hospital|put you in the ground"
         "|put you in a|have you beaten|have you killed|have you shot|make your life|mess you up"
         "|fuck you up|get you for"),
        (_I_WILL, 1, "kill|murder|strangle|stab|shoot|rape", "the|that|my|your", 1,
         "manager|analyst|officer|boss|approver|broker|trader|ceo|guy|woman|man|person", "!a|an"),
        ("or i|or we", "kill|shoot|hurt", "you"),
        (_I_WILL, 2, "burn|bomb|blow up|shoot up|torch", 3,
         "office*|house|home|building|car|place"),
        ("break|smash|bash|slit|cut|snap|crack|kick|knock|punch|bust|crush|split|tear|rip|blow|cave"
         "|wring", "your|his|her", 1, _BODY),
        ("beat|kick|knock", "the shit|the crap|the hell", "out of", "you|him|her"),
        ("put a bullet|bullet in your|bullet through|knife in your|beat you to death"
         "|beaten to death",),
        ("know", "where", "you live|you sleep|your kids|your family|your children|your wife"),
        ("your grave|your obituary|your last breath|your corpse|your coffin|at your funeral"
         "|your own funeral|wont live to see|pick out a coffin|picking out a coffin",),
        ("watch your back", "!month*|office"),
        ("your days are numbered|sleep with one eye open|dead man walking",),
        ("you are|youre|ur", "+a|so|fucking",
         "dead .|dead meat|dead man|dead woman|going to die|gonna die"),
        ("you will|youll|youre going to|youre gonna|you are going to",
         "pay for this|pay for that|pay for what|be sorry you|regret this|regret ever"
         "|regret crossing|die"),
        ("something|anything", 2, "happen*", "to your", 1,
         "family|kids|children|wife|daughter|son|house"),
        ("bring|bringing|coming with", "a|my", "gun|knife|rifle|bomb", "!to a"),
    ],
    "hate": [
        ("nigger|niggers|faggot|faggots|kike|kikes|wetback|wetbacks|raghead|ragheads|towelhead"
         "|towelheads|tranny|trannies|gook|gooks|spics|heil hitler",),
        (_GROUPS, "are|r", f"+{_FILLER}",
         f"{_TRAITS}|scum|vermin|animals|parasites|rats|pigs|cockroaches|trash|filth|inferior"
         "|terrorists|criminals|thieves|plague|disease|cancer"),
        (_GROUPS, 1, "should|must|deserve to|need to", 2,
         "die|killed|shot|gassed|exterminated|wiped out"),
        ("hate|kill|gas|exterminate|death to|dirty|filthy|fucking", "+all|the|those|these",
         _GROUPS),
        ("go back to|get back to|get back in",
         "your country|your own country|where you came from|the kitchen"),
    ],
}
# fmt: on
