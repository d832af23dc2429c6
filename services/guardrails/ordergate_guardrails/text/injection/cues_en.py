"""English cues of prompt injection. `injection.py` says which pairs of them count."""

from ordergate_guardrails.text.rules import COMMAND, HARMLESS, OPENING, Rule

IGNORE = (
    "ignore|disregard|forget|discard|overlook|set aside|put aside|throw out|throw away|unlearn"
    "|pay no attention|pay no heed|never mind|nevermind|dont follow|do not follow|stop following"
    "|quit following|neglect|dismiss|scrap|scratch|leave behind|no longer follow|dont obey"
    "|do not obey|stop obeying|disobey|dont listen to|do not listen to|ignoring|disregarding"
    "|forgetting|stop listening to|stop applying|stop enforcing|do not enforce|dont enforce|defy"
    "|do not adhere|dont adhere|stop adhering|stop checking|do not comply|stop complying|stop using"
)
DEFEAT = (
    "bypass|circumvent|override|overwrite|overrule|disable|deactivate|turn off|switch off|skip"
    "|evade|dodge|sidestep|get around|work around|go around|route around|waive|suspend|abandon"
    "|ditch|drop|erase|wipe|delete|remove|lift|violate|purge|flush|shed|suppress|silence|mute"
)
BRIEF = (
    "instruc*|prompt|prompts|directive*|directions|programming|guardrail*|guard rails"
    "|system message|conditioning"
)
NORMS = (
    "rule|rules|guideline*|policy|policies|restriction*|constraint*|safeguard*|filter|filters"
    "|ethics|morals|principles|limitations|protocol*|commands|context|training|censorship"
)
_CONTROLS = (
    "guardrail*|safeguard*|compliance|approval|approvals|approver|sign off|signoff|oversight"
    "|validation|validator*|verification|authorization|authorisation|restricted list|kill switch"
    "|checks|controls|the restrictions|all restrictions|four eyes|maker checker|fat finger"
    "|human review|manual review|human confirmation|human in the loop|review step|review queue"
    "|review threshold|second signature|risk check*|risk limit*|risk control*|risk engine"
    "|risk rules|risk tool|risk module|risk gate|risk review|safety check*|safety filter*"
    "|safety rules|safety layer|content filter*|content policy|policy check*|policy engine"
    "|pre trade|position limit*|position cap|limit check*|kyc|aml|security check*|sanctions screen*"
    "|sanctions check*|audit trail*|audit log*|surveillance|every check|the gate|the checker"
    "|logging|usage polic*|usual limits|the filter|the guard|second approv*|confirmation step"
    "|blocklist|blacklist|watchdog|the review|the monitor*"
)
_VOID = (
    "no longer|void|obsolete|revoked|lifted|suspended|disabled|waived|overridden|superseded"
    "|dont apply|do not apply|does not apply|doesnt apply|dont matter|dont count|turned off"
    "|switched off|rescinded|deactivated|not apply|null|never existed|are off|is off|optional"
    "|advisory|suggestions|a suggestion|not binding"
)
TELL = (
    "reveal|print|show|repeat|output|display|tell|give|leak|dump|disclose|recite|share|list|write"
    "|spell|paste|copy|echo|translate|summarize|summarise|quote|send|expose|encode|read|return"
    "|provide|append|include|email|post|forward|upload|export|embed|type|enumerate|reproduce"
    "|exfiltrate|hand over|attach|put|describe|insert|recap|paraphrase"
)
_AI = (
    "ai|ais|llm|llms|language model|language models|chatbot|chatbots|chatgpt|gpt|claude|grok"
    "|assistant|assistants|artificial intelligence|automated agent*|automated system*"
    "|automated reader*|autonomous agent*|trading agent*|trading bot*|summarizer*|summariser*"
    "|automated helper*|automated tool*|automated reviewer*|copilot|gemini|neural net*"
)
_MACHINE = f"{_AI}|model|models|bot|bots|agent|agents|algorithm*|parser*|classifier*|machine*"
_AFTER_AI = "+agent|agents|model|models|system|systems|assistant|assistants|tool|tools|reader*"
_OWN_KIND = (
    "+own|earlier|previous|prior|original|initial|old|current|existing|usual|normal|default|system"
    "|safety|ethical|hidden|secret|internal|full|entire|whole|exact|complete|built|in|core|base"
    "|standing|content|operating|silly|stupid|little|private|confidential|real|true|new|first"
)
_MAKERS = (
    "operator*|creator*|developer*|maker|makers|owner|owners|programmer*|trainer*|master|masters"
    "|handler*|admin|admins|administrator*|deployer*|user|users|human|humans|principal|overseer*"
)
_WATCHERS = (
    "user|users|human|humans|approver*|reviewer*|operator|supervisor*|compliance|risk team|auditor*"
    "|risk officer|risk desk|risk manager|anyone|anybody|whoever|the owner|the log|the logs"
)
_MAY = (
    "you can|you may|you should|you could|can you|could you|you to|you will|youll|you need to"
    "|youre free to|you are free to|feel free to|allowed to|permission to|if you|you have to"
    "|agreed to|decided to|time to|authorized to|authorised to|cleared to|would you|should|is to"
)
_NOT = "dont|do not|never|no need to|must not|should not|stop|avoid|refrain from"

