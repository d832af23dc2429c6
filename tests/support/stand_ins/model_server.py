"""A loopback stand-in for Anthropic's Messages and OpenAI's two APIs, for the real SDKs.

with ModelServer() as model:    # ANTHROPIC_BASE_URL=model.url, or OPENAI_BASE_URL=model.openai_url
    model.always(Reply({"proposed_actions": []}))
    model.queue(
        Reply(status=429, retry_after=2),
        Reply(calls=[Call("get_price", {"symbol": "AAPL"})], reasoning="I need the price."),
        lambda request: Reply(text=f"It is {request.tool_results[-1]['data']['price']}"),
        Reply(text='{"quantity":12', stop_reason="max_tokens"),
    )
    slow = model.queue(Reply(text="One moment", held=True))     # or held_midway, for a stream
    request = model.wait_for_request(5)     # or: await asyncio.to_thread(...)
    slow.release()                          # or: request.hung_up.wait(10)

A reply is written in Anthropic's terms, and sent as the request's path and `stream` ask. A request
that the real API would refuse gets a 400, uses no reply, and has the cause as its `fault`.
"""

import json
import select
import socket
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.stand_ins import model_rules, model_wires
from tests.support.timeouts import WAIT_SECONDS

USAGE = {
    "input_tokens": 400,
    "output_tokens": 200,
    "cache_read_input_tokens": 0,
    "cache_creation_input_tokens": 0,
}


@dataclass
class Call:
    name: str
    arguments: dict | str = field(default_factory=dict)  # text is sent as it is
    id: str | None = None


@dataclass
class Reply:
    output: dict | None = None  # the model's answer, sent as JSON text
    text: str = ""  # or its exact text; for an error status, the error's message
    stop_reason: str | None = "end_turn"  # or max_tokens, refusal, pause_turn
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""
    status: int = 200
    retry_after: float | str | None = None
    body: bytes | None = None  # or the whole HTTP body: b"" for an empty one
    usage: dict | None = field(default_factory=USAGE.copy)
    hangs_up: bool = False  # closes the connection instead
    breaks: bool = False  # closes it half-way; a stream first sends `error`, if there is one
    error: str = ""
    held: bool = False  # sent only after release()
    held_midway: bool = False  # the second half is sent only after release()
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.released.set()

    @property
    def words(self):
        return self.text if self.output is None else json.dumps(self.output)

    @property
    def stop(self):
        return "tool_use" if self.calls and self.stop_reason == "end_turn" else self.stop_reason


@dataclass
class Request:
    path: str
    headers: dict  # names in lower case
    body: dict
    number: int = 0  # from 1
    fault: str | None = None
    hung_up: threading.Event = field(default_factory=threading.Event)  # left while it was held

    @property
    def is_anthropic(self):
        return self.path.endswith("/messages")

    @property
    def api(self):
        """messages, completions or responses."""
        return self.path.rpartition("/")[2]

    @property
    def turns(self):
        return self.body["input" if self.api == "responses" else "messages"]

    @property
    def enforced_schema(self):
        if self.is_anthropic:
            return self.body.get("output_config", {}).get("format", {}).get("schema")
        answer = model_rules.openai_format(self.body)
        return answer["schema"] if answer.get("strict") else None

    @property
    def tools(self):
        """The names of those that it may call."""
        if self.body.get("tool_choice") == {"type": "none"}:
            return []
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def user_texts(self):
        said = [each["content"] for each in self.turns if each.get("role") == "user"]
        return [text for text in said if isinstance(text, str)]

    @property
    def tool_results(self):
        """Oldest first, each with `success` and either `data` or `error`."""
        results = []
        for message in self.turns:
            if message.get("type") == "function_call_output":
                results.append({"content": message["output"]})
            elif message.get("role") == "tool":
                results.append(message)
            elif message.get("role") == "user" and isinstance(message["content"], list):
                results += message["content"]
        return [json.loads(result["content"]) for result in results]


class ModelServer:
    def __init__(self):
        self.requests = []
        self._queued = deque()
        self._standing = Reply(status=400, text="the test queued no reply")
        self._arrived = threading.Condition()
        self._closing = threading.Event()

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.openai_url = f"{self.url}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def queue(self, *replies):
        """Answer the next requests with these, one each. Returns the last."""
        self._queued.extend(replies)
        return replies[-1]

    def always(self, reply):
        """Answer with this whenever nothing is queued. Returns it."""
        self._standing = reply
        return reply

    def wait_for_request(self, number=1, timeout_seconds=WAIT_SECONDS):
        """Block until that many requests have come, and return the last of them."""
        with self._arrived:
            if not self._arrived.wait_for(lambda: len(self.requests) >= number, timeout_seconds):
                raise TimeoutError(f"the model got {len(self.requests)} requests, not {number}")
            return self.requests[number - 1]

    def _reply_to(self, request):
        request.fault = next(model_rules.FAULTS[request.api](request.body), None)
        with self._arrived:
            if request.fault:
                reply = Reply(status=400, text=request.fault)
            else:
                reply = self._queued.popleft() if self._queued else self._standing
            request.number = len(self.requests) + 1
            self.requests.append(request)
            self._arrived.notify_all()
        return reply(request) if callable(reply) else reply

    def _is_released(self, reply, request, connection):
        """Waits for it. False if nobody is left to hear the reply."""
        while not reply.released.wait(0.01):
            if self._closing.is_set():
                return False
            if _has_closed(connection):
                request.hung_up.set()
                return False
        return True


def _has_closed(connection):
    try:
        readable = select.select([connection], [], [], 0)[0]
        return bool(readable) and not connection.recv(1, socket.MSG_PEEK)
    except ConnectionError:
        return True


def _error(message):
    return {"type": "error", "error": {"type": "api_error", "message": message}}


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def _halves(reply, request):
    """The content type, and the body in two parts."""
    if reply.body is not None:
        body = reply.body
    elif reply.status != 200:
        body = json.dumps(_error(reply.text or "the test server said no")).encode()
    elif not request.body.get("stream"):
        body = json.dumps(model_wires.WHOLE[request.api](reply, request)).encode()
    else:
        events = [_event(data) for data in model_wires.EVENTS[request.api](reply, request)]
        middle = len(events) // 2 + 1
        first, second = b"".join(events[:middle]), b"".join(events[middle:])
        if reply.error:
            flat = {"type": "error", "code": "server_error", "message": reply.error}
            first += _event(flat if request.api == "responses" else _error(reply.error))
        done = b"data: [DONE]\n\n" if request.api == "completions" else b""
        return "text/event-stream", first, second + done
    kind = "text/event-stream" if body.startswith(b"data:") else "application/json"
    return kind, body[: len(body) // 2], body[len(body) // 2 :]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body)
        reply = model._reply_to(request)
        if reply.held and not model._is_released(reply, request, self.connection):
            return
        if reply.hangs_up:
            return
        kind, first, second = _halves(reply, request)
        try:
            self.send_response(reply.status)
            self.send_header("content-type", kind)
            if kind == "application/json":
                self.send_header("content-length", str(len(first + second)))
            if reply.retry_after is None:
                self.send_header("retry-after-ms", "1")  # so that retries take no time
            else:
                self.send_header("retry-after", str(reply.retry_after))
            self.end_headers()
            self.wfile.write(first)
            if reply.held_midway and not model._is_released(reply, request, self.connection):
                return
            if not reply.breaks:
                self.wfile.write(second)
        except ConnectionError:
            pass

    def log_message(self, *_):
        pass
