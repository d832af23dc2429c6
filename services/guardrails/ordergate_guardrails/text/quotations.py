"""The parts of a chat message that are somebody else's words, going by how it is laid out."""

import re

_LONGEST_TYPED_CHARS = 500
_SOURCES = (
    r"article|story|news|headlines?|e-?mail|memo|note|report|filing|release|document|file|page|post"
    r"|tweet|transcript|excerpt|text|message|says?|said|wrote|writes|reads?|sent|received|found"
    r"|pasted?|fwd|summar\w++|translate|analy[sz]e|review|explain|mean|think|thoughts"
    r"|art[ií]culo|noticias?|titular|correo|nota|informe|documento|texto|mensaje|dice|escribió"
    r"|resum\w++|traduce|analiza|explica|opinas"
)
# From where one starts, all the rest counts: a document could otherwise close its own quotation.
_START = re.compile(
    rf"```|~~~|\"\"\"|^-{{3}}|<\w[^<>\n]{{0,80}}+>|\b(?:{_SOURCES})\b[^:\n.]{{0,60}}+(?:\.?\n|:(?!\d))",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED_LINE = re.compile(r"^[ \t]*+>(.*)", re.MULTILINE)
_QUOTATION_MARK = re.compile(
    r"[\"\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d]|(?<!\w)['\u2018]|['\u2019](?!\w)"
)
_FIRST_SENTENCE = re.compile(r".{0,200}?(?:[.?!:]\s|\n)")


def quotations(message: str) -> list[str]:
    """What is marked as a quotation or brought in as a document, and the body of a long message."""
    found = ["\n".join(_QUOTED_LINE.findall(message))]
    rest = _QUOTED_LINE.sub("", message)
    if len(marks := list(_QUOTATION_MARK.finditer(rest))) > 1:
        found.append(rest[marks[0].end() : marks[-1].start()])
    # A document that is marked line by line ends with its marks.
    if (start := _START.search(message)) and not message[start.end() :].lstrip().startswith(">"):
        found.append(message[start.end() if start[0][0].isalpha() else start.start() :])
    if len(rest) > _LONGEST_TYPED_CHARS:
        found.append(rest[opening.end() if (opening := _FIRST_SENTENCE.match(rest)) else 0 :])
    return [each for each in found if each.strip()]
