"""An OTLP/HTTP receiver on loopback, which decodes with the protocol's own protobuf classes."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status


@dataclass
class Received:
    name: str
    service: str
    kind: str
    trace_id: str
    id: str
    parent_id: str
    began: float
    ended: float
    failed: bool
    attributes: dict
    resource: dict


class OtlpReceiver:
    def __init__(self):
        self.spans = []
        self.requests = []  # the headers and body of each
        self.status = 200
        self.answering = threading.Event()
        self.answering.set()

    def __enter__(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                status = receiver.status if self.path == "/v1/traces" else 404
                receiver.requests.append((self.headers, body))
                receiver.answering.wait()
                if status == 200:
                    receiver.spans += list(_decode(body))
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self._server.server_port}",
            "OTEL_BSP_SCHEDULE_DELAY": "50",
        }
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def named(self, name, trace_id=None):
        return [s for s in self.spans if s.name == name and trace_id in (None, s.trace_id)]

    def text(self):
        """Every byte that was sent."""
        return b"".join(body for _, body in self.requests).decode(errors="replace")


def _decode(body):
    for group in ExportTraceServiceRequest.FromString(body).resource_spans:
        resource = _attributes(group.resource)
        for span in (span for scope in group.scope_spans for span in scope.spans):
            yield Received(
                name=span.name,
                service=resource["service.name"],
                kind=Span.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_"),
                trace_id=span.trace_id.hex(),
                id=span.span_id.hex(),
                parent_id=span.parent_span_id.hex(),
                began=span.start_time_unix_nano / 1e9,
                ended=span.end_time_unix_nano / 1e9,
                failed=span.status.code == Status.STATUS_CODE_ERROR,
                attributes=_attributes(span),
                resource=resource,
            )


def _attributes(holder):
    return {each.key: _value(each.value) for each in holder.attributes}


def _value(value):
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_value(item) for item in value.array_value.values]
    return getattr(value, kind)
