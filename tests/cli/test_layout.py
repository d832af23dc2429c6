import io

from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from ordergate.views.run_view import approval_summary
from ordergate.views.status_view import health, uncertain_orders
from ordergate.views.terminal import table

WORDS = st.text("abc$,.0123456789_値", min_size=1, max_size=26)
CELLS = st.lists(WORDS, max_size=6).map(" ".join)


def shown(renderable, width=80):
    console = Console(file=io.StringIO(), width=width)
    console.print(renderable, crop=False)
    return console.file.getvalue()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(CELLS, min_size=5, max_size=5), max_size=3), st.integers(20, 140))
def test_a_table_keeps_every_word_whole_at_any_width(rows, width):
    printed = shown(table("V", ">W", "X", ">Y", "Z", rows=rows), width)

    kept = [word for word in printed.split() if word.strip("VWXYZ─")]
    assert sorted(kept) == sorted(word for row in rows for cell in row for word in cell.split())
    assert not [line for line in printed.splitlines() if line.endswith(" ")]


def test_an_agents_notes_and_keys_read_as_words():
    said = {"notes": ["One.", "Two\nlines."], "suggested_stops": [{"price": "1234.5"}]}
    approval = {
        **dict.fromkeys(("id", "agent", "sender", "fingerprint", "status", "decided_by"), "x"),
        **dict.fromkeys(("votes", "amendments", "actions", "violations"), ()),
        **{"notional_usd": "1", "reasons": ["it is large"], "agent_output": said},
    }

    printed = shown(approval_summary(approval))

    assert "it is large\nAgent's notes   • One.\n                • Two lines.\n" in printed
    assert "Suggested stops" in printed


def test_status_warns_when_processes_disagree():
    replica = {"heard_halt": False, "services": ["orchestrator"]}
    now = {
        "replicas": [
            replica | {"market_data": "simulated", "llm_provider": "rules"},
            replica | {"market_data": "bus", "llm_provider": None},
        ],
        **{"halts": [], "missing_services": [], "config_errors": []},
        **{"pending_hitl_count": 0, "market_time": "2022-06-14T15:00:00Z"},
    }

    assert shown(health(now)).count("the processes disagree") == 2
    assert "disagree" not in shown(health(now | {"replicas": now["replicas"][:1] * 2}))


def test_uncertain_orders_are_named_with_their_runs():
    order = {"order_id": "A" * 20, "side": "buy", "symbol": "SPY", "quantity": "1200"}

    printed = shown(uncertain_orders([order | {"run_id": "run_1"}], 7))

    assert "the newest 1 of 7" in printed
    assert printed.split()[-5:] == ["A" * 20, "buy", "SPY", "1,200", "run_1"]
