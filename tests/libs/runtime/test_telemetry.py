import json
import logging
import sys
import threading
import time

import pytest
import structlog

from ordergate_contracts.errors import BadInput
from ordergate_runtime.config.settings import Settings
from ordergate_runtime.observability.telemetry import (
    span,
    start_logging,
    start_tracing,
    traceparent,
)
from ordergate_runtime.privacy.redaction import hide_secrets
from tests.support.stand_ins.otlp_receiver import OtlpReceiver

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
IDS = f"{TRACE_ID}-00f067aa0ba902b7"
PARENT = f"00-{IDS}-01"

log = structlog.get_logger()


@pytest.fixture
def receiver():
    with OtlpReceiver() as receiver:
        yield receiver


@pytest.fixture
def tracing(receiver, monkeypatch):
    started = []

    def start(**variables):
        for name, value in (receiver.variables | variables).items():
            monkeypatch.setenv(name, value)
        started.append(start_tracing("ordergate"))
        return started[-1]

    yield start
    receiver.answering.set()
    for each in started:
        each.shutdown()


def step(parent=None):
    with span("hitl.decide", parent, "run_1"):
        return traceparent()


def wait_for(check):
    for _ in range(3000):
        if check():
            return
        time.sleep(0.01)
    raise TimeoutError


@pytest.mark.parametrize("disabled", ["true", "false"])
def test_a_valid_parent_is_continued_and_any_other_begins_a_trace(tracing, disabled):
    tracing(OTEL_SDK_DISABLED=disabled)
    valid = [PARENT, f" {PARENT} ", f"00-{IDS}-00", f"01-{IDS}-01-more"]
    invalid = [None, "", "junk", f"{PARENT}-more", f"ff-{IDS}-01", PARENT.upper(), PARENT[:-1]]
    invalid += [f"00-{'0' * 32}-00f067aa0ba902b7-01", f"00-{TRACE_ID}-{'0' * 16}-01"]

    assert {step(parent)[:35] for parent in valid} == {PARENT[:35]}
    fresh = [step(parent) for parent in invalid]
    assert len({each[3:35] for each in fresh} - {TRACE_ID, "0" * 32}) == len(invalid)
    assert {len(each) for each in fresh} == {len(PARENT)}
    assert traceparent() is None


@pytest.mark.parametrize(
    ("variables", "parent", "count"),
    [
        ({}, PARENT, 1),
        ({}, f"00-{IDS}-00", 0),
        ({"OTEL_TRACES_SAMPLER": "always_on"}, f"00-{IDS}-00", 1),
        ({"OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0"}, PARENT, 0),
        ({"OTEL_SDK_DISABLED": "true"}, PARENT, 0),
        ({"OTEL_TRACES_EXPORTER": "none"}, PARENT, 0),
    ],
)
def test_the_sampler_decides_what_is_exported(tracing, receiver, variables, parent, count):
    started = tracing(**variables)
    assert step(parent)[3:35] == TRACE_ID
    started.shutdown()
    assert len(receiver.spans) == count


def test_the_usual_variables_work_and_may_be_in_a_dotenv(tracing, receiver, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    # So that the variable is taken away again afterwards.
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
    monkeypatch.delenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    dotenv = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={OTEL_EXPORTER_OTLP_ENDPOINT}/v1/traces"
    (tmp_path / ".env").write_text(dotenv.format(**receiver.variables))
    tracing(
        OTEL_EXPORTER_OTLP_ENDPOINT="",
        OTEL_EXPORTER_OTLP_HEADERS="x-scope-orgid=desk",
        OTEL_RESOURCE_ATTRIBUTES="deployment.environment.name=prod",
        OTEL_SERVICE_NAME="gate",
    )
    step()
    wait_for(lambda: receiver.spans)
    assert receiver.requests[0][0]["x-scope-orgid"] == "desk"
    assert receiver.spans[0].service == "gate"
    assert receiver.spans[0].resource["deployment.environment.name"] == "prod"


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "sent as http/protobuf, not .grpc"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "tempo:4318", "ENDPOINT: must be an address"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "0", "max_queue_size"),
    ],
)
def test_a_variable_that_cannot_work_is_refused(tracing, variable, value, cause):
    with pytest.raises(BadInput, match=cause):
        tracing(**{variable: value})


def test_a_collectors_outage_is_one_line_and_its_end_another(tracing, receiver, logged):
    tracing(OTEL_BSP_SCHEDULE_DELAY="10")
    receiver.status = 401
    wait_for(lambda: step() and len(receiver.requests) >= 3)
    receiver.status = 200
    wait_for(lambda: step() and len(logged()) > 1)

    failed, recovered = logged()
    assert ("401" in failed["cause"], recovered["event"]) == (True, "exporting spans again")


def test_a_silent_collector_holds_up_neither_steps_nor_the_exit(tracing, receiver, logged):
    started = tracing(
        OTEL_BSP_MAX_QUEUE_SIZE="8",
        OTEL_BSP_MAX_EXPORT_BATCH_SIZE="4",
        OTEL_EXPORTER_OTLP_TIMEOUT="600",
    )
    receiver.answering.clear()
    wait_for(lambda: step() and receiver.requests)
    for _ in range(100):
        step()
    started.shutdown()

    # The export is still waiting, so the exit did not wait for it.
    assert any(thread.name == "last export" for thread in threading.enumerate())
    assert (receiver.spans, logged()) == ([], [])
    receiver.answering.set()
    wait_for(lambda: all(thread.name != "last export" for thread in threading.enumerate()))
    assert len(receiver.spans) <= 12


def test_a_line_has_the_ids_of_the_run_that_it_is_about(logged):
    try:
        with span("orchestrator.run", PARENT, "run_1"):
            logging.getLogger("a.library").warning("from a library")
            log.info("of another", run_id="run_2")
            log.info("of a third", run_id="run_3", traceparent=f"00-{'3' * 32}-{'3' * 16}-01")
            raise RuntimeError
    except RuntimeError:
        log.exception("further out")
    log.info("of none")

    assert [(line.get("run_id"), line.get("trace_id")) for line in logged()] == [
        ("run_1", TRACE_ID),
        ("run_2", None),
        ("run_3", "3" * 32),
        ("run_1", TRACE_ID),
        (None, None),
    ]


def test_a_value_of_any_type_is_redacted(logged, tracing):
    tracing(OTEL_EXPORTER_OTLP_HEADERS="authorization=Basic%20Y2FuYXJ5")
    hide_secrets(Settings(_env_file=None, broker_secret_key="canary-broker"))
    text = "canary-broker jane@example.com postgres://u:canary@db Basic Y2FuYXJ5"
    try:
        raise ValueError(text)
    except ValueError as error:
        log.exception(text, a=[text], b={text: {text}}, c=error, d=text.encode(), count=3)
    logging.getLogger("a.library").error("failed: %r", {"why": text})

    lines = logged()
    assert [each for each in ("canary", "jane", "Y2FuYXJ5") if each in json.dumps(lines)] == []
    assert lines[0]["a"] == ["*** [EMAIL] postgres://u:***@db ***"]
    assert (lines[0]["count"], len(lines)) == (3, 2)


def test_a_log_that_cannot_be_written_fails_nothing(logged, monkeypatch, tmp_path):
    with (tmp_path / "log").open("w") as file:
        monkeypatch.setattr(sys, "stderr", file)
        start_logging("info", for_people=False)
    log.info("run completed")
