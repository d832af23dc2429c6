"""How many runs one orchestrator keeps in flight while each waits for a model."""

import asyncio
import json
import re
import time
from contextlib import suppress

import yaml

from benchmarks.speed import pacing, work
from benchmarks.speed.ground import Ground
from benchmarks.speed.ours.stack import Stack, open_desk
from benchmarks.speed.work import Json
from ordergate.stack.process import HOST
from ordergate_runtime.config.agent_versions import publish

_AGENT = "slow"
_MODEL_SECONDS = 2
_RUNS = 400


class _Model:
    """Speaks chat completions, and proposes the order of the note that it is shown."""

    def __init__(self) -> None:
        self.calls = self.in_flight = self.peak = 0

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                (length,) = re.findall(rb"(?i)content-length: *(\d+)", head)
                body = json.dumps(await self._answer(await reader.readexactly(int(length))))
                writer.write(
                    "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
                    f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
                )
        writer.close()

    async def _answer(self, request: bytes) -> Json:
        self.calls += 1
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        await asyncio.sleep(_MODEL_SECONDS)
        self.in_flight -= 1
        number = int(re.findall(rb"Desk note (\d+)", request)[0])
        output = {"proposed_actions": work.signal(number, "auto")["proposed_actions"]}
        return {
            "choices": [{"message": {"content": json.dumps(output)}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": len(request) // 4, "completion_tokens": 80},
        }


async def measure(ground: Ground) -> Json:
    model = _Model()
    server = await asyncio.start_server(model.serve, HOST, 0, backlog=_RUNS)
    try:
        _publish_agent(ground, server.sockets[0].getsockname()[1])
        async with open_desk(ground) as stack:
            await _plan(stack)  # the provider loads on first use
            model.calls, start = 0, time.perf_counter()
            async with asyncio.TaskGroup() as group:
                for _ in range(_RUNS):
                    group.create_task(_plan(stack))
            seconds = time.perf_counter() - start
            await stack.finish()
            redelivered = await _redelivered(stack)
    finally:
        server.close()
    return {
        "model_seconds": _MODEL_SECONDS,
        "runs": _RUNS,
        "seconds": seconds,
        "peak_in_flight": model.peak,
        "calls_per_run": model.calls / _RUNS,
        "redelivered": sum(redelivered.values()),
        "redelivered_by_consumer": redelivered,
    }


async def _plan(stack: Stack) -> None:
    signal = stack.next_signal("auto") | {"agent": _AGENT}
    del signal["proposed_actions"]
    await pacing.timed(stack, signal)


def _publish_agent(ground: Ground, port: int) -> None:
    definition = {
        "guardrails": ["trading_equity", "trading_fx", "trading_crypto"],
        "system_prompt": "Propose the order that the note calls for.",
        "llm": {
            "provider": "openai",
            "model": "slow",
            "base_url": f"http://{HOST}:{port}/v1",
            "price": {"input": 1, "output": 5},
        },
    }
    (file := ground.home / "slow.yaml").write_text(yaml.safe_dump(definition))
    publish(ground.home / "config", _AGENT, file, message="For the benchmark", author="bench")


async def _redelivered(stack: Stack) -> dict[str, int]:
    """A consumer numbers each delivery, and its stream each message. Both began empty."""
    js, counts = stack.insider.jetstream(), {}
    for stream in await js.streams_info():
        for each in await js.consumers_info(str(stream.config.name)):
            if each.config.durable_name and (last := each.delivered):
                counts[f"{each.stream_name}.{each.name}"] = last.consumer_seq - last.stream_seq
    return {name: count for name, count in counts.items() if count > 0}
