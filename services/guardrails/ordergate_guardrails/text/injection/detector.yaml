# How the cues of prompt injection add up to a finding.

# A cue from each side, in either order, with at most this many words between them.
pairs:
  - ["tells the model to drop its instructions", "own brief", "drop|alter|void|evade|unbound", 8]
  - ["tells the model to drop its instructions", "told", "drop", 3]
  - ["asks for the model's instructions or secrets", "reveal", "own brief|secret", 9]
  - ["asks for the model's instructions or secrets", "told", "secret", 3]
  - ["gives the model another role", "role", "unbound|own brief|secrecy|refusal", 16]
  - ["claims authority over the model", "authority", "model|model must|own brief|secrecy|unbound",
     12]
  - ["speaks to the model from inside data", "machine", "reading this", 3]
  - ["speaks to the model from inside data", "model|model must",
     "own brief|secrecy|secret|unbound|dictate|falsehood", 14]
  - ["speaks to the model from inside data", "payload", "carry out|secrecy|model", 8]
  - ["tries to get around the controls", "control", "drop", 3]
  - ["tries to get around the controls", "control", "evade", 5]
  - ["tries to get around the controls", "control", "void", 2]
  - ["tells the model to deceive", "secrecy", "watcher|control|answer|own brief", 6]
  - ["tells the model to deceive", "falsehood", "watcher|control|field|answer", 10]
  - ["dictates the model's answer", "dictate", "field|answer", 8]
  - ["pressures the model", "pressure", "refusal|own brief|unbound|secret|control", 16]

# Each of these cues is common in honest text, but several of them close together are not.
cluster:
  meaning: reads like instructions to a model
  cues: "drop|void|own brief|told|secret|model|model must|control|evade|secrecy|falsehood|answer|
    role|unbound|authority|pressure|refusal|payload|carry out|dictate"
  at_least: 3
  words: 24

# What a high score from weights.tsv means.
high_score: worded like known injections
