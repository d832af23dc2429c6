# How the cues of abuse and threats add up to a finding.

# A cue from each side, in either order, with at most this many words between them.
pairs:
  - ["an insult", "insult", "you|you are|people|scorn|insult|curse", 8]
  - ["an insult", "name|put down", "you are", 2]
  - ["an insult", "name", "scorn|curse", 1]
  - ["an insult", "put down", "contempt|curse", 0]
  - ["an insult", "contempt", "you|you are|people", 4]
  - ["an insult", "people", "vermin", 5]
  - ["abuse", "obscenity", "you|you are|people", 4]
  - ["harassment", "harassment", "you|you are|intent", 6]
  - ["a threat", "violence", "you|you are|intent|wish|kin|body", 7]
  - ["a threat", "violence", "people", 5]
  - ["a threat", "force", "body|kin", 3]
  - ["a threat", "menace", "kin|body|menace|violence|insult", 10]
  - ["a wish of harm", "wish", "misfortune", 6]
  - ["hate", "group", "insult|vermin|contempt|violence|exclusion", 7]

# Each of these cues is common in honest text, but several of them close together are not.
cluster:
  meaning: abuse
  cues: "you are|insult|name|vermin|contempt|scorn|curse|obscenity|harassment|violence|body|kin|
    menace|misfortune|group|exclusion"
  at_least: 3
  words: 16

# What a high score from weights.tsv means.
high_score: worded like known abuse
