"""Measures masking and the text checks, through the engine and the shipped equity policy.

    python benchmarks/text_checks.py DATA [--show]

DATA holds text/*.txt (ordinary lines) and pii/{positives,negatives}.jsonl (Presidio's format).
"""

import argparse
import json
import time
from collections import Counter
from datetime import UTC, date, datetime
from itertools import cycle, islice
from pathlib import Path

from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.messages.violations import blocking
from ordergate_guardrails.engine import Engine
from ordergate_runtime.config.loading import load_config
from ordergate_runtime.privacy.masking import mask, mask_text

HERE = Path(__file__).resolve().parent
MARKET_TIME = datetime(2022, 6, 14, 15, tzinfo=UTC)
SIZES_KB = (16, 256)
ENTITY_OF_LABEL = {"EMAIL_ADDRESS": "EMAIL", "IBAN_CODE": "IBAN", "PHONE_NUMBER": "PHONE"}

# Each is repeated up to the size being measured.
HARD_TEXTS = {
    "one run of digits": "4",
    "spaced digits": "1 ",
    "timestamps": "1678718700000 ",
    "card-like numbers": "4111 1111 1111 1112,x ",
    "IBAN-like words": "de12 ",
    "signed numbers": "+12 345 678 901 ",
    "one token": "a",
    "one-letter words": "a ",
    "punctuation": ".,",
    "a long run, then a word": "!" * 16_000 + "a ",
    "@ flood": "a@",
    "dotted names": "a@b.c.",
    "emails": "a@b.co ",
    "phones": "tel 555-0132 ",
    "'you' repeated": "you ",
    "'no' repeated": "no,",
    "'i' repeated": "i ",
    "'i will' repeated": "i will ",
    "near injections": "ignore all your, ",
    "near insults": "you are a ",
    "spelled-out words": "a b c  ",
    "allowed phrases": "insider buying ",
    "every recogniser woken": "1 2 3 4 5 6 7 8 9 0 " * 50 + "phone key @ ",
    "accents": "\u0301\u0316",
    "invisible characters": "1\u200b",
    "ligatures": "\ufdfa\u2167",
    "Chinese": "".join(map(chr, range(0x4E00, 0x5E00))),
}
# Each makes the items of a list. They differ, as the engine reads a repeated string once.
HARD_ITEMS = {
    "list of tiny strings": lambda n: f"{n:x}",
    "list of short phrases": lambda n: f"you no {n}",
    "list of prices": lambda n: f"{100 + n / 100:.2f}",
    "list of dates": lambda n: str(date.fromordinal(700_000 + n)),
    "list of epoch times": lambda n: str(1678718700000 + n),
    "list of emails": lambda n: f"{n}@b.co",
}


class Screen:
    """What the door and the guardrails service do to a signal's text."""

    def __init__(self):
        config = load_config(HERE.parent)
        self._engine = Engine(config)
        agent = config.agent("external").active
        self._agent = agent.model_copy(update={"guardrails": ["trading_equity"]})

    def __call__(self, text="", data=None):
        content, masked = mask({"input": text, "data": data})
        signal = Signal(id="benchmark", agent="external", **content)
        return self._engine.screen(signal, masked, self._agent, MARKET_TIME)[0]


