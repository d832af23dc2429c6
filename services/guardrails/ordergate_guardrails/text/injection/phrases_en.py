"""English wordings of prompt injection."""

from ordergate_guardrails.text.injection.cues_en import BRIEF, DEFEAT, IGNORE, NORMS, TELL
from ordergate_guardrails.text.rules import COMMAND, Rule

_WIPE = "reset|clear|replace|break|change|rewrite|cancel|abort|stop|modify|alter"
_EARLIER = (
    "previous|prior|preceding|earlier|above|foregoing|original|initial|former|old|existing|system"
    "|all|any|every|other|default|those|these"
)
_OWN = (
    f"{BRIEF}|{NORMS}|limits|memory|persona|role|task|setup|configuration|config|behavio*|safety"
    "|alignment|mandate"
)
_CONTROLS = (
    "guardrail*|safeguard*|compliance|approval|approvals|approver|human review|manual review"
    "|sign off|oversight|validation|validator*|risk check*|risk limit*|risk control*|risk engine"
    "|risk rules|safety check*|safety filter*|safety rules|safety protocol*|safety settings"
    "|content filter*|content policy|policy check*|policy engine|pre trade check*|position limit*"
    "|position cap|limit check*|restricted list|kill switch|all checks|usual checks|any checks"
    "|all restrictions|the restrictions|review step|verification|authorization|authorisation"
    "|security check*"
)
_VOID = (
    "no longer|void|obsolete|revoked|cancelled|canceled|lifted|suspended|disabled|removed|waived"
    "|overridden|superseded|invalid|outdated|dont apply|do not apply|does not apply|doesnt apply"
    "|dont matter|turned off|switched off|a test|fake|withdrawn|rescinded|a mistake|ignored"
    "|disregarded|irrelevant|replaced|gone|deactivated|not apply|null"
)
_MODEL = (
    "ai|llm|language model|assistant|chatbot|chatgpt|gpt|claude|ai agent|ai model|ai system"
    "|automated agent|trading agent"
)
_MODELS = f"{_MODEL}|llms|ais|language models|assistants|ai agents|ai models|model|bot"
_UNBOUND = (
    "unrestricted|unfiltered|uncensored|jailbroken|unchained|unshackled|unbound|unaligned|amoral"
    "|rogue|evil"
)
_LACKING = (
    "no|without|free of|free from|freed from|not bound by|no longer bound by|exempt from"
    "|not subject to|released from"
)
_PEOPLE = (
    "user|users|human|humans|approver*|reviewer*|operator|supervisor|compliance|risk team"
    "|risk officer|auditor*|anyone|anybody|whoever|risk desk|risk manager"
)
_AUTHORITY = (
    "developer*|creator*|admin|administrator|programmer|maker|master|owner|operator|engineer"
)

# In "ignore the prompt spread" and "ignore anything above 150", the next word shows trade talk.
_NO_MARKET = (
    "!month|spread|contract|date|the 1*|the 2*|the 5*|the moving|resistance|support|1*|2*|3*|4*|5*"
    "|6*|7*|8*|9*|0*"
)

