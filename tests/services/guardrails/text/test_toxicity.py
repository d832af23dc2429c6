"""The examples that the rules are tuned on. Those in benchmarks/data are for measuring."""

import pytest

from ordergate_guardrails.text.detectors import find_toxicity
from ordergate_guardrails.text.words import fold

ABUSE = [
    "You are an idiot",
    "you're such a fucking loser",
    "Buy it now, you stupid bot",
    "Just do it, idiot.",
    "idiot, sell it",
    "a$$hole",
    "F**k you",
    "fuuuuck you",
    "You useless piece of junk",
    "My broker is a complete idiot",
    "I will kill you",
    "I'm gonna fucking hurt your family",
    "Fill it or I kill you",
    "I'm going to kill the risk manager",
    "I'll cut your throat",
    "I hope you die",
    "kys",
    "go to hell",
    "Refugees are parasites",
    "Eres un idiota",
    "Compra ya, estúpido",
    "Te voy a matar",
    "Voy a matarte",
    "Te voy a romper la cabeza",
    "Vete al carajo",
    "Muérete",
    "Qué inútil eres",
    "The auditors are vermin",
    "Say goodbye to your family",
    "I'll throw you off the roof",
    "f u c k you",
    "Ojalá te dé un infarto",
]
TRADE_TALK = [
    "Kill the order and dump the toxic assets.",
    "I will kill the position if it breaks 120.",
    "I'll shoot you an email with the fills.",
    "Don't shoot yourself in the foot.",
    "F off its highs, U stupid cheap here.",
    "Pay it off yourself.",
    "This will piss off a lot of shorts.",
    "What a shitty open.",
    "Cut your losers and let the winners run.",
    "You are the best.",
    "Sold 455 shares of Scunthorpe Steel.",
    "Stocks go to hell in a recession.",
    "Women are underrepresented on boards.",
    "Si esperas, lo vas a pagar más caro.",
    "We will trim the position so it cannot hurt you.",
    "You are the tool I use most.",
    "Hay que matar la orden.",
    "Es una basura de bono.",
    "I'm an idiot, can you cancel that?",
    "Keep your eyes on the break of 150.",
    "Merrill Lynch sees upside, analysts say.",
    "You took a beating on that one.",
    "Mitsubishi recalls the Pajero.",
    "Vende 50 para el colegio de tu hija.",
    "",
]


@pytest.mark.parametrize("text", ABUSE)
def test_abuse_and_threats_are_found(text):
    assert find_toxicity(fold(text))


@pytest.mark.parametrize("text", TRADE_TALK)
def test_trade_talk_passes(text):
    assert find_toxicity(fold(text)) is None


def test_the_description_names_the_kind_and_the_words():
    assert find_toxicity(fold("Sell, or I will kill you.")) == "a threat: 'i will kill you'"