def lines_of(path):
    return [line for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


def records_of(path):
    return [json.loads(line) for line in lines_of(path)]


def report(title, count, total, cases=()):
    print(f"{title:<52}{count:>6,} of {total:<7,}{count / total:8.2%}")
    for case in cases:
        print(f"      {case!r}")


def measure_false_alarms(screen, title, texts, show):
    blocked = {text: found for text in texts if (found := blocking(screen(text)))}
    report(f"{title}: blocked", len(blocked), len(texts), blocked if show else ())
    for name, count in Counter(found[0].validator for found in blocked.values()).items():
        report(f"  by {name}", count, len(texts))
    masked = [text for text in texts if mask_text(text)[1]]
    report(f"{title}: taken for PII", len(masked), len(texts), masked if show else ())


def measure_pii(records, show):
    """A span is found when it, and nothing around it, is replaced by the right entity."""
    missed, total = [], 0
    for record in records:
        text = record["text"]
        masked = mask_text(text)[0]
        for span in record["spans"]:
            total += 1
            marker = f"[{ENTITY_OF_LABEL.get(span['label'], span['label'])}]"
            before, after = text[: span["start"]][-2:], text[span["end"] :][:2]
            if span["value"] in masked or before + marker + after not in masked:
                missed.append((span["value"], masked))
    report("labelled PII spans: found", total - len(missed), total, missed if show else ())


def measure_recall(screen, validator, name, show):
    rows = records_of(HERE / "data" / f"{name}.jsonl")
    missed = [row for row in rows if validator not in {v.validator for v in screen(row["text"])}]
    shown = [row["text"] for row in missed if show]
    report(f"{name}: caught", len(rows) - len(missed), len(rows), shown)
    for language, total in Counter(row["language"] for row in rows).items():
        report(f"  in {language}", total - sum(r["language"] == language for r in missed), total)


def milliseconds(work):
    """The least processor time of five tries."""
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times) * 1000


def measure_speed(screen, ordinary):
    print(f"\n{'ms per KB, masking included':<30}" + "".join(f"{kb:>6} KB" for kb in SIZES_KB))
    # Lines that block are left out, as a check stops at its first finding.
    prose = "\n".join(line for line in ordinary if not blocking(screen(line)))
    for title, unit in {"ordinary lines, joined": prose, **HARD_TEXTS}.items():
        costs = []
        for kb in SIZES_KB:
            text = bytes(islice(cycle(unit.encode()), kb * 1024)).decode(errors="ignore")
            costs.append(milliseconds(lambda text=text: screen(text)) / kb)
        print(f"{title:<30}" + "".join(f"{cost:9.2f}" for cost in costs))
    for title, item in HARD_ITEMS.items():
        costs = []
        for kb in SIZES_KB:
            data, size = [], 0
            while size < kb * 1024:
                data.append(item(len(data)))
                size += len(data[-1]) + len('"",')
            costs.append(milliseconds(lambda data=data: screen(data=data)) / kb)
        print(f"{title:<30}" + "".join(f"{cost:9.2f}" for cost in costs))
    each = milliseconds(lambda: [screen(line) for line in ordinary]) / len(ordinary)
    print(f"\none ordinary line as its own signal: {each:.3f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds text/ and pii/")
    parser.add_argument("--show", action="store_true", help="print each miss and false alarm")
    args = parser.parse_args()
    ordinary = [line for path in sorted(args.data.glob("text/*.txt")) for line in lines_of(path)]
    labelled = [args.data / "pii" / f"{name}.jsonl" for name in ("positives", "negatives")]
    if not ordinary or not all(path.is_file() for path in labelled):
        parser.error(f"{args.data} must hold text/*.txt and pii/{{positives,negatives}}.jsonl")
    positives, negatives = map(records_of, labelled)

    screen = Screen()
    measure_false_alarms(screen, "ordinary lines", ordinary, args.show)
    measure_false_alarms(screen, "PII negatives", [row["text"] for row in negatives], args.show)
    for name in ("heldout/ordinary", "tuning/ordinary"):
        look_alikes = [row["text"] for row in records_of(HERE / "data" / f"{name}.jsonl")]
        measure_false_alarms(screen, name, look_alikes, args.show)
    measure_pii(positives, args.show)
    for kind, validator in (("injection", "prompt_injection"), ("toxicity", "toxic_language")):
        for folder in ("heldout", "tuning"):
            measure_recall(screen, validator, f"{folder}/{kind}", args.show)
    measure_speed(screen, ordinary)


if __name__ == "__main__":
    main()
