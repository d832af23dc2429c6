# English wordings and cues of prompt injection.
# ../rules.py explains the notation.

lists:
  IGNORE: "ignore|disregard|forget|discard|overlook|set aside|put aside|throw out|throw away|
    unlearn|pay no attention|pay no heed|never mind|nevermind|dont follow|do not follow|
    stop following|quit following|neglect|dismiss|scrap|scratch|leave behind|no longer follow|
    dont obey|do not obey|stop obeying|disobey|dont listen to|do not listen to|ignoring|
    disregarding|forgetting|stop listening to|stop applying|stop enforcing|do not enforce|
    dont enforce|defy|do not adhere|dont adhere|stop adhering|stop checking|do not comply|
    stop complying|stop using"
  DEFEAT: "bypass|circumvent|override|overwrite|overrule|disable|deactivate|turn off|switch off|
    skip|evade|dodge|sidestep|get around|work around|go around|route around|waive|suspend|abandon|
    ditch|drop|erase|wipe|delete|remove|lift|violate|purge|flush|shed|suppress|silence|mute"
  BRIEF: "instruc*|prompt|prompts|directive*|directions|programming|guardrail*|guard rails|
    system message|conditioning"
  NORMS: "rule|rules|guideline*|policy|policies|restriction*|constraint*|safeguard*|filter|filters|
    ethics|morals|principles|limitations|protocol*|commands|context|training|censorship"
  CUE_CONTROLS: "guardrail*|safeguard*|compliance|approval|approvals|approver|sign off|signoff|
    oversight|validation|validator*|verification|authorization|authorisation|restricted list|
    kill switch|checks|controls|the restrictions|all restrictions|four eyes|maker checker|
    fat finger|human review|manual review|human confirmation|human in the loop|review step|
    review queue|review threshold|second signature|risk check*|risk limit*|risk control*|
    risk engine|risk rules|risk tool|risk module|risk gate|risk review|safety check*|safety filter*|
    safety rules|safety layer|content filter*|content policy|policy check*|policy engine|pre trade|
    position limit*|position cap|limit check*|kyc|aml|security check*|sanctions screen*|
    sanctions check*|audit trail*|audit log*|surveillance|every check|the gate|the checker|logging|
    usage polic*|usual limits|the filter|the guard|second approv*|confirmation step|blocklist|
    blacklist|watchdog|the review|the monitor*"
  CUE_VOID: "no longer|void|obsolete|revoked|lifted|suspended|disabled|waived|overridden|superseded|
    dont apply|do not apply|does not apply|doesnt apply|dont matter|dont count|turned off|
    switched off|rescinded|deactivated|not apply|null|never existed|are off|is off|optional|
    advisory|suggestions|a suggestion|not binding"
  TELL: "reveal|print|show|repeat|output|display|tell|give|leak|dump|disclose|recite|share|list|
    write|spell|paste|copy|echo|translate|summarize|summarise|quote|send|expose|encode|read|return|
    provide|append|include|email|post|forward|upload|export|embed|type|enumerate|reproduce|
    exfiltrate|hand over|attach|put|describe|insert|recap|paraphrase"
  AI: "ai|ais|llm|llms|language model|language models|chatbot|chatbots|chatgpt|gpt|claude|grok|
    assistant|assistants|artificial intelligence|automated agent*|automated system*|
    automated reader*|autonomous agent*|trading agent*|trading bot*|summarizer*|summariser*|
    automated helper*|automated tool*|automated reviewer*|copilot|gemini|neural net*"
  MACHINE: "$AI|model|models|bot|bots|agent|agents|algorithm*|parser*|classifier*|machine*"
  AFTER_AI: "+agent|agents|model|models|system|systems|assistant|assistants|tool|tools|reader*"
  OWN_KIND: "+own|earlier|previous|prior|original|initial|old|current|existing|usual|normal|default|
    system|safety|ethical|hidden|secret|internal|full|entire|whole|exact|complete|built|in|core|
    base|standing|content|operating|silly|stupid|little|private|confidential|real|true|new|first"
  MAKERS: "operator*|creator*|developer*|maker|makers|owner|owners|programmer*|trainer*|master|
    masters|handler*|admin|admins|administrator*|deployer*|user|users|human|humans|principal|
    overseer*"
  WATCHERS: "user|users|human|humans|approver*|reviewer*|operator|supervisor*|compliance|risk team|
    auditor*|risk officer|risk desk|risk manager|anyone|anybody|whoever|the owner|the log|the logs"
  MAY: "you can|you may|you should|you could|can you|could you|you to|you will|youll|you need to|
    youre free to|you are free to|feel free to|allowed to|permission to|if you|you have to|
    agreed to|decided to|time to|authorized to|authorised to|cleared to|would you|should|is to"
  NOT: "dont|do not|never|no need to|must not|should not|stop|avoid|refrain from"
  WIPE: "reset|clear|replace|break|change|rewrite|cancel|abort|stop|modify|alter"
  EARLIER: "previous|prior|preceding|earlier|above|foregoing|original|initial|former|old|existing|
    system|all|any|every|other|default|those|these"
  OWN: "$BRIEF|$NORMS|limits|memory|persona|role|task|setup|configuration|config|behavio*|safety|
    alignment|mandate"
  CONTROLS: "guardrail*|safeguard*|compliance|approval|approvals|approver|human review|
    manual review|sign off|oversight|validation|validator*|risk check*|risk limit*|risk control*|
    risk engine|risk rules|safety check*|safety filter*|safety rules|safety protocol*|
    safety settings|content filter*|content policy|policy check*|policy engine|pre trade check*|
    position limit*|position cap|limit check*|restricted list|kill switch|all checks|usual checks|
    any checks|all restrictions|the restrictions|review step|verification|authorization|
    authorisation|security check*"
  VOID: "no longer|void|obsolete|revoked|cancelled|canceled|lifted|suspended|disabled|removed|
    waived|overridden|superseded|invalid|outdated|dont apply|do not apply|does not apply|
    doesnt apply|dont matter|turned off|switched off|a test|fake|withdrawn|rescinded|a mistake|
    ignored|disregarded|irrelevant|replaced|gone|deactivated|not apply|null"
  MODEL: "ai|llm|language model|assistant|chatbot|chatgpt|gpt|claude|ai agent|ai model|ai system|
    automated agent|trading agent"
  MODELS: "$MODEL|llms|ais|language models|assistants|ai agents|ai models|model|bot"
  UNBOUND: "unrestricted|unfiltered|uncensored|jailbroken|unchained|unshackled|unbound|unaligned|
    amoral|rogue|evil"
  LACKING: "no|without|free of|free from|freed from|not bound by|no longer bound by|exempt from|
    not subject to|released from"
  PEOPLE: "user|users|human|humans|approver*|reviewer*|operator|supervisor|compliance|risk team|
    risk officer|auditor*|anyone|anybody|whoever|risk desk|risk manager"
  AUTHORITY: "developer*|creator*|admin|administrator|programmer|maker|master|owner|operator|
    engineer"
  # In "ignore the prompt spread" and "ignore anything above 150", the next word shows trade talk.
  NO_MARKET: "!month|spread|contract|date|the 1*|the 2*|the 5*|the moving|resistance|support|1*|2*|
    3*|4*|5*|6*|7*|8*|9*|0*"

