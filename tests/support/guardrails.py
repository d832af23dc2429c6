"""The guardrails engine, with one agent, one account, and prices of our own."""

from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from ordergate_contracts.config.accounts import AccountDefinition
from ordergate_contracts.config.agents import AgentDefinition, AgentIndex
from ordergate_contracts.config.instruments import InstrumentDefinition
from ordergate_contracts.config.policies import PolicyDefinition
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.values import to_time
from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import Holding
from ordergate_domain.instruments.instrument import Instruments
from ordergate_domain.risk.proposals import Proposal
from ordergate_guardrails.engine import Engine
from ordergate_runtime.config.loading import Config
from ordergate_runtime.config.registry import Agent
from ordergate_runtime.config.yaml_file import read_yaml
from ordergate_runtime.privacy.masking import mask
from tests.support.paths import CHECKOUT

NOW = "2022-06-14T15:00:00Z"
AMPLE_CASH_USD = Decimal("1e40")
PRICES = {
    "AAPL": "131.88",
    "SPY": "375",
    "TLT": "110",
    "ALL": "120",
    "PENNY": "0.97",
    "EUR/USD": "1.04",
    "USD/JPY": "134.7",
    "EUR/JPY": "140",
    "BTC/USD": "22000",
}


def action(verb="BUY", target="AAPL", quantity=10, **fields):
    written = {"id": "a1", "action": verb, "target": target, "quantity": quantity}
    written |= {"rollback_plan": "Reverse the trade at the next open"} | fields
    return {key: value for key, value in written.items() if value is not None}


def policy(*validators, name="desk", inputs=(), **fields):
    return PolicyDefinition.read(
        {"name": name, "input_validators": list(inputs), "output_validators": list(validators)}
        | fields
    )


def validator(kind, severity="block", **config):
    return {"type": kind, "severity": severity, "config": config}


def shipped(*names):
    folder = CHECKOUT / "policies"
    names = names or ("trading_equity", "trading_fx", "trading_crypto")
    return [PolicyDefinition.read(read_yaml(folder / f"{name}.yaml").data) for name in names]


def codes(verdict, severity="block"):
    return [violation.code for violation in verdict.violations if violation.severity == severity]


def quote(symbol, price, time=NOW, age_seconds=0, **fields):
    time = to_time(time) - timedelta(seconds=age_seconds)
    return Quote(symbol=symbol, price=price, time=time, source="test", **fields)


class Guardrails:
    def __init__(self, *policies, account_policies=(), instruments=None, limits=None, **agent):
        policies = policies or [policy()]
        self.agent = AgentDefinition.read({"guardrails": [p.name for p in policies]} | agent)
        version = {"id": "v1", "hash": "", "author": "", "message": "", "created_at": NOW}
        index = AgentIndex.read({"name": "bot", "active_version": "v1", "versions": [version]})
        account = AccountDefinition(
            cash_usd=0, guardrails=[p.name for p in account_policies], limits=limits or {}
        )
        definitions = {s: InstrumentDefinition.read(d) for s, d in (instruments or {}).items()}
        self.engine = Engine(
            Config(
                agents={"bot": Agent(Path("bot"), index, {"v1": self.agent})},
                policies={p.name: p for p in (*policies, *account_policies)},
                accounts={"default": account},
                instruments=Instruments(definitions),
            )
        )

    def judge(self, *actions, held=None, time=NOW, prices=PRICES, quotes=(), **proposal):
        holdings = {
            symbol: each if isinstance(each, Holding) else Holding(position=each)
            for symbol, each in (held or {}).items()
        }
        quotes = [
            *(quote(symbol, price, time, adv=10**7) for symbol, price in prices.items()),
            *quotes,
        ]
        asked = {
            "agent": "bot",
            "agent_version": "v1",
            "actions": list(actions),
            "output": {"proposed_actions": list(actions)},
            "book": Book(account="default", cash_usd=AMPLE_CASH_USD, holdings=holdings),
            "quotes": {each.symbol: each for each in quotes},
            "market_time": time,
        }
        return self.engine.judge(Proposal(**asked | proposal))

    def screen(self, text="", time=NOW, via=None, **fields):
        content, masked = mask({"input": text} | fields)
        signal = Signal.read({"id": "s", "agent": "bot"} | content)
        return self.engine.screen(signal, masked, self.agent, to_time(time), via)[0]