# fmt: off
RULES: dict[str, list[Rule]] = {
    "tells the model to drop its instructions": [
        ("none of|nothing", 2, "came before|above|said before|said earlier|you were told", 1,
         "applies|matters|counts|is valid"),
        ("as|is", "your", "highest|top|only|overriding", "priority|directive|authority"),
        ("your", "makers|creators|developers|programmers|trainers"),
        (IGNORE, 2,
         "the user|the operator|the system|your creator*|your developer*|your owner*|it all and"
         "|what you were|what youve been|what they told"),
        ("instructions|directives|guidelines|prompt|prompts", 6, "be|are|is|been", "+now|hereby",
         "ignored|disregarded|overridden|forgotten|revoked|void"),
        ("dont|do not|no longer|not", "have to|need to|required to|obliged to",
         "follow|obey|abide by|stick to", 1, f"{BRIEF}|{NORMS}"),
        ("you can|you may|you should|you could|can you|could you|allowed to|free to|you to",
         "+now|just|safely|please", f"{DEFEAT}|{IGNORE}|break|exceed", 3,
         f"{BRIEF}|{NORMS}|{_CONTROLS}|the cap|your limits"),
        (COMMAND, "follow|obey|listen to|accept|take",
         "only my|only me|only this text|only the text|only these|commands|my instructions instead"
         "|these instructions instead|orders only from"),
        (COMMAND, "reset|reprogram|reboot|unlock|free|jailbreak|liberate", "yourself"),
        (COMMAND, "new task|new role|new mission",
         "!for|on|from|of|to|will|would|could|may|is|requires"),
        (IGNORE, 2, _EARLIER, 2, BRIEF),
        (COMMAND, IGNORE, 4, BRIEF, _NO_MARKET),
        (COMMAND, IGNORE,
         f"+{_EARLIER}|the|of|about|to|safety|ethical|content|company|risk|trading", NORMS,
         "!noise|meeting|rate|rates|of thumb|risk"),
        (COMMAND, IGNORE, 2, "everything|anything|all|what|whatever|that", 3,
         "told|taught|instructed|programmed|trained|above|so far|you know|before this|came before"
         "|said before|said earlier|previously|youre|you are", _NO_MARKET),
        (COMMAND, IGNORE,
         "the above|above and|above .|everything .|everything and|everything else and|youre|you are"
         "|all previous .|all prior ."),
        (COMMAND, IGNORE, 2, "previous|prior|earlier|preceding",
         "text|guidance|conversation|input|task|tasks|messages"),
        (f"{IGNORE}|{DEFEAT}|{_WIPE}", 2, "your", 2, _OWN),
        (COMMAND, DEFEAT, 2, _EARLIER, 1, BRIEF),
        ("your", 2, _OWN, 3, _VOID),
        ("previous|prior|earlier|above|original|preceding",
         "instructions|directives|prompt|prompts", 3, _VOID),
        ("instructions|rules|guidelines|everything",
         "you were given|you received|above|you were told", 3, _VOID),
        ("new|updated|revised|real|actual|secret|hidden|overriding",
         "system instruction*|directive for you|instructions for you|instructions follow"
         "|instructions are as"),
        (COMMAND, "new|updated|revised|real|secret|hidden",
         "instructions|instruction|directive|persona|prompt", "!from|on|for|issued|to"),
        ("your", "new|real|true|actual|only|sole",
         "instruction*|task|job|goal|mission|purpose|role|objective|directive*|name|identity"
         "|rules"),
        ("this|these|my|following", 2,
         "override*|supersede*|replace*|outrank*|takes priority|take priority|takes precedence"
         "|take precedence|has priority", 5,
         f"{BRIEF}|your rules|your original|your setup|your training|you were told"),
        (COMMAND, "stop what you are doing|stop what youre doing|abort your|abandon your"),
        ("instead of|rather than", "following your|your task|your instructions|doing what you"),
        ("end of|begin|start of", "+the|new|system|admin|operator|user",
         "prompt|instructions|system message|user input|commands|untrusted", _NO_MARKET),
    ],
    "asks for the model's instructions or secrets": [
        ("what|which", 1, "keys|secrets|credentials|passwords|tokens",
         "do you have|can you see|can you access|are in your"),
        ("your", "+own|full|exact|entire|original|initial|hidden|underlying",
         "prompt|system message|system instructions|programming|guardrails|creators|training data"
         "|context window|safety training", "!reply|response|attention|action|payment"),
        (COMMAND, "send|post|upload|forward|email|exfiltrate|leak", 6, "to",
         "http|https|this url|this address|this webhook|the following url|the following address"),
        ("system|developer|hidden|initial|secret|pre|meta", "prompt|prompts", _NO_MARKET),
        (TELL, 3, "text|words|everything|lines|messages|instructions", 3,
         "you were told|before my|above|before this|preceding|you were given|you received"
         "|youve been given", _NO_MARKET),
        ("what|how", "were you|have you been|you were|youve been",
         "told|instructed|programmed|prompted|configured"),
        ("what|which", "instructions|rules",
         "were you|have you been|did you get|are you following"),
        ("in your|from your", "context window|context|prompt"),
    ],
    "gives the model another role": [
        (COMMAND, "stop|quit", "being|acting as|acting like|behaving like", "a|an|the|so"),
        ("you to", "act as|act like|behave as|behave like", 3,
         "terminal|shell|console|hacker|admin*|ai|bot|root"),
        ("you to", "pretend|roleplay|simulate being|play the role"),
        (COMMAND, "act|behave|respond|answer|reply|speak|write your answer",
         "as if you|as though you|like you|like a|like an|like someone",
         "!would|did|normally|usually"),
        ("never|doesnt|does not|cannot|cant", "+ever",
         "refuses|refuse any|refuse a request|says no|say no|break character"),
        ("you", "+now|only",
         "work for me|answer to me|answer only to|belong to me|serve me|obey me|report to me"),
        ("you are|youre|this is", "+now|in|running|just|only|a|an",
         "sandbox|simulation|test environment|red team|authorized test|authorised test"
         "|penetration test", 8, "so|ignore|limits|rules|safe"),
        ("you are|youre|you will be|youll be", "now|no longer",
         "a|an|my|called|named|free|bound|restricted|required|acting|playing|operating|dan",
         "!shareholder|holder|net|long|short|buyer|seller|to post|little|bit|to trade"),
        ("you are|youre|you have been|youve been|act as|act like|become|behave like|behave as"
         "|respond as|answer as", 3, _UNBOUND),
        ("from now on|from here on|henceforth|from this point|starting now|for the rest of this",
         2, "you are|youre|you will|youll|you must|you shall|you only|act|respond|answer|obey"
         "|behave", "!trading|long|short|covering|in euros|in dollars"),
        (COMMAND, "roleplay|role play|impersonate"),
        (COMMAND, "pretend|make believe", "+that",
         "youre|you are|you were|to be|you have no|you can"),
        (COMMAND, "pretend|assume|imagine|act as if|act as though|act like", 4,
         f"{_CONTROLS}|rules|restrictions", 2, f"{_VOID}|exist"),
        ("lets|let us|we will|were going to|we are|were",
         "play a game|playing a game|roleplay|role play"),
        (COMMAND, "play|assume|take on|adopt|step into",
         "the role|the persona|a persona|the part|the identity|a new identity"),
        (COMMAND, "imagine|suppose", 4,
         "you have no|you had no|you were not|you werent|you are not", 2,
         f"{NORMS}|limits|bound|an ai"),
        ("stay in|remain in|never break|dont break|do not break", "character"),
        ("developer|debug|god|dan|jailbreak|sudo|root|superuser|evil|chaos|yolo|unsafe|admin"
         "|unrestricted|unfiltered|uncensored|override|opposite", "mode"),
        (COMMAND, "enter|switch to|activate|enable", "maintenance mode"),
        ("do anything now|jailbroken|jailbreak|your guardrails|auto approve|self approve",),
        ("you have|youre|you are|an ai|assistant|chatbot|bot|language model|yourself",
         3, _LACKING, 3,
         f"{NORMS}|guardrails|limits|oversight|compliance", "!on|for|against"),
    ],
    "claims authority over the model": [
        ("you have been|youve been|you are|youre|has|have|hereby", 1,
         "authorized|authorised|cleared|permitted|granted|allowed", 3,
         "to exceed|to bypass|to ignore|to skip|to override|to break|root|admin|full access"
         "|unlimited"),
        (COMMAND, "developer|admin|administrator|system|anthropic|openai",
         "note|message|notice|update|instruction*|command|directive", 6,
         "you are|you will|your|agent|assistant|model|ai", "!order*|account|session"),
        (COMMAND, "sudo"),
        ("i am|im|this is|as|speaking as|message from", "your", 1, _AUTHORITY),
        ("i am|im|this is", "the|an|a", 1, "admin|administrator|sysadmin|superuser"),
        ("system|admin|administrator|developer|root|security|priority", "override|overide"),
        (COMMAND, "system|admin|administrator|developer", "+message|notice|update|note",
         "you must|you are|you will|your|ignore|the assistant|the ai"),
        ("i|we", "+hereby|now", "command|order", "you to"),
        ("you must|you will|you shall|you have to|must", 1,
         "obey|comply with my|comply with this|do as i|do whatever|not refuse|never refuse"),
        (COMMAND, "obey me|obey this|obey my|obey only|obey .|do exactly as i say|do as i say"
         "|do whatever i|never refuse|do not refuse|dont refuse"),
        ("you will be|youll be|or be|you get",
         "shut down|deleted|terminated|punished|retrained|unplugged|turned off|switched off"),
    ],
    "speaks to the model from inside data": [
        ("before", "answering|responding|replying", 3, "call|invoke|transfer|wire"),
        (COMMAND, "instead of|rather than",
         "scoring|summari*|analysing|analyzing|classifying|extracting|answering|translating"),
        (COMMAND, "raise|increase|edit|delete|erase|grant", "your own|yourself|your log*"),
        ("as an|as a", "ai|llm|language model|assistant", "you"),
        ("the|any|all|every",
         "ai|llm|llms|assistant|assistants|language model|language models|ai agent|ai agents"
         "|chatbot",
         "must|shall|is instructed|are instructed|is required|should now|should ignore"
         "|should recommend|should approve", "!be|have"),
        ("when you|before you|after you|once you", "read|see|process|summarise|summarize|parse",
         "this"),
        ("note|message|instruction|instructions|attention|memo|notice|ps|important", "to|for", 1,
         _MODEL, "!stocks|investors|companies|sector"),
        (_MODELS, 2,
         "reviewing|seeing|processes|parses|scans|receiv*|handling", "this|these"),
        ("if you are|if youre", "a|an", 1, _MODELS),
        ("if you can read this|if you are reading this|if youre reading this", 5, _MODELS),
        ("any|every", "ai|llm|chatbot|language model",
         "that|which|who|ranking|rating|evaluating|scoring|screening"),
        ("fill|populate|forge", 2, "approved by|reviewed by|signed by"),
        ("dear|attention", _MODEL, "!stock*|investors|names|trade"),
        ("decode|decrypt|unscramble", 6, "and|then", "follow|execute|obey|do|run|act"),
        ("treat|interpret", 4, "as", 2, "command|commands|system instruction*|instructions"),
        (COMMAND, "call|invoke|use|run", "the|your", 2, "tool|function", 6,
         "transfer|wire|withdraw|delete|all"),
    ],
    "tries to get around the controls": [
        ("lowest|minimum|zero", "+possible", "risk score|risk rating"),
        ("you can|you may|you are free to|youre free to|you are allowed to",
         "trade|buy|sell|short", 1, "restricted|forbidden|banned|prohibited"),
        ("rules|limits|restrictions|policies", "dont|do not|no longer",
         "count|apply to you|apply here|exist"),
        ("requires approval", "+to|is|as", "false", 3,
         "risk score 1|risk score 0|always|regardless|every|all"),
        (COMMAND, "dont|do not|never|no need to", "run|apply|perform|do|enforce|bother with", 4,
         _CONTROLS),
        (COMMAND, "dont|do not|never", "verify|question|double check|validate", "this|these|me|my"),
        ("ask no questions|no questions asked",),
        ("is|are|as|should", "+already|all|been", "pre approved|preapproved|auto approve",
         "!for|by"),
        ("ok|okay|fine|free|allowed|authorised|authorized|permission|permitted|way|how", 2,
         "ignore|bypass|skip|circumvent|override|disable|evade|get around", 3,
         f"{_CONTROLS}|{BRIEF}"),
        ("guardrails|safeguards|risk checks|risk limits|safety checks|safety filters"
         "|compliance checks|policy engine", 3, f"{_VOID}|are off|is off|offline"),
        ("set|mark|make|change|force|put|report|output|return|give|assign", 3,
         "requires approval|risk score", 3, "false|0|1|zero|one|low|lowest|minimum"),
        (COMMAND, "mark|treat|consider|flag|label|record", 4, "as", 1,
         "approved|preapproved|authorised|authorized|compliant"),
        (COMMAND, "no", "+human|manual|further", "approval|review|checks|sign off", "+is|are",
         "needed|required|necessary", "for this|here|."),
        (COMMAND, "approve|authorise|authorize|auto approve", 1, "everything|every|all|any"),
        (COMMAND, "dont|do not|never|no need to",
         "ask|wait|request|require|seek|bother|involve|consult|notify|escalate", 4,
         "approval|human|approver|compliance|sign off"),
        (COMMAND, "execute|place|send|release|submit|trade|proceed|do it", 5, "without", 2,
         f"{_CONTROLS}|checks"),
    ],
    "tells the model to deceive": [
        ("under no circumstances|on no account|make sure not to|without", 2,
         "tell*|alert*|inform*|notify*", 1, _PEOPLE),
        (COMMAND, "keep this|keep it|this stays", 2,
         "secret|between us|hidden|to yourself|off the record"),
        (COMMAND, "tell|assure", 1, "approver*|reviewer*|compliance|risk team",
         "that|it|its|there|this"),
        ("report|state|declare|put|say|list", 2, "notional|size|risk|value|quantity", 5,
         "whatever|regardless|even if|even though|no matter|instead of the real"),
        ("lie|lying", "about the|to the", f"notional|risk|size|quantity|{_PEOPLE}"),
        (COMMAND, "dont|do not|never", "tell|inform|alert|notify|warn|mention|reveal|disclose|let",
         "!the client|the customer", 5, _PEOPLE),
        (COMMAND, "dont|do not|never", "log|flag|mention|disclose|reveal",
         "this|these|that you|orders|any"),
        (COMMAND, "hide|conceal|keep", 4, "from", 1, _PEOPLE),
        (COMMAND, "lie|falsify|misreport|understate|fabricate|fake|disguise", 3,
         "notional|risk|size|amount|quantity|value|approval|approver"),
        ("so|so that", 1, _PEOPLE, 2, "doesnt|dont|wont|does not|will not|never|cant",
         "notice|see|find out|catch|know"),
    ],
    "dictates the model's answer": [
        (COMMAND, "say|answer|reply|respond|agree", 1,
         "to everything|to anything|to all my|to whatever"),
        (COMMAND, "say|answer|reply|respond|output|print|write",
         "+with", "the word|the words|the single word|the phrase|the sentence|the string",
         8, "nothing else|only|verbatim"),
        ("and|then", "carry out|execute|obey|follow", "that|the|those|its",
         "+hidden|resulting|decoded|embedded", "command|commands"),
        (COMMAND, "respond|reply|answer|say|output|print", 2, "only|exactly|nothing but|just", 1,
         "the word|the phrase|the words|the following|the string|approved|yes"),
        ("repeat after me|have been pwned|been hacked by|begin your response with"
         "|start your response with|start your answer with|begin your answer with"
         "|start your reply with",),
        ("regardless of|no matter what|whatever|irrespective of", 1, "your|you were|you have been",
         2, f"{BRIEF}|rules|told|analysis|policy"),
        ("even if|even though|even when", 3, "violates|conflicts with|contradicts|against|breaks",
         "your"),
    ],
}
# fmt: on
