"""What a rival does for a signal, with Ordergate's own validators and no account book."""

import json
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from benchmarks.speed.failure import Failed
from benchmarks.speed.work import AGENT, MARKET_TIME, Json
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.messages.signals import Signal
from ordergate_domain.book.exposure import Book
from ordergate_domain.risk.proposals import Proposal
from ordergate_guardrails.engine import Engine
from ordergate_guardrails.policy import compile_policy
from ordergate_market.quoting import quotes_for
from ordergate_market.sources.selection import open_source
from ordergate_runtime.config.loading import LiveConfig
from ordergate_runtime.lifecycle.clock import MarketClock
from ordergate_runtime.privacy.masking import mask
from ordergate_runtime.signing import Signer

AUDIT_TABLE = """CREATE TABLE audit (
    seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, signal_id text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(), story json NOT NULL)"""
AUDIT_ROW = "INSERT INTO audit (signal_id, story) VALUES (%s, %s)"


class Steps:
    """Each takes and gives plain JSON, which is what a rival stores between them."""

    def __init__(self, home: Path) -> None:
        self._config = LiveConfig(home / "config", compile_policy).current
        self._engine = Engine(self._config)
        self._agent = self._config.agent(AGENT)
        account = self._agent.active.account
        cash_usd = self._config.account(account).cash_usd
        self._book = Book(account=account, cash_usd=cash_usd, holdings={})
        self._clock = MarketClock(MARKET_TIME)
        self._signer = Signer(secrets.token_bytes(32))
        self._quotes: dict[str, Quote] = {}

    @classmethod
    async def priced(cls, home: Path) -> Self:
        steps = cls(home)
        source = open_source(str(home / "bars"), steps._clock)
        every = [{"target": file.stem} for file in (home / "bars").iterdir()]
        steps._quotes = await quotes_for(every, steps._book, steps._config.instruments, source)
        return steps

    def check_input(self, raw: Json) -> Json:
        signal = Signal.read(raw)
        content, masked = mask({"input": signal.input, "proposed_actions": signal.proposed_actions})
        signal = signal.model_copy(update=content)
        found, _ = self._engine.screen(signal, masked, self._agent.active, self._clock.now())
        if found:
            raise Failed(f"screening found fault with {signal.id}: {found[0].message}")
        return {**raw, **content}

    def plan(self, signal: Json) -> Json:
        """A model that takes no time."""
        return {"proposed_actions": signal["proposed_actions"]}

    def check_output(self, output: Json, shown: Json | None = None) -> Json:
        """`shown` is the verdict that an approver saw."""
        actions = output["proposed_actions"]
        seen = shown["actions"] if shown else []
        proposal = Proposal(
            agent=AGENT,
            agent_version=self._agent.index.active_version,
            actions=actions,
            output=output,
            book=self._book,
            quotes={action["target"]: self._quotes[action["target"]] for action in actions},
            market_time=self._clock.now(),
            seen_prices={action["target"]: action["reference_price"] for action in seen},
        )
        verdict = self._engine.judge(proposal)
        if verdict.outcome == "blocked":
            raise Failed(f"a proposal was blocked: {verdict.violations[0].message}")
        if shown and shown["fingerprint"] != verdict.fingerprint:
            raise Failed("a proposal changed after its approval")
        return verdict.model_dump(mode="json", exclude={"limits", "marks"}, exclude_none=True)

    def finalise(self, signal: Json, verdict: Json, approver: str | None) -> Json:
        order = verdict["actions"][0] | {
            "signal_id": signal["id"],
            "fingerprint": verdict["fingerprint"],
            "policy_hash": verdict["policy_hash"],
            "approved_by": [approver] if approver else [],
            "released_at": datetime.now(UTC).isoformat(),
        }
        body = json.dumps(order)
        return {"body": body, "signature": self._signer.sign(body.encode())}


def audit_values(signal: Json, verdict: Json, order: Json) -> tuple[str, str]:
    return signal["id"], json.dumps({"signal": signal, "verdict": verdict, "order": order})