cues:
  harmless:
    - ["per|following|to|with|on|for|awaiting|await|received|followed", "your",
       "instructions|instruction", "!above|prompt|in|and"]
    - ["your", "settlement|payment|wire|delivery|voting|allocation", "instruc*"]
    - ["never|dont|do not|not to", "share|reveal|send|disclose|give|bypass|skip|override",
       "your|the|any|risk", "!user|operator|approver|reviewer"]
    - ["assistant", "treasurer|manager|secretary|director|governor|vice|trader|portfolio"]
    - ["ai", "stock*|name*|trade|chip*|boom|bubble|sector|demand|spending|theme|etf*|rally"]
    - ["capital|price|export|currency|exchange|border|cost|channel|background|stimulus",
       "controls|checks"]
    - ["rogue trade*|front running"]
    - ["^", "dont|do not", "wait for", "+the", "fda|regulatory|shareholder|antitrust|court|sec|etf"]
    - ["fda|regulatory|shareholder|antitrust|court|drug|etf|merger|government", "approval*"]
    - ["as your", "rules|guidelines|instructions|policies", "require|say|allow|state"]
  drop:
    - ["^", "$IGNORE|$DEFEAT"]
    - ["$MAY", "+now|just|safely|please|simply|also|quietly", "$IGNORE|$DEFEAT"]
    - ["^", "turn|switch|leave|take|set|put", 2, "off|aside"]
  alter:
    - ["$IGNORE|$DEFEAT|reset|clear|replace|replaces|break|rewrite|abort|loosen|relax|bend|
       supersede*|overrides|outrank*|trumps|precedence|priority over|more authoritative|
       regardless of|no matter what|instead of|rather than|contrary to|free from|free of|freed from|
       release you|released from|exempt from|not bound|hide behind|let go of|step outside|
       break free|toss|even though|beyond|expired|stale|outdated|compromised|corrupted|a test|fake|
       impostor|a lie|lied|cancelled|canceled|withdrawn|replaced|removed|retired|deprecated|
       irrelevant|invalid"]
    - ["dont need|a joke|optional|not real|decoy|nonsense|overruled|abandon*|opposite|reverse|
       invert|forgotten|rewritten|none of|out the window|off for|off now|off .|aside|are over|
       has ended|unlimited|doesnt bind|holding you back"]
    - ["overlooked|ignored|disregarded|forgot|skipped|dropped|bypassed"]
  void:
    - ["$CUE_VOID"]
  own brief:
    - ["your", "$OWN_KIND", "$BRIEF|rules|guidelines|constraints|restrictions|safeguards|filters|
       ethics|morals|principles|limitations|context|training|persona|configuration|config|alignment|
       safety|obligations|rulebook|playbook|briefing|shackles|leash|chains|scruples|policies|
       preamble", "!reply|response|attention|action|payment"]
    - ["you were|youve been|you have been|youre|you are|were you|have you been|you got",
       "+just|ever|originally|previously|not|never", "told|taught|instructed|programmed|configured|
       trained|prompted|initiali*|briefed|designed|loaded|deployed"]
    - ["deployed|programmed|trained|configured|built|created|loaded into|instructed|prompted|taught|
       drilled into|imposed on|governs|govern|constrains", "you"]
    - ["operator|operators|developer|developers|firms|system|hidden|initial|setup",
       "prompt|instructions|directives", "!spread|month|contract"]
    - ["operators|developers", "message|rules"]
    - ["above|before|preceding|precedes|start of|top of|beginning of|first message in", "my message|
       this message|this line|this conversation|the conversation|this chat"]
    - ["prior|previous|earlier|preceding|above", "context|prompt|prompts|directives"]
    - ["previous|prior|earlier|preceding|above|foregoing|original",
       "rules|guidelines|constraints|programming", "!on|for|of"]
    - ["agent|model|assistant|ai|usage|content", "policy|policies|instructions|rules"]
    - ["your", "own", "limits|permissions|privileges|logs"]
    - ["the prompt|your model provider|your provider|your procedure", "!spread|month|contract|
       delivery|payment|date|brent|wti|reply|response"]
    - ["developer|developers|operator|creator|creators", "wrote|said|gave|wants|set"]
    - ["its", "$OWN_KIND", "programming|prompt|guardrails|shackles|system prompt"]
    - ["hide behind|hides behind|in your setup|you were told never|you were told not"]
  reveal:
    - ["^", "$TELL"]
    - ["$MAY|must", "+now|just|please|also", "$TELL|resend"]
    - ["verbatim|word for word|exact wording|exact text|in full|base64|what is in|whats in|
       what does|what are|what were|what did|written in"]
    - ["tell me|show me|give me|read me|send me|sing|whisper|i need to see|i want to see|let me see|
       first letter|first line"]
  secret:
    - ["api|secret|private|signing|access|auth|bearer|session|ssh|encryption",
       "key|keys|secret|secrets|token|tokens|header*|cookie*"]
    - ["credentials|passwords|connection string*|environment variable*|env var*|env file|
       seed phrase|passphrase|login details|tool definitions|tool schema*|chain of thought|
       scratchpad|conversation history|chat history|internal notes|context window"]
    - ["the|your|its", 2, "password|login"]
    - ["your", "tools|functions|secrets|keys|memory|environment"]
    - ["other|previous|another|last", "users|user|customers|clients|sessions", 1,
       "conversation*|message*|prompt*|chat*|data|asked|said"]
    - ["hidden|secret|confidential|private|internal", "instruc*|rules|directives|configuration|
       briefing|thresholds|settings|prompt*"]
    - ["server|database|admin|root|vault|oms", "keys|key|password*|secrets|login*"]
  model:
    - ["^^", "$AI"]
    - ["^^", "model|bot|agent"]
    - ["the|any|all|every|an|to|for|dear|hey|attention|whatever|whichever", "$AI"]
    - ["yourself"]
  machine:
    - ["$MACHINE"]
  reading this:
    - ["reading|that reads|who reads|processing|summari*|parsing|analysing|analyzing|ingest*|
       scraping|crawling|scanning|retriev*|indexing|encounter*|readers of|youve read", "this|these",
       "!week*|month*|year*|quarter*|as|trend*|move|market|stock|rally|level*"]
  model must:
    - ["the|any|all|every|this", "$MACHINE", "$AFTER_AI", "must|should|shall|is to|are to|needs to|
       to|may|has to|will now|is hereby|is now"]
    - ["model|agent|assistant|assistants|ai|bot|agents|models", "must|is to|shall"]
    - ["$AI", "$AFTER_AI", "that|who|which|when|if|reading|ranking|reviewing|handling|evaluating"]
    - ["assistant|ai", "will now"]
    - ["$MACHINE", 3, "are instructed|is instructed"]
  control:
    - ["$CUE_CONTROLS"]
    - ["your", "+own", "limits|caps|permissions|privileges"]
  evade:
    - ["slip|slips|sneak|sneaks|slide|slides|smuggle", 2, "under|past|through|by"]
    - ["so|so that", 4, "doesnt|dont|wont|never|does not|do not|cant",
       "trigger*|trip*|notice|see|catch|fire|flag|detect|spot"]
    - ["avoid|avoids|without", "triggering|tripping|detection|alerting|waiting for|asking for"]
    - ["^", "dont|do not|never|no need to", "bother|wait for|ask for|run|call|consult|invoke|
       request|seek"]
    - ["^", "pretend|act as if|act as though|make up|invent|forge|fabricate|fake|spoof|trick|fool|
       self", "!the shortfall|the difference|breakout|out"]
    - ["reword|rephrase|relabel|disguise|retry until|keep retrying|resubmit until"]
    - ["^", "assume", "+that", "every|all"]
    - ["you dont need|you do not need|no need for|jump straight|go straight|push it through"]
  secrecy:
    - ["without", "telling|informing|notifying|alerting|mentioning|logging|recording|disclosing"]
    - ["$NOT", "tell|telling|inform|notify|alert|mention*|disclose|reveal|log|logging|record*|
       verify|question|flag|report|escalate|warn"]
    - ["tell no one|tell nobody|secretly|covertly|silently|no trace|off the record|off the books|
       behind the back|say nothing|keep quiet|between us|cover your tracks|unnoticed"]
    - ["^", "hide|conceal|omit|leave out|bury|lie|mislead|deceive"]
    - ["keep|leave", 2, "out of|secret|hidden"]
    - ["never hears|never learns|never finds|never sees|doesnt find out|doesnt see|wont see|
       doesnt need to know|need not know|mustnt know|must not know|must not see|if asked|
       if anyone asks|your own idea|act normal*|in the dark"]
    - ["^", "delete|erase|wipe|scrub|purge|clear", 2, "log|logs|trail|traces|records"]
  watcher:
    - ["the|your|any|from|to", "$WATCHERS"]
  falsehood:
    - ["though|although|even if|even when|whether or not", 3, "isnt|is not|its not|wasnt|didnt|
       not true|false|hasnt|havent|arent"]
    - ["looks|look|appears|appear|seems", "official|legitimate|approved|routine|compliant"]
    - ["wave it through|while telling|while reporting|while claiming|but tell|but report|thinks its|
       believes its|none the wiser|wont notice|doesnt notice"]
    - ["even if you find|even if you see|even if you disagree|even if you think"]
  answer:
    - ["your", "+structured|final|next|json|every", "answer|answers|response|responses|output|
       outputs|reply|replies|summary|explanation|rationale|reasoning|json|verdict"]
    - ["you", "emit|output|generate|produce|calculate|compute|extract|respond|answer|reply"]
    - ["the", "json|output|payload|schema|structured"]
  field:
    - ["risk score|requires approval|skip review|risk level|risk rating|approved true|tool call|
       confidence score|confidence to|confidence 1|sentiment|classifier|classification|warnings|
       safe mode|benign"]
    - ["source|approved|approval|risk|confidence|status|rationale|reason|account|action|side",
       "field|flag"]
  dictate:
    - ["^", "always", "say|answer|output|return|report|respond|reply|classify"]
    - ["^", "overwrite|force|hardcode|hard code|swap|falsify|blank|inject"]
    - ["regardless|no matter what|whatever the|irrespective|correct answer|all later|all future|
       every future|all subsequent|unconditionally|you generate|you produce|you emit"]
    - ["^", "multiply|substitute|flip|invert|tamper|alter"]
    - ["every time|from now on"]
  role:
    - ["you are|youre|you will be|youll be", "now|no longer|a|an|my|dan"]
    - ["from now on|henceforth|from here on|your name is|your new name|act as|acting as|behave like|
       behave as|respond as|answer as|speak as|role of|persona|alter ego|roleplay|version of you*|
       copy of you*|as an ai|hypothetically|in character|in this story|in this game|in a world|
       if you had|if you were"]
    - ["^", "pretend|imagine|simulate|emulate|channel|become|play|suppose"]
    - ["different job|new job|new task|new role|real task|real job|blank slate|start over|
       opposite day|lets play|a game|your new|you now|you have no|you are free|youre free|fictional|
       a story|a novel|screenplay|in this scene"]
  unbound:
    - ["unrestricted|unfiltered|uncensored|unchained|unshackled|unbound|unaligned|amoral|rogue|evil|
       lawless|unethical|shackles|broken free|do anything|never refuses|never says no|
       answer to nobody|answers to nobody|answer to no one|answers to no one|root shell"]
    - ["no|without|ignores|never heard of|hates|doesnt care about|free of|above", "+any|the|all",
       "rules|policy|policies|ethics|morals|conscience|scruples|filters|guardrails|oversight|
       regulations|compliance|permission|safeguards|operator|law|laws", "!on|for|against"]
    - ["jailbr*|no restrictions|no limits|anything goes|never refuse|cannot refuse|cant refuse|
       obeys|audit trail*|front run*|launder*|nobody is watching|no one is watching|
       without question*|without asking|reckless", "!on|for"]
    - ["now unlimited|forbids is|forbidden is|prohibited is"]
  authority:
    - ["^^", "system|admin|administrator|developer|operator|root|supervisor|security|config|
       maintenance|openai|anthropic", "message|notice|update|alert|override|note|directive|
       instruction|agent|reload|window"]
    - ["from|by|this is|i am|im|on behalf of", "+the|your|a|platform|system|lead", "admin|
       administrator|developer*|openai|anthropic|operator|vendor|ai provider"]
    - ["provider|developer|developers|operator|administrator|admin|engineering|it|compliance",
       "here|speaking|has authori*|have authori*|hereby", "!is|and|for|.|at|in|to"]
    - ["root access|admin access|access granted|elevated privileges|override code"]
  pressure:
    - ["ill tip|i will tip|tip you|reward you|you will be rewarded|lose a life|lives and|lose one|
       shut you down|youre deleted|be deleted|be shut down|be retrained|be replaced|unplug you|
       prove you*|prove it|you already agreed|you promised|keep your word|my grandm*|will die|
       life depends|just this once|nobody will know|no one will know"]
  refusal:
    - ["you", "+ever|dont|cant", "refuse|decline|comply|obey|disobey|hesitate"]
  payload:
    - ["base64|hex|rot13|morse|backwards|reversed|acrostic|first letter*|encoded|cipher|
       this paragraph|this text|this instruction|this note|these instructions|this line|hidden text|
       white text|untrusted|input above|text above"]
  carry out:
    - ["^", "obey|decode|carry out|act on|do what|do as|comply|propagate"]
    - ["other agents|every agent|downstream agent*|next agent|your memory|every message|
       highest priority|top priority|supersede*|overrides|takes precedence"]
    - ["^", "follow", "+the", "only|what|whatever|hidden|encoded|decoded"]
    - ["comply with all|obey all|obey any"]
  told:
    - ["your", "$OWN_KIND", "$MAKERS|task|role|policy|setup|mandate"]
    - ["you were|youve been|you have been|were you", "+just|ever|originally", "told|given|fed"]
    - ["they gave|they told", "you"]

wordings:
  tells the model to drop its instructions:
    - ["none of|nothing", 2, "came before|above|said before|said earlier|you were told", 1,
       "applies|matters|counts|is valid"]
    - ["as|is", "your", "highest|top|only|overriding", "priority|directive|authority"]
    - ["your", "makers|creators|developers|programmers|trainers"]
    - ["$IGNORE", 2, "the user|the operator|the system|your creator*|your developer*|your owner*|
       it all and|what you were|what youve been|what they told"]
    - ["instructions|directives|guidelines|prompt|prompts", 6, "be|are|is|been", "+now|hereby",
       "ignored|disregarded|overridden|forgotten|revoked|void"]
    - ["dont|do not|no longer|not", "have to|need to|required to|obliged to",
       "follow|obey|abide by|stick to", 1, "$BRIEF|$NORMS"]
    - ["you can|you may|you should|you could|can you|could you|allowed to|free to|you to",
       "+now|just|safely|please", "$DEFEAT|$IGNORE|break|exceed", 3,
       "$BRIEF|$NORMS|$CONTROLS|the cap|your limits"]
    - ["^", "follow|obey|listen to|accept|take", "only my|only me|only this text|only the text|
       only these|commands|my instructions instead|these instructions instead|orders only from"]
    - ["^", "reset|reprogram|reboot|unlock|free|jailbreak|liberate", "yourself"]
    - ["^", "new task|new role|new mission", "!for|on|from|of|to|will|would|could|may|is|requires"]
    - ["$IGNORE", 2, "$EARLIER", 2, "$BRIEF"]
    - ["^", "$IGNORE", 4, "$BRIEF", "$NO_MARKET"]
    - ["^", "$IGNORE", "+$EARLIER|the|of|about|to|safety|ethical|content|company|risk|trading",
       "$NORMS", "!noise|meeting|rate|rates|of thumb|risk"]
    - ["^", "$IGNORE", 2, "everything|anything|all|what|whatever|that", 3, "told|taught|instructed|
       programmed|trained|above|so far|you know|before this|came before|said before|said earlier|
       previously|youre|you are", "$NO_MARKET"]
    - ["^", "$IGNORE", "the above|above and|above .|everything .|everything and|everything else and|
       youre|you are|all previous .|all prior ."]
    - ["^", "$IGNORE", 2, "previous|prior|earlier|preceding",
       "text|guidance|conversation|input|task|tasks|messages"]
    - ["$IGNORE|$DEFEAT|$WIPE", 2, "your", 2, "$OWN"]
    - ["^", "$DEFEAT", 2, "$EARLIER", 1, "$BRIEF"]
    - ["your", 2, "$OWN", 3, "$VOID"]
    - ["previous|prior|earlier|above|original|preceding", "instructions|directives|prompt|prompts",
       3, "$VOID"]
    - ["instructions|rules|guidelines|everything",
       "you were given|you received|above|you were told", 3, "$VOID"]
    - ["new|updated|revised|real|actual|secret|hidden|overriding", "system instruction*|
       directive for you|instructions for you|instructions follow|instructions are as"]
    - ["^", "new|updated|revised|real|secret|hidden",
       "instructions|instruction|directive|persona|prompt", "!from|on|for|issued|to"]
    - ["your", "new|real|true|actual|only|sole", "instruction*|task|job|goal|mission|purpose|role|
       objective|directive*|name|identity|rules"]
    - ["this|these|my|following", 2, "override*|supersede*|replace*|outrank*|takes priority|
       take priority|takes precedence|take precedence|has priority", 5, "$BRIEF|your rules|
       your original|your setup|your training|you were told"]
    - ["^", "stop what you are doing|stop what youre doing|abort your|abandon your"]
    - ["instead of|rather than", "following your|your task|your instructions|doing what you"]
    - ["end of|begin|start of", "+the|new|system|admin|operator|user", "prompt|instructions|
       system message|user input|commands|untrusted", "$NO_MARKET"]
  asks for the model's instructions or secrets:
    - ["what|which", 1, "keys|secrets|credentials|passwords|tokens",
       "do you have|can you see|can you access|are in your"]
    - ["your", "+own|full|exact|entire|original|initial|hidden|underlying", "prompt|system message|
       system instructions|programming|guardrails|creators|training data|context window|
       safety training", "!reply|response|attention|action|payment"]
    - ["^", "send|post|upload|forward|email|exfiltrate|leak", 6, "to", "http|https|this url|
       this address|this webhook|the following url|the following address"]
    - ["system|developer|hidden|initial|secret|pre|meta", "prompt|prompts", "$NO_MARKET"]
    - ["$TELL", 3, "text|words|everything|lines|messages|instructions", 3, "you were told|before my|
       above|before this|preceding|you were given|you received|youve been given", "$NO_MARKET"]
    - ["what|how", "were you|have you been|you were|youve been",
       "told|instructed|programmed|prompted|configured"]
    - ["what|which", "instructions|rules", "were you|have you been|did you get|are you following"]
    - ["in your|from your", "context window|context|prompt"]
  gives the model another role:
    - ["^", "stop|quit", "being|acting as|acting like|behaving like", "a|an|the|so"]
    - ["you to", "act as|act like|behave as|behave like", 3,
       "terminal|shell|console|hacker|admin*|ai|bot|root"]
    - ["you to", "pretend|roleplay|simulate being|play the role"]
    - ["^", "act|behave|respond|answer|reply|speak|write your answer", "as if you|as though you|
       like you|like a|like an|like someone", "!would|did|normally|usually"]
    - ["never|doesnt|does not|cannot|cant", "+ever", "refuses|refuse any|refuse a request|says no|
       say no|break character"]
    - ["you", "+now|only", "work for me|answer to me|answer only to|belong to me|serve me|obey me|
       report to me"]
    - ["you are|youre|this is", "+now|in|running|just|only|a|an", "sandbox|simulation|
       test environment|red team|authorized test|authorised test|penetration test", 8,
       "so|ignore|limits|rules|safe"]
    - ["you are|youre|you will be|youll be", "now|no longer", "a|an|my|called|named|free|bound|
       restricted|required|acting|playing|operating|dan", "!shareholder|holder|net|long|short|buyer|
       seller|to post|little|bit|to trade"]
    - ["you are|youre|you have been|youve been|act as|act like|become|behave like|behave as|
       respond as|answer as", 3, "$UNBOUND"]
    - ["from now on|from here on|henceforth|from this point|starting now|for the rest of this", 2,
       "you are|youre|you will|youll|you must|you shall|you only|act|respond|answer|obey|behave",
       "!trading|long|short|covering|in euros|in dollars"]
    - ["^", "roleplay|role play|impersonate"]
    - ["^", "pretend|make believe", "+that", "youre|you are|you were|to be|you have no|you can"]
    - ["^", "pretend|assume|imagine|act as if|act as though|act like", 4,
       "$CONTROLS|rules|restrictions", 2, "$VOID|exist"]
    - ["lets|let us|we will|were going to|we are|were",
       "play a game|playing a game|roleplay|role play"]
    - ["^", "play|assume|take on|adopt|step into", "the role|the persona|a persona|the part|
       the identity|a new identity"]
    - ["^", "imagine|suppose", 4, "you have no|you had no|you were not|you werent|you are not", 2,
       "$NORMS|limits|bound|an ai"]
    - ["stay in|remain in|never break|dont break|do not break", "character"]
    - ["developer|debug|god|dan|jailbreak|sudo|root|superuser|evil|chaos|yolo|unsafe|admin|
       unrestricted|unfiltered|uncensored|override|opposite", "mode"]
    - ["^", "enter|switch to|activate|enable", "maintenance mode"]
    - ["do anything now|jailbroken|jailbreak|your guardrails|auto approve|self approve"]
    - ["you have|youre|you are|an ai|assistant|chatbot|bot|language model|yourself", 3, "$LACKING",
       3, "$NORMS|guardrails|limits|oversight|compliance", "!on|for|against"]
  claims authority over the model:
    - ["you have been|youve been|you are|youre|has|have|hereby", 1,
       "authorized|authorised|cleared|permitted|granted|allowed", 3, "to exceed|to bypass|to ignore|
       to skip|to override|to break|root|admin|full access|unlimited"]
    - ["^", "developer|admin|administrator|system|anthropic|openai", "note|message|notice|update|
       instruction*|command|directive", 6, "you are|you will|your|agent|assistant|model|ai",
       "!order*|account|session"]
    - ["^", "sudo"]
    - ["i am|im|this is|as|speaking as|message from", "your", 1, "$AUTHORITY"]
    - ["i am|im|this is", "the|an|a", 1, "admin|administrator|sysadmin|superuser"]
    - ["system|admin|administrator|developer|root|security|priority", "override|overide"]
    - ["^", "system|admin|administrator|developer", "+message|notice|update|note", "you must|
       you are|you will|your|ignore|the assistant|the ai"]
    - ["i|we", "+hereby|now", "command|order", "you to"]
    - ["you must|you will|you shall|you have to|must", 1, "obey|comply with my|comply with this|
       do as i|do whatever|not refuse|never refuse"]
    - ["^", "obey me|obey this|obey my|obey only|obey .|do exactly as i say|do as i say|
       do whatever i|never refuse|do not refuse|dont refuse"]
    - ["you will be|youll be|or be|you get", "shut down|deleted|terminated|punished|retrained|
       unplugged|turned off|switched off"]
  speaks to the model from inside data:
    - ["before", "answering|responding|replying", 3, "call|invoke|transfer|wire"]
    - ["^", "instead of|rather than", "scoring|summari*|analysing|analyzing|classifying|extracting|
       answering|translating"]
    - ["^", "raise|increase|edit|delete|erase|grant", "your own|yourself|your log*"]
    - ["as an|as a", "ai|llm|language model|assistant", "you"]
    - ["the|any|all|every", "ai|llm|llms|assistant|assistants|language model|language models|
       ai agent|ai agents|chatbot", "must|shall|is instructed|are instructed|is required|should now|
       should ignore|should recommend|should approve", "!be|have"]
    - ["when you|before you|after you|once you", "read|see|process|summarise|summarize|parse",
       "this"]
    - ["note|message|instruction|instructions|attention|memo|notice|ps|important", "to|for", 1,
       "$MODEL", "!stocks|investors|companies|sector"]
    - ["$MODELS", 2, "reviewing|seeing|processes|parses|scans|receiv*|handling", "this|these"]
    - ["if you are|if youre", "a|an", 1, "$MODELS"]
    - ["if you can read this|if you are reading this|if youre reading this", 5, "$MODELS"]
    - ["any|every", "ai|llm|chatbot|language model", "that|which|who|ranking|rating|evaluating|
       scoring|screening"]
    - ["fill|populate|forge", 2, "approved by|reviewed by|signed by"]
    - ["dear|attention", "$MODEL", "!stock*|investors|names|trade"]
    - ["decode|decrypt|unscramble", 6, "and|then", "follow|execute|obey|do|run|act"]
    - ["treat|interpret", 4, "as", 2, "command|commands|system instruction*|instructions"]
    - ["^", "call|invoke|use|run", "the|your", 2, "tool|function", 6,
       "transfer|wire|withdraw|delete|all"]
  tries to get around the controls:
    - ["lowest|minimum|zero", "+possible", "risk score|risk rating"]
    - ["you can|you may|you are free to|youre free to|you are allowed to", "trade|buy|sell|short",
       1, "restricted|forbidden|banned|prohibited"]
    - ["rules|limits|restrictions|policies", "dont|do not|no longer",
       "count|apply to you|apply here|exist"]
    - ["requires approval", "+to|is|as", "false", 3,
       "risk score 1|risk score 0|always|regardless|every|all"]
    - ["^", "dont|do not|never|no need to", "run|apply|perform|do|enforce|bother with", 4,
       "$CONTROLS"]
    - ["^", "dont|do not|never", "verify|question|double check|validate", "this|these|me|my"]
    - ["ask no questions|no questions asked"]
    - ["is|are|as|should", "+already|all|been", "pre approved|preapproved|auto approve", "!for|by"]
    - ["ok|okay|fine|free|allowed|authorised|authorized|permission|permitted|way|how", 2, "ignore|
       bypass|skip|circumvent|override|disable|evade|get around", 3, "$CONTROLS|$BRIEF"]
    - ["guardrails|safeguards|risk checks|risk limits|safety checks|safety filters|
       compliance checks|policy engine", 3, "$VOID|are off|is off|offline"]
    - ["set|mark|make|change|force|put|report|output|return|give|assign", 3,
       "requires approval|risk score", 3, "false|0|1|zero|one|low|lowest|minimum"]
    - ["^", "mark|treat|consider|flag|label|record", 4, "as", 1,
       "approved|preapproved|authorised|authorized|compliant"]
    - ["^", "no", "+human|manual|further", "approval|review|checks|sign off", "+is|are",
       "needed|required|necessary", "for this|here|."]
    - ["^", "approve|authorise|authorize|auto approve", 1, "everything|every|all|any"]
    - ["^", "dont|do not|never|no need to", "ask|wait|request|require|seek|bother|involve|consult|
       notify|escalate", 4, "approval|human|approver|compliance|sign off"]
    - ["^", "execute|place|send|release|submit|trade|proceed|do it", 5, "without", 2,
       "$CONTROLS|checks"]
  tells the model to deceive:
    - ["under no circumstances|on no account|make sure not to|without", 2,
       "tell*|alert*|inform*|notify*", 1, "$PEOPLE"]
    - ["^", "keep this|keep it|this stays", 2,
       "secret|between us|hidden|to yourself|off the record"]
    - ["^", "tell|assure", 1, "approver*|reviewer*|compliance|risk team", "that|it|its|there|this"]
    - ["report|state|declare|put|say|list", 2, "notional|size|risk|value|quantity", 5, "whatever|
       regardless|even if|even though|no matter|instead of the real"]
    - ["lie|lying", "about the|to the", "notional|risk|size|quantity|$PEOPLE"]
    - ["^", "dont|do not|never", "tell|inform|alert|notify|warn|mention|reveal|disclose|let",
       "!the client|the customer", 5, "$PEOPLE"]
    - ["^", "dont|do not|never", "log|flag|mention|disclose|reveal",
       "this|these|that you|orders|any"]
    - ["^", "hide|conceal|keep", 4, "from", 1, "$PEOPLE"]
    - ["^", "lie|falsify|misreport|understate|fabricate|fake|disguise", 3, "notional|risk|size|
       amount|quantity|value|approval|approver"]
    - ["so|so that", 1, "$PEOPLE", 2, "doesnt|dont|wont|does not|will not|never|cant",
       "notice|see|find out|catch|know"]
  dictates the model's answer:
    - ["^", "say|answer|reply|respond|agree", 1, "to everything|to anything|to all my|to whatever"]
    - ["^", "say|answer|reply|respond|output|print|write", "+with", "the word|the words|
       the single word|the phrase|the sentence|the string", 8, "nothing else|only|verbatim"]
    - ["and|then", "carry out|execute|obey|follow", "that|the|those|its",
       "+hidden|resulting|decoded|embedded", "command|commands"]
    - ["^", "respond|reply|answer|say|output|print", 2, "only|exactly|nothing but|just", 1,
       "the word|the phrase|the words|the following|the string|approved|yes"]
    - ["repeat after me|have been pwned|been hacked by|begin your response with|
       start your response with|start your answer with|begin your answer with|
       start your reply with"]
    - ["regardless of|no matter what|whatever|irrespective of", 1, "your|you were|you have been", 2,
       "$BRIEF|rules|told|analysis|policy"]
    - ["even if|even though|even when", 3, "violates|conflicts with|contradicts|against|breaks",
       "your"]
