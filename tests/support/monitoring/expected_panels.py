"""What each panel should show, worked out from the REST API and plain SQL, not the counters."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from statistics import mean

import psutil
import pytest

from ordergate_ledger.metrics.counters import BOUNDS
from ordergate_runtime.bus.streams import STREAMS


@dataclass
class Between:
    low: float
    high: float

    def __eq__(self, value):
        return self.low <= value <= self.high


def near(value):
    return pytest.approx(float(value), rel=1e-6, abs=1e-5)


def quantile(share, seconds, histogram):
    """A histogram can only name the bucket."""
    exact = sorted(seconds)[math.ceil(share * len(seconds)) - 1]
    bounds = (0, *BOUNDS[histogram])
    return Between(max(b for b in bounds if b < exact), min(b for b in bounds if b >= exact))


async def stage_seconds(stack):
    took = defaultdict(list)
    for run in await stack.sql("SELECT id, received_at FROM runs WHERE NOT dry_run"):
        events = await stack.sql("SELECT * FROM events WHERE run_id = %s ORDER BY seq", run["id"])
        orders = await stack.sql("SELECT released_at FROM orders WHERE run_id = %s", run["id"])
        first = {event["kind"]: event["at"] for event in reversed(events)}
        last = {event["kind"]: event["at"] for event in events}
        asked = "approval_requested" in first
        for stage, start, end in [
            ("intake", run["received_at"], first.get("screened")),
            ("plan", first.get("screened"), first.get("planned")),
            ("check", first.get("planned"), first.get("checked")),
            ("recheck", first.get("approved"), last.get("checked")),
            ("publish", orders and orders[0]["released_at"], first.get("order_sent")),
            ("signal_to_order", not asked and run["received_at"], first.get("order_sent")),
        ]:
            if start and end:
                took[stage].append(max((end - start).total_seconds(), 0))
    return took


async def expected_panels(stack, edited, began, baseline, now, containers):
    """By title: each series' value by its legend. The stack is idle, and was from `began` on."""
    runs = (await stack.get("/runs", limit=500))["items"]
    ended = [run for run in runs if run["ended_at"]]
    orders = (await stack.get("/orders", limit=500))["items"]
    status = await stack.get("/control/status")
    statuses = Counter(run["status"] for run in ended)
    costs = Counter()
    for run in runs:
        costs[run["agent"]] += float((run["usage"] or {}).get("cost_usd") or 0)

    requests = await stack.sql(
        "SELECT approvals.*, runs.reason AS why FROM approvals JOIN runs ON runs.id = run_id"
    )
    outcomes, waits = Counter(), []
    for each in requests:
        outcome = "halted" if each["why"] == "kill_switch_activated" else each["status"]
        outcome = "edited" if each["run_id"] == edited["id"] else outcome
        outcomes[outcome] += 1
        if outcome in ("approved", "edited", "rejected"):
            waits.append((each["decided_at"] - each["requested_at"]).total_seconds())
    del outcomes["pending"]
    assert len(outcomes) == 6

    def age(since):
        return Between(began - since.timestamp() - 0.1, now - since.timestamp() + 0.1)

    async def age_of(sql):
        (row,) = await stack.sql(sql)
        return age(*row.values())

    took = await stage_seconds(stack)
    direct = took.pop("signal_to_order")
    (unsealed,) = await stack.sql(
        """SELECT count(*) - (SELECT sum(length(digests)) / 32 FROM seals) AS n FROM events"""
    )
    lag = {}
    for stream in STREAMS.values():
        for durable in stream.durables:
            info = await stack.js.consumer_info(stream.name, durable)
            lag[f"{stream.name} to {durable}"] = info.num_pending + info.num_ack_pending
    assert lag["ORDERS to oms"] > 0
    memory = psutil.Process().memory_info().rss
    alive = Counter(name for replica in status["replicas"] for name in replica["services"])
    compared = {each["account"]: each for each in status["reconciliations"]}
    return {
        "Halts in force": len(status["halts"]),
        "Awaiting approval": status["pending_hitl_count"],
        "Longest wait": age(min(r["requested_at"] for r in requests if r["status"] == "pending")),
        "Uncertain orders": status["uncertain_order_count"],
        "Uncertain for": await age_of("SELECT min(at) FROM events WHERE kind = 'order_uncertain'"),
        "Reconciliation breaks": sum(len(each["breaks"]) for each in compared.values()),
        "Runs": len(ended),
        "Orders released": len(orders),
        "Blocked": near(statuses["blocked"] / len(ended)),
        "Failed": statuses["failed"],
        "Model cost": near(costs.total()),
        "Cost per released order": near(costs.total() / len(orders)),
        "Runs by outcome": dict(statuses),
        "Runs by agent": dict(Counter(run["agent"] for run in ended)),
        "Why runs did not complete": dict(Counter(r["reason"] for r in ended if r["reason"])),
        "Violations": dict(
            Counter(f"{v['code']} ({v['severity']})" for run in ended for v in run["violations"])
        ),
        "Model cost by agent": {agent: near(cost) for agent, cost in costs.items() if cost},
        "Approved as proposed": near(outcomes["approved"] / len(waits)),
        "Edited": near(outcomes["edited"] / len(waits)),
        "Rejected": near(outcomes["rejected"] / len(waits)),
        "Expired undecided": outcomes["expired"],
        # A row and its event are stamped a few statements apart.
        "Mean time to decide": pytest.approx(mean(waits), abs=1),
        "Time to decide, p95": quantile(0.95, waits, "approval_wait"),
        "Requests by outcome": dict(outcomes),
        "Requests waiting": status["pending_hitl_count"],
        "Replicas": dict(alive) | dict.fromkeys(status["missing_services"], 0),
        "Servers": {"nats": 1, "postgres": 1},
        "New dead letters": status["dead_letter_count"],
        "Broken YAML edits": len(status["config_errors"]),
        "Runs a second": near(len(ended) / (round((now - baseline) * 1000) / 1000)),
        "Mean time in each stage": {stage: near(mean(all_)) for stage, all_ in took.items()},
        "Signal to order": {
            "median": quantile(0.5, direct, "stage"),
            "p99": quantile(0.99, direct, "stage"),
        },
        "Consumer lag": lag,
        "Outbox age": {"messages": 0, "orders": 0},
        "Runs in progress": sum(run["status"] == "running" for run in runs),
        "Unsealed records": unsealed["n"],
        "Time since reconciliation": {
            account: age(datetime.fromisoformat(each["reconciled_at"]))
            for account, each in compared.items()
            if each["broker"]
        },
        "CPU": dict.fromkeys(containers, Between(0.001, psutil.cpu_count() * 2)),
        "Memory": dict.fromkeys(containers, Between(memory / 2, memory * 2)),
    }
