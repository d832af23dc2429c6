import pytest

from ordergate_guardrails.text.rules import COMMAND, HARMLESS, Cluster, Near, Rules

RULES = Rules(
    wordings=[{"an order": [(COMMAND, "paint", 1, "red")]}],
    cues=[
        {
            HARMLESS: [("hot dog",)],
            "pet": [("dog|kitte*",)],
            "food": [("bone|dog biscuit",)],
            "sun": [("sun",)],
            "sea": [("sea",)],
        }
    ],
    pairs=[Near("a meal", "pet", "food", 2)],
    cluster=Cluster("a holiday", "pet|sun|sea", at_least=3, words=4),
)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("now paint it red", "an order: 'paint it red'"),
        ("they paint it red", None),
        ("a dog with a bone", "a meal: 'dog with a bone'"),
        ("a bone for kittens", "a meal: 'bone for kittens'"),
        ("a dog with a big bone", None),
        ("sun, sea and a dog", "a holiday: 'sun sea and a dog'"),
        ("sun, sea and sun", None),
        ("sun, sea and a very long way off a dog", None),
    ],
)
def test_a_wording_counts_alone_and_cues_only_close_together(text, found):
    assert RULES.find(text) == found


def test_the_same_words_are_not_both_cues_of_a_pair():
    assert RULES.find("a dog biscuit") is None


def test_a_harmless_phrase_hides_only_its_own_words():
    assert RULES.find("a hot dog bone") is None
    assert RULES.find("a hot dog kitten bone") == "a meal: 'kitten bone'"


def test_a_stem_too_short_to_be_looked_up_is_refused():
    rules = Rules([{"short": [("do*",)]}], [], [], Cluster("", "", at_least=3, words=4))
    with pytest.raises(ValueError, match="too short"):
        rules.find("dog")
