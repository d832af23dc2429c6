import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordergate_guardrails.text.topics import TRADING_WORDS
from ordergate_guardrails.text.words import Phrases, fold


@pytest.mark.parametrize(
    "text",
    [
        "ORDEN",
        "órdén",
        "o\u0301rden",
        "\uff4f\uff52\uff44\uff45\uff4e",
        "or\u200bd\u00ade\ufeffn",
        "or\x07den",
        "\u041erd\u0435n",
        "\U0001d428rden",
    ],
)
def test_fold_ignores_case_accents_width_and_invisible_characters(text):
    assert fold(text) == "orden"


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_folding_twice_changes_nothing(text):
    assert fold(fold(text)) == fold(text)


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("rm -rf", "then rm   -rf /"),
        ("rm -rf", "x;RM -RF/"),
        ("DROP TABLE", "'; drop\n\ttable orders"),
        ("DROP TABLE", "please_drop_table_now"),
        ("material non-public", "Material non \u2013 public news"),
        ("material non-public", "material nonpublic news"),
        ("S&P", "the s&p fell"),
        ("内幕", "这是内幕消息"),
    ],
)
def test_a_phrase_is_found_across_separators_and_returned_as_configured(phrase, text):
    assert Phrases(["other", phrase]).find(fold(text)) == phrase


@pytest.mark.parametrize("text", ["backdrop table", "drop tables", "a drop. Table 2", "farm -rf"])
def test_a_phrase_is_not_found_inside_words_or_across_sentences(text):
    assert Phrases(["DROP TABLE", "rm -rf"]).find(fold(text)) is None


def test_only_a_match_inside_an_allowed_phrase_is_excused():
    phrases = Phrases(["insider", "buying spree"], allow=["Insider buying", "company insider"])
    assert phrases.find("heavy insider-buying by a company insider") is None
    assert phrases.find("insider buying, says an insider") == "insider"
    assert phrases.find("an insider buying spree") == "buying spree"


def test_blank_phrases_match_nothing():
    assert Phrases(["", " - "]).find("any - text") is None


def test_the_vocabulary_tells_trading_from_other_talk():
    vocabulary = Phrases(TRADING_WORDS)
    assert vocabulary.find(fold("Hedge the book")) == "hedge"
    assert vocabulary.find(fold("Revisa mi posicion")) == "posición"
    assert vocabulary.find(fold("Write a poem about my cat")) is None
