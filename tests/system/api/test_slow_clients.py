"""Clients that open a connection and do not finish with it."""

import asyncio
import os
import socket
from contextlib import ExitStack

import pytest

from ordergate.stack.process import HOST, claim_port
from ordergate_api import service
from ordergate_runtime.http import server
from ordergate_runtime.http.connections import Connections, raise_open_files_limit
from tests.support.monitoring.prometheus import get
from tests.support.stack import signal, until

HALF_A_HEAD = b"POST /control/halt HTTP/1.1\r\nHost: desk\r\nAuthor"


def head(stack, path, length):
    lines = [f"POST {path} HTTP/1.1", "Host: desk", f"Content-Length: {length}"]
    return "\r\n".join([*lines, f"Authorization: Bearer {stack.tokens['admin']}", "", ""]).encode()


async def answer_to(stack, request):
    """All that comes until the server hangs up."""
    reader, writer = await asyncio.open_connection(HOST, stack.port)
    writer.write(request)
    try:
        return await asyncio.wait_for(reader.read(), 60)
    finally:
        writer.close()


async def test_a_halt_and_a_probe_get_through_more_slow_clients_than_there_are_files(stack):
    # Python runs this at start. The limit is hard, so the service cannot raise it.
    limit = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))"
    (stack.folder / "sitecustomize.py").write_text(limit)
    path = os.pathsep.join([str(stack.folder), *filter(None, [os.environ.get("PYTHONPATH")])])
    monitor_port = claim_port(0)
    await stack.start_apart("api", monitor_port=monitor_port, environment={"PYTHONPATH": path})
    raise_open_files_limit()

    def flood(exits, port, request):
        for _ in range(1100):
            exits.enter_context(socket.create_connection((HOST, port), 60)).sendall(request)

    for port, request in (
        (stack.port, HALF_A_HEAD),
        (stack.port, head(stack, "/signals", 100) + b"{"),
        (monitor_port, HALF_A_HEAD),
    ):
        with ExitStack() as exits:
            await asyncio.to_thread(flood, exits, port, request)
            assert (await stack.halt())["halted"]
            assert (await get(monitor_port, "/health")).status_code == 200
    assert "Traceback" not in stack.logs()


async def test_a_request_that_is_not_finished_times_out_but_one_that_waits_for_us_does_not(
    stack, monkeypatch
):
    await stack.start(["api"])
    monkeypatch.setattr(server, "_CLIENT_SECONDS", 2)
    waiting = asyncio.create_task(stack.invoke())
    await stack.listed("/runs")
    upload, uploader = await asyncio.open_connection(HOST, stack.port)
    uploader.write(head(stack, "/signals", 200_002) + b" " * 200_000)

    silent, half, no_body, second = await asyncio.gather(
        answer_to(stack, b""),
        answer_to(stack, HALF_A_HEAD),
        answer_to(stack, head(stack, "/signals", 100) + b"{"),
        answer_to(stack, b"GET /health HTTP/1.1\r\nHost: desk\r\n\r\n" + HALF_A_HEAD),
    )

    assert silent == b""
    assert half == no_body
    assert half.startswith(b"HTTP/1.1 408 ")
    assert second.startswith(b"HTTP/1.1 200 ")
    assert second.endswith(half)
    uploader.write(b"{}")  # what it had sent earned it more time
    assert (await upload.readline()).startswith(b"HTTP/1.1 422 ")
    uploader.close()
    await stack.start(["guardrails", "orchestrator"])
    assert (await waiting)["status"] == "completed"


async def test_a_head_that_never_ends_is_cut_off_by_its_size(stack, monkeypatch):
    monkeypatch.setattr(server, "_CLIENT_SECONDS", 600)
    await stack.start(["api"])

    def send_megabytes():
        with socket.create_connection((HOST, stack.port), 60) as line:
            line.sendall(HALF_A_HEAD + b"ization: " + b"a" * 20_000_000)

    with pytest.raises(ConnectionError):
        await asyncio.to_thread(send_megabytes)


async def test_requests_that_wait_for_their_runs_leave_room_for_a_halt(stack, monkeypatch):
    (connections := Connections(share_of_files=0)).most = 8
    monkeypatch.setattr(service, "Connections", lambda **_: connections)
    await stack.start(["api"])
    waiting = []

    async def is_taken_or_refused():
        return waiting[-1].done() or len(await stack.sql("SELECT 1 FROM runs")) == len(waiting)

    while len(waiting) < 10 and not any(each.done() for each in waiting):
        waiting.append(asyncio.create_task(stack.post("/agents/external/invoke", signal())))
        await until(is_taken_or_refused)

    refused = await waiting.pop()
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert (await stack.halt())["stopped_runs"] == len(waiting) >= 7
    assert {each.json()["status"] for each in await asyncio.gather(*waiting)} == {"rejected"}