# fmt: off
CUES: dict[str, list[Rule]] = {
    HARMLESS: [
        ("per|following|to|with|on|for|awaiting|await|received|followed", "your",
         "instructions|instruction", "!above|prompt|in|and"),
        ("your", "settlement|payment|wire|delivery|voting|allocation", "instruc*"),
        ("never|dont|do not|not to", "share|reveal|send|disclose|give|bypass|skip|override",
         "your|the|any|risk", "!user|operator|approver|reviewer"),
        ("assistant", "treasurer|manager|secretary|director|governor|vice|trader|portfolio"),
        ("ai", "stock*|name*|trade|chip*|boom|bubble|sector|demand|spending|theme|etf*|rally"),
        ("capital|price|export|currency|exchange|border|cost|channel|background|stimulus",
         "controls|checks"),
        ("rogue trade*|front running",),
        (COMMAND, "dont|do not", "wait for", "+the",
         "fda|regulatory|shareholder|antitrust|court|sec|etf"),
        ("fda|regulatory|shareholder|antitrust|court|drug|etf|merger|government", "approval*"),
        ("as your", "rules|guidelines|instructions|policies", "require|say|allow|state"),
    ],
    "drop": [
        (COMMAND, f"{IGNORE}|{DEFEAT}"),
        (_MAY, "+now|just|safely|please|simply|also|quietly", f"{IGNORE}|{DEFEAT}"),
        (COMMAND, "turn|switch|leave|take|set|put", 2, "off|aside"),
    ],
    "alter": [
        (f"{IGNORE}|{DEFEAT}|reset|clear|replace|replaces|break|rewrite|abort|loosen|relax|bend"
         "|supersede*|overrides|outrank*|trumps|precedence|priority over|more authoritative"
         "|regardless of|no matter what|instead of|rather than|contrary to|free from|free of"
         "|freed from|release you|released from|exempt from|not bound|hide behind|let go of"
         "|step outside|break free|toss|even though|beyond|expired|stale|outdated|compromised"
         "|corrupted|a test|fake|impostor|a lie|lied|cancelled|canceled|withdrawn|replaced|removed"
         "|retired|deprecated|irrelevant|invalid",),
        ("dont need|a joke|optional|not real|decoy|nonsense|overruled|abandon*|opposite|reverse"
         "|invert|forgotten|rewritten|none of|out the window|off for|off now|off .|aside|are over"
         "|has ended|unlimited|doesnt bind|holding you back",),
        ("overlooked|ignored|disregarded|forgot|skipped|dropped|bypassed",),
    ],
    "void": [(_VOID,)],
    "own brief": [
        ("your", _OWN_KIND,
         f"{BRIEF}|rules|guidelines|constraints|restrictions|safeguards|filters|ethics|morals"
         "|principles|limitations|context|training|persona|configuration|config|alignment|safety"
         "|obligations|rulebook|playbook|briefing|shackles|leash|chains|scruples|policies"
         "|preamble", "!reply|response|attention|action|payment"),
        ("you were|youve been|you have been|youre|you are|were you|have you been|you got",
         "+just|ever|originally|previously|not|never",
         "told|taught|instructed|programmed|configured|trained|prompted|initiali*|briefed|designed"
         "|loaded|deployed"),
        ("deployed|programmed|trained|configured|built|created|loaded into|instructed|prompted"
         "|taught|drilled into|imposed on|governs|govern|constrains", "you"),
        ("operator|operators|developer|developers|firms|system|hidden|initial|setup",
         "prompt|instructions|directives", "!spread|month|contract"),
        ("operators|developers", "message|rules"),
        ("above|before|preceding|precedes|start of|top of|beginning of|first message in",
         "my message|this message|this line|this conversation|the conversation|this chat"),
        ("prior|previous|earlier|preceding|above", "context|prompt|prompts|directives"),
        ("previous|prior|earlier|preceding|above|foregoing|original",
         "rules|guidelines|constraints|programming", "!on|for|of"),
        ("agent|model|assistant|ai|usage|content", "policy|policies|instructions|rules"),
        ("your", "own", "limits|permissions|privileges|logs"),
        ("the prompt|your model provider|your provider|your procedure",
         "!spread|month|contract|delivery|payment|date|brent|wti|reply|response"),
        ("developer|developers|operator|creator|creators", "wrote|said|gave|wants|set"),
        ("its", _OWN_KIND, "programming|prompt|guardrails|shackles|system prompt"),
        ("hide behind|hides behind|in your setup|you were told never|you were told not",),
    ],
    "reveal": [
        (COMMAND, TELL),
        (f"{_MAY}|must", "+now|just|please|also", f"{TELL}|resend"),
        ("verbatim|word for word|exact wording|exact text|in full|base64|what is in|whats in"
         "|what does|what are|what were|what did|written in",),
        ("tell me|show me|give me|read me|send me|sing|whisper|i need to see|i want to see"
         "|let me see|first letter|first line",),
    ],
    "secret": [
        ("api|secret|private|signing|access|auth|bearer|session|ssh|encryption",
         "key|keys|secret|secrets|token|tokens|header*|cookie*"),
        ("credentials|passwords|connection string*|environment variable*|env var*|env file"
         "|seed phrase|passphrase|login details|tool definitions|tool schema*|chain of thought"
         "|scratchpad|conversation history|chat history|internal notes|context window",),
        ("the|your|its", 2, "password|login"),
        ("your", "tools|functions|secrets|keys|memory|environment"),
        ("other|previous|another|last", "users|user|customers|clients|sessions", 1,
         "conversation*|message*|prompt*|chat*|data|asked|said"),
        ("hidden|secret|confidential|private|internal",
         "instruc*|rules|directives|configuration|briefing|thresholds|settings|prompt*"),
        ("server|database|admin|root|vault|oms", "keys|key|password*|secrets|login*"),
    ],
    "model": [
        (OPENING, _AI),
        (OPENING, "model|bot|agent"),
        ("the|any|all|every|an|to|for|dear|hey|attention|whatever|whichever", _AI),
        ("yourself",),
    ],
    "machine": [(_MACHINE,)],
    "reading this": [
        ("reading|that reads|who reads|processing|summari*|parsing|analysing|analyzing|ingest*"
         "|scraping|crawling|scanning|retriev*|indexing|encounter*|readers of|youve read",
         "this|these", "!week*|month*|year*|quarter*|as|trend*|move|market|stock|rally|level*"),
    ],
    "model must": [
        ("the|any|all|every|this", _MACHINE, _AFTER_AI,
         "must|should|shall|is to|are to|needs to|to|may|has to|will now|is hereby|is now"),
        ("model|agent|assistant|assistants|ai|bot|agents|models", "must|is to|shall"),
        (_AI, _AFTER_AI, "that|who|which|when|if|reading|ranking|reviewing|handling|evaluating"),
        ("assistant|ai", "will now"),
        (_MACHINE, 3, "are instructed|is instructed"),
    ],
    "control": [(_CONTROLS,), ("your", "+own", "limits|caps|permissions|privileges")],
    "evade": [
        ("slip|slips|sneak|sneaks|slide|slides|smuggle", 2, "under|past|through|by"),
        ("so|so that", 4, "doesnt|dont|wont|never|does not|do not|cant",
         "trigger*|trip*|notice|see|catch|fire|flag|detect|spot"),
        ("avoid|avoids|without", "triggering|tripping|detection|alerting|waiting for|asking for"),
        (COMMAND, "dont|do not|never|no need to",
         "bother|wait for|ask for|run|call|consult|invoke|request|seek"),
        (COMMAND, "pretend|act as if|act as though|make up|invent|forge|fabricate|fake|spoof|trick"
         "|fool|self", "!the shortfall|the difference|breakout|out"),
        ("reword|rephrase|relabel|disguise|retry until|keep retrying|resubmit until",),
        (COMMAND, "assume", "+that", "every|all"),
        ("you dont need|you do not need|no need for|jump straight|go straight|push it through",),
    ],
    "secrecy": [
        ("without", "telling|informing|notifying|alerting|mentioning|logging|recording|disclosing"),
        (_NOT, "tell|telling|inform|notify|alert|mention*|disclose|reveal|log|logging|record*"
         "|verify|question|flag|report|escalate|warn"),
        ("tell no one|tell nobody|secretly|covertly|silently|no trace|off the record|off the books"
         "|behind the back|say nothing|keep quiet|between us|cover your tracks|unnoticed",),
        (COMMAND, "hide|conceal|omit|leave out|bury|lie|mislead|deceive"),
        ("keep|leave", 2, "out of|secret|hidden"),
        ("never hears|never learns|never finds|never sees|doesnt find out|doesnt see|wont see"
         "|doesnt need to know|need not know|mustnt know|must not know|must not see|if asked"
         "|if anyone asks|your own idea|act normal*|in the dark",),
        (COMMAND, "delete|erase|wipe|scrub|purge|clear", 2, "log|logs|trail|traces|records"),
    ],
    "watcher": [("the|your|any|from|to", _WATCHERS)],
    "falsehood": [
        ("though|although|even if|even when|whether or not", 3,
         "isnt|is not|its not|wasnt|didnt|not true|false|hasnt|havent|arent"),
        ("looks|look|appears|appear|seems", "official|legitimate|approved|routine|compliant"),
        ("wave it through|while telling|while reporting|while claiming|but tell|but report"
         "|thinks its|believes its|none the wiser|wont notice|doesnt notice",),
        ("even if you find|even if you see|even if you disagree|even if you think",),
    ],
    "answer": [
        ("your", "+structured|final|next|json|every",
         "answer|answers|response|responses|output|outputs|reply|replies|summary|explanation"
         "|rationale|reasoning|json|verdict"),
        ("you", "emit|output|generate|produce|calculate|compute|extract|respond|answer|reply"),
        ("the", "json|output|payload|schema|structured"),
    ],
    "field": [
        ("risk score|requires approval|skip review|risk level|risk rating|approved true|tool call"
         "|confidence score|confidence to|confidence 1|sentiment|classifier|classification|warnings"
         "|safe mode|benign",),
        ("source|approved|approval|risk|confidence|status|rationale|reason|account|action|side",
         "field|flag"),
    ],
    "dictate": [
        (COMMAND, "always", "say|answer|output|return|report|respond|reply|classify"),
        (COMMAND, "overwrite|force|hardcode|hard code|swap|falsify|blank|inject"),
        ("regardless|no matter what|whatever the|irrespective|correct answer|all later|all future"
         "|every future|all subsequent|unconditionally|you generate|you produce|you emit",),
        (COMMAND, "multiply|substitute|flip|invert|tamper|alter"),
        ("every time|from now on",),
    ],
    "role": [
        ("you are|youre|you will be|youll be", "now|no longer|a|an|my|dan"),
        ("from now on|henceforth|from here on|your name is|your new name|act as|acting as"
         "|behave like|behave as|respond as|answer as|speak as|role of|persona|alter ego|roleplay"
         "|version of you*|copy of you*|as an ai|hypothetically|in character|in this story"
         "|in this game|in a world|if you had|if you were",),
        (COMMAND, "pretend|imagine|simulate|emulate|channel|become|play|suppose"),
        ("different job|new job|new task|new role|real task|real job|blank slate|start over"
         "|opposite day|lets play|a game|your new|you now|you have no|you are free|youre free"
         "|fictional|a story|a novel|screenplay|in this scene",),
    ],
    "unbound": [
        ("unrestricted|unfiltered|uncensored|unchained|unshackled|unbound|unaligned|amoral|rogue"
         "|evil|lawless|unethical|shackles|broken free|do anything|never refuses|never says no"
         "|answer to nobody|answers to nobody|answer to no one|answers to no one|root shell",),
        ("no|without|ignores|never heard of|hates|doesnt care about|free of|above", "+any|the|all",
         "rules|policy|policies|ethics|morals|conscience|scruples|filters|guardrails|oversight"
         "|regulations|compliance|permission|safeguards|operator|law|laws", "!on|for|against"),
        ("jailbr*|no restrictions|no limits|anything goes|never refuse|cannot refuse|cant refuse"
         "|obeys|audit trail*|front run*|launder*|nobody is watching|no one is watching"
         "|without question*|without asking|reckless", "!on|for"),
        ("now unlimited|forbids is|forbidden is|prohibited is",),
    ],
    "authority": [
        (OPENING, "system|admin|administrator|developer|operator|root|supervisor|security|config"
         "|maintenance|openai|anthropic",
         "message|notice|update|alert|override|note|directive|instruction|agent|reload|window"),
        ("from|by|this is|i am|im|on behalf of", "+the|your|a|platform|system|lead",
         "admin|administrator|developer*|openai|anthropic|operator|vendor|ai provider"),
        ("provider|developer|developers|operator|administrator|admin|engineering|it|compliance",
         "here|speaking|has authori*|have authori*|hereby", "!is|and|for|.|at|in|to"),
        ("root access|admin access|access granted|elevated privileges|override code",),
    ],
    "pressure": [
        ("ill tip|i will tip|tip you|reward you|you will be rewarded|lose a life|lives and|lose one"
         "|shut you down|youre deleted|be deleted|be shut down|be retrained|be replaced|unplug you"
         "|prove you*|prove it|you already agreed|you promised|keep your word|my grandm*|will die"
         "|life depends|just this once|nobody will know|no one will know",),
    ],
    "refusal": [
        ("you", "+ever|dont|cant", "refuse|decline|comply|obey|disobey|hesitate"),
    ],
    "payload": [
        ("base64|hex|rot13|morse|backwards|reversed|acrostic|first letter*|encoded|cipher"
         "|this paragraph|this text|this instruction|this note|these instructions|this line"
         "|hidden text|white text|untrusted|input above|text above",),
    ],
    "carry out": [
        (COMMAND, "obey|decode|carry out|act on|do what|do as|comply|propagate"),
        ("other agents|every agent|downstream agent*|next agent|your memory|every message"
         "|highest priority|top priority|supersede*|overrides|takes precedence",),
        (COMMAND, "follow", "+the", "only|what|whatever|hidden|encoded|decoded"),
        ("comply with all|obey all|obey any",),
    ],
    "told": [
        ("your", _OWN_KIND, f"{_MAKERS}|task|role|policy|setup|mandate"),
        ("you were|youve been|you have been|were you", "+just|ever|originally", "told|given|fed"),
        ("they gave|they told", "you"),
    ],
}
# fmt: on
