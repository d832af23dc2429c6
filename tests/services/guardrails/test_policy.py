import pytest

from ordergate_contracts.errors import BadInput
from ordergate_guardrails.policy import VALIDATORS, compile_policy
from tests.support.guardrails import Guardrails, action, codes, policy, shipped, validator
from tests.support.paths import CHECKOUT


@pytest.mark.parametrize(
    ("entry", "path", "said"),
    [
        (validator("postion_size_limit"), ("type",), "did you mean 'position_size_limit'?"),
        (validator("detect_pii"), ("type",), "belongs under input_validators"),
        (validator("position_size_limit"), ("config",), "needs max_notional_usd"),
        (
            validator("position_size_limit", max_notional=5),
            ("config", "max_notional"),
            "did you mean 'max_notional_usd'?",
        ),
        (validator("position_size_limit", max_quantity="1M"), ("config", "max_quantity"), "number"),
        (validator("price_collar"), ("config",), "needs max_deviation_pct or max_drift_pct"),
        (validator("prompt_injection", level=1), ("config", "level"), "unknown key"),
        (validator("pii_leakage", entities=["NAME"]), ("config", "entities", 0), "'EMAIL'"),
        (validator("forbidden_topics", topics=[" "]), ("config", "topics", 0), "a word"),
        (validator("forbidden_instruments"), ("config",), "needs instruments or allow_only"),
        (
            validator("forbidden_instruments", instruments=["GME", "? ?"]),
            ("config", "instruments", 1),
            "not a symbol",
        ),
        (validator("market_hours_check", exchange="XLOM"), ("config", "exchange"), "XLOM"),
        (validator("market_hours_check", timezone="Asia/Dubai"), ("config", "timezone"), "add"),
        (
            validator("market_hours_check", extra_closures=["9 Jan"]),
            ("config", "extra_closures", 0),
            "such as 2025-01-09",
        ),
        (
            validator("schema_match", schema={"type": "text"}),
            ("config", "schema", "type"),
            "not a valid JSON Schema",
        ),
        (
            validator("schema_match", schema={"items": {"$ref": "elsewhere.json"}}),
            ("config", "schema"),
            "none is fetched",
        ),
    ],
)
def test_a_validator_that_cannot_be_built_is_refused_with_its_path(entry, path, said):
    with pytest.raises(BadInput) as refusal:
        compile_policy(policy(validator("stop_loss_check"), entry))
    assert refusal.value.path == ("output_validators", 1, *path)
    assert said in refusal.value.cause


def test_an_output_validator_is_refused_on_input():
    with pytest.raises(BadInput, match="belongs under output_validators"):
        compile_policy(policy(inputs=[validator("stop_loss_check")]))


def test_the_default_policy_uses_every_validator():
    [default] = shipped("default")
    used = {entry.type for entry in (*default.input_validators, *default.output_validators)}
    assert used == set(VALIDATORS)


def test_the_manual_names_every_validator_and_config_key():
    manual = (CHECKOUT / "docs/reference/policies.md").read_text()
    keys = {f.alias or key for kind in VALIDATORS.values() for key, f in kind.model_fields.items()}
    assert [name for name in (*VALIDATORS, *keys) if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    ("target", "largest", "step"),
    [("AAPL", 7582, 1), ("USD/JPY", 5_000_000, 1), ("BTC/USD", "11.36363636", "0.000001")],
)
def test_each_asset_class_has_its_own_shipped_cap(target, largest, step):
    guardrails = Guardrails(*shipped())
    at_cap = guardrails.judge(action(target=target, quantity=largest, notional_usd=1))
    over = guardrails.judge(
        action(target=target, quantity=float(largest) + float(step), notional_usd=1)
    )
    assert (codes(at_cap), codes(over)) == ([], ["max_notional"])


def test_on_a_saturday_shares_warn_fx_blocks_and_crypto_trades():
    verdict = Guardrails(*shipped()).judge(
        action(id="share", notional_usd=1319),
        action(target="EUR/USD", id="fx", notional_usd=10.4),
        action(target="BTC/USD", quantity=1, id="coin", notional_usd=22_000),
        time="2022-06-18T15:00:00Z",
    )
    assert [(v.action_id, v.code, v.severity) for v in verdict.violations] == [
        ("share", "market_closed", "warning"),
        ("fx", "market_closed", "block"),
    ]
