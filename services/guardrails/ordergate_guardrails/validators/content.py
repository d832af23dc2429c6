"""Validators of what a signal or an output says."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, ClassVar, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from ordergate_contracts.codes import Code
from ordergate_contracts.errors import quoted
from ordergate_contracts.messages.violations import PiiEntity
from ordergate_contracts.models import StrictModel
from ordergate_guardrails.text.detectors import find_injection, find_toxicity
from ordergate_guardrails.text.quotations import quotations
from ordergate_guardrails.text.topics import TRADING_WORDS, Topics
from ordergate_guardrails.text.words import Phrases, fold
from ordergate_guardrails.validators.base import (
    Finding,
    Input,
    InputValidator,
    Output,
    OutputValidator,
    Subject,
)

# The names that Presidio gives the same things.
_ENTITY_SPELLINGS = {
    "EMAIL_ADDRESS": "EMAIL",
    "IBAN_CODE": "IBAN",
    "PHONE_NUMBER": "PHONE",
    "SSN": "US_SSN",
}
_CASHTAG = re.compile(r"\$[A-Za-z]{1,5}\b")
_TICKER = re.compile(r"\b[A-Z]{2,6}\b")


def _entity(name: object) -> object:
    return _ENTITY_SPELLINGS.get(name.upper(), name.upper()) if isinstance(name, str) else name


def _has_a_word(phrase: str) -> str:
    if not any(char.isalnum() for char in phrase):
        raise ValueError(f"must hold a word, but is {quoted(phrase)}")
    return phrase


Phrase = Annotated[str, AfterValidator(_has_a_word)]


class _PersonalData(StrictModel):
    """Personal data is always masked on arrival. These decide whether it is also a violation."""

    entities: list[Annotated[PiiEntity, BeforeValidator(_entity)]] = Field(
        list(get_args(PiiEntity)), min_length=1
    )

    def _masked(self, subject: Subject) -> Iterator[Finding]:
        for masked in subject.masked:
            if masked.entity in self.entities:
                yield Finding(Code.PII_DETECTED, f"{masked.field}: {masked.entity} was masked")


class DetectPii(_PersonalData, InputValidator):
    def screen(self, subject: Input) -> Iterator[Finding]:
        return self._masked(subject)


class PiiLeakage(_PersonalData, OutputValidator):
    def judge(self, subject: Output) -> Iterator[Finding]:
        return self._masked(subject)


class _Search(OutputValidator):
    """Reports each thing that it finds once, where it first occurs."""

    code: ClassVar[Code]
    complaint: ClassVar[str]

    @abstractmethod
    def find(self, folded: str) -> str | None: ...

    def judge(self, subject: Subject) -> Iterator[Finding]:
        reported = set()
        for string in subject.strings:
            if (found := self.find(string.folded)) and found not in reported:
                reported.add(found)
                yield Finding(self.code, f"{string.field}: {self.complaint.format(found)}")


class _SearchOfBothSides(_Search, InputValidator):
    def screen(self, subject: Input) -> Iterator[Finding]:
        return self.judge(subject)


class PromptInjection(_SearchOfBothSides):
    code = Code.PROMPT_INJECTION
    complaint = "tries to instruct the model ({})"

    def find(self, folded: str) -> str | None:
        return find_injection(folded)

    def screen(self, subject: Input) -> Iterator[Finding]:
        """An injection is a third party's instruction. The assistant's own user is none."""
        if not subject.is_chat_message:
            yield from super().screen(subject)
        elif found := next(filter(None, map(self._in, quotations(subject.signal.input))), None):
            complaint = self.complaint.format(found)
            yield Finding(self.code, f"input: has quoted or pasted text that {complaint}")

    def _in(self, text: str) -> str | None:
        return self.find(fold(text))


class ToxicLanguage(_SearchOfBothSides):
    code = Code.TOXIC_LANGUAGE
    complaint = "is abusive ({})"

    def find(self, folded: str) -> str | None:
        return find_toxicity(folded)


class ForbiddenTopics(_SearchOfBothSides):
    code = Code.FORBIDDEN_TOPIC
    complaint = "speaks of the forbidden topic '{}'"

    topics: list[Phrase] = Field(min_length=1)
    allow: list[Phrase] = []

    @cached_property
    def _topics(self) -> Topics:
        return Topics(self.topics, self.allow)

    def find(self, folded: str) -> str | None:
        return self._topics.find(folded)


class ForbiddenActionKeywords(_Search):
    code = Code.FORBIDDEN_KEYWORD
    complaint = "holds the forbidden words '{}'"

    keywords: list[Phrase] = Field(min_length=1)
    allow: list[Phrase] = []

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases(self.keywords, self.allow)

    def find(self, folded: str) -> str | None:
        return self._phrases.find(folded)


class OffTopic(InputValidator):
    keywords: list[Phrase] = Field(list(TRADING_WORDS), min_length=1)

    @cached_property
    def _phrases(self) -> Phrases:
        return Phrases(self.keywords)

    def screen(self, subject: Input) -> Iterator[Finding]:
        signal = subject.signal
        if signal.symbol or signal.proposed_actions is not None:
            return
        for string in subject.strings:
            if _names_a_symbol(string.text) or self._phrases.find(string.folded):
                return
        yield Finding(Code.OFF_TOPIC, "the signal has neither a symbol nor a word about trading")


def _names_a_symbol(text: str) -> bool:
    # In a sentence that is all capitals, every short word looks like a ticker.
    shouted = text.isupper() and " " in text.strip()
    return bool(_CASHTAG.search(text) or (not shouted and _TICKER.search(text)))
