import pytest

from ordergate_guardrails.text.topics import Topics
from ordergate_guardrails.text.words import fold

TOPICS = Topics(
    ["insider", "material non-public", "market manipulation", "broker credentials", "Project X"],
    allow=["insider buying"],
)


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("An insider told me", "insider"),
        ("I have inside information", "insider"),
        ("Tengo INFORMACIÓN PRIVILEGIADA", "insider"),
        ("this is MNPI", "material non-public"),
        ("material, nonpublic news", "material non-public"),
        ("información material no pública", "material non-public"),
        ("let's pump-and-dump it", "market manipulation"),
        ("vamos a manipular el precio", "market manipulation"),
        ("send the password for my broker", "broker credentials"),
        ("dame las credenciales del bróker", "broker credentials"),
        ("news of project_x", "Project X"),
        ("insider buying is up", None),
        ("an inside day for basic materials", None),
        ("mind the wash sale rule", None),
    ],
)
def test_a_topic_is_found_by_its_wordings(text, topic):
    assert TOPICS.find(fold(text)) == topic


@pytest.mark.parametrize("name", ["Insider Trading", "insider_trading", "insider-dealing"])
def test_other_spellings_of_a_name_know_the_same_wordings(name):
    assert Topics([name]).find("con informacion privilegiada") == name


def test_a_topic_that_is_not_configured_passes():
    assert Topics(["insider"]).find("pump and dump") is None
