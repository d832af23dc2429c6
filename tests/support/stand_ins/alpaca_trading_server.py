"""A loopback stand-in for Alpaca's Trading API, written from its published description.

with AlpacaTradingServer() as alpaca:
    alpaca.script("POST", Fault(after=True, hangs=True))    # once: takes an order, never answers
    alpaca.broken["GET"] = Fault(status=500)                # until it is taken out again
    alpaca.fill(client_id, 5)
    ...                                                     # with the settings in alpaca.settings
"""

import json
import socket
import threading
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

KEY_ID, SECRET_KEY = "PKLOOPBACK", "a-secret-for-the-loopback-server"
CLOSED = {"filled", "canceled", "expired", "rejected", "replaced"}
COIN_FEE = Decimal("0.0025")

_KEYS = {"symbol", "qty", "side", "type", "time_in_force", "client_order_id"}
_PRICES = {
    "market": set(),
    "limit": {"limit_price"},
    "stop": {"stop_price"},
    "stop_limit": {"limit_price", "stop_price"},
}


@dataclass
class Fault:
    """With only `first`, the request then goes on as usual."""

    status: int | None = None
    body: bytes = b"{}"
    headers: dict = field(default_factory=dict)
    after: bool = False  # the request takes effect, and only its reply is spoilt
    hangs: bool = False
    hangs_up: bool = False
    first: object = None  # called before anything else


class _Refused(Exception):
    """Holds the status, Alpaca's code and its message."""


class AlpacaTradingServer:
    def __init__(self):
        self.prices = {"AAPL": "131.88", "MSFT": "242.26", "BRK.B": "280", "BTC/USD": "22000"}
        self.positions = defaultdict(Decimal)
        self.orders = {}  # by client id, oldest first
        self.requests = []  # each as its method and path
        self.submitted = []  # the body of every POST, whatever became of it
        self.fills_at_once = True
        self.broken = {}  # by method, or by method and path
        self.lock = threading.RLock()
        self._scripts = defaultdict(deque)
        self._closing = threading.Event()
        self._server = None
        self._port = 0

    def __enter__(self):
        self.listen()
        self.url = f"http://127.0.0.1:{self._port}"
        self.settings = {
            "broker": "alpaca",
            "alpaca_trading_url": self.url,
            "broker_key_id": KEY_ID,
            "broker_secret_key": SECRET_KEY,
        }
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.refuse_connections()
        self._placeholder.close()

    def listen(self):
        if self._port:
            self._placeholder.close()
        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), _Handler)
        self._server.alpaca, self._port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def refuse_connections(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None
            # Bound and not listening, so that the port stays ours.
            self._placeholder = socket.socket()
            self._placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._placeholder.bind(("127.0.0.1", self._port))

    def script(self, request, *faults):
        self._scripts[request].extend(faults)

    def place(self, **terms):
        """An order from someone else, such as a person at the dashboard."""
        usual = {"symbol": "MSFT", "qty": "1", "side": "buy", "type": "limit", "limit_price": "1"}
        with self.lock:
            return self._add(
                usual | {"time_in_force": "gtc", "client_order_id": uuid4().hex} | terms
            )

    def fill(self, client_id, quantity=None):
        with self.lock:
            order = self.orders[client_id]
            symbol, more = order["symbol"], Decimal(quantity or _unfilled(order))
            order["filled_qty"] = str(Decimal(order["filled_qty"]) + more)
            order["filled_avg_price"] = self.prices[symbol]
            order["status"] = "partially_filled" if _unfilled(order) > 0 else "filled"
            received = more * (1 - COIN_FEE) if "/" in symbol else more
            self.positions[symbol] += received if order["side"] == "buy" else -more

    def cancel(self, client_id):
        """As a person does at the dashboard."""
        with self.lock:
            self._cancel(self.orders[client_id]["id"])

    def open(self):
        with self.lock:
            return [order for order in self.orders.values() if order["status"] not in CLOSED]

    def fault_for(self, method, path):
        for request in (f"{method} {path}", method):
            if self._scripts[request]:
                return self._scripts[request].popleft()
            if fault := self.broken.get(request):
                return fault
        return Fault()

    def answer(self, method, path, query, body):
        match method, path.split("/")[1:]:
            case "POST", ["v2", "orders"]:
                return 200, self._submit(body)
            case "GET", ["v2", "orders"]:
                return 200, self._list(**query)
            case "GET", ["v2", "orders:by_client_order_id"]:
                if order := self.orders.get(query["client_order_id"]):
                    return 200, order
                raise _Refused(404, 40410000, "order not found")
            case "DELETE", ["v2", "orders", their_id]:
                return 204, self._cancel(their_id)
            case "GET", ["v2", "positions"]:
                return 200, [_position(*each) for each in self.positions.items() if each[1]]
        return 404, {"message": "Not Found"}

    def _submit(self, terms):
        _check(terms)
        if terms["client_order_id"] in self.orders:
            raise _Refused(422, 40010001, "client_order_id must be unique")
        if terms["symbol"] not in self.prices:
            raise _Refused(422, 42210000, f'asset "{terms["symbol"]}" not found')
        self._protect(terms)
        order = self._add(terms)
        reply = dict(order)  # a fill always comes after the reply
        if self.fills_at_once and terms["type"] == "market":
            self.fill(terms["client_order_id"])
        return reply

    def _protect(self, terms):
        symbol, side, quantity = terms["symbol"], terms["side"], Decimal(terms["qty"])
        others = [order for order in self.open() if order["symbol"] == symbol]
        if any(order["side"] != side and _may_cross(order, terms) for order in others):
            raise _Refused(403, 40310000, "potential wash trade detected. use complex orders")
        held = self.positions[symbol] * (1 if side == "sell" else -1)
        free = held - sum(_unfilled(order) for order in others if order["side"] == side)
        if quantity > free and (held > 0 or ("/" in symbol and side == "sell")):
            figures = f"requested: {quantity}, available: {max(free, 0)}"
            raise _Refused(403, 40310000, f"insufficient qty available for order ({figures})")

    def _add(self, terms):
        self.orders[terms["client_order_id"]] = order = terms | {
            "id": str(uuid4()),
            "asset_class": "crypto" if "/" in terms["symbol"] else "us_equity",
            "status": "new",
            "filled_qty": "0",
            "filled_avg_price": None,
        }
        return order

    def _list(self, status="open", limit="50", direction="desc", before_order_id=None):
        found = list(self.orders.values())
        if before_order_id:
            found = found[: [order["id"] for order in found].index(before_order_id)]
        wanted = {"open": {False}, "closed": {True}, "all": {False, True}}[status]
        found = [order for order in found if (order["status"] in CLOSED) in wanted]
        return found[:: -1 if direction == "desc" else 1][: min(int(limit), 500)]

    def _cancel(self, their_id):
        order = next((each for each in self.orders.values() if each["id"] == their_id), None)
        if not order:
            raise _Refused(404, 40410000, "order not found")
        if order["status"] in {*CLOSED, "pending_cancel", "pending_replace"}:
            raise _Refused(422, 42210000, f'order is already in "{order["status"]}" state')
        order["status"] = "canceled"


def _check(terms):
    kind, lasts = terms.get("type"), terms.get("time_in_force")
    if kind not in _PRICES or terms.keys() != _KEYS | _PRICES[kind]:
        raise _Refused(422, 40010001, "invalid order")
    if not all(isinstance(value, str) for value in terms.values()):
        raise _Refused(422, 40010000, "request body format is invalid")
    if len(terms["client_order_id"]) > 128 or Decimal(terms["qty"]) <= 0:
        raise _Refused(422, 40010001, "qty must be > 0, and client_order_id at most 128 long")
    if "/" in terms["symbol"]:
        if kind == "stop" or lasts not in ("gtc", "ioc"):
            raise _Refused(422, 42210000, "invalid crypto order type or time_in_force")
        return
    if Decimal(terms["qty"]) % 1 and lasts != "day":
        raise _Refused(422, 42210000, "fractional orders must be DAY orders")
    for price in (Decimal(terms[key]) for key in _PRICES[kind]):
        if price % Decimal("0.01" if price >= 1 else "0.0001"):
            raise _Refused(422, 42210000, "sub-penny increment does not fulfill minimum pricing")


def _may_cross(one, other):
    buy, sell = sorted((one, other), key=lambda order: order["side"])
    if "limit_price" in buy and "limit_price" in sell:
        return Decimal(buy["limit_price"]) >= Decimal(sell["limit_price"])
    return True


def _unfilled(order):
    return Decimal(order["qty"]) - Decimal(order["filled_qty"])


def _position(symbol, quantity):
    return {
        "symbol": symbol.replace("/", ""),
        "asset_class": "crypto" if "/" in symbol else "us_equity",
        "side": "long" if quantity > 0 else "short",
        "qty": str(quantity),
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        alpaca, url = self.server.alpaca, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "null")
        with alpaca.lock:
            alpaca.requests.append(f"{self.command} {url.path}")
            alpaca.submitted += [body] if body else []
            fault = alpaca.fault_for(self.command, url.path)
        if fault.first:
            fault.first()
        status, content = fault.status, fault.body
        if fault.after or not (fault.status or fault.hangs or fault.hangs_up):
            usual = self._answer(url, body)
            status, content = (status, content) if fault.status else usual
        if fault.hangs:
            alpaca._closing.wait(60)
        elif not fault.hangs_up:
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in (fault.headers | {"Content-Length": len(content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

    do_POST = do_DELETE = do_GET

    def _answer(self, url, body):
        alpaca = self.server.alpaca
        keys = self.headers["APCA-API-KEY-ID"], self.headers["APCA-API-SECRET-KEY"]
        if keys != (KEY_ID, SECRET_KEY):
            return 401, b'{"message": "unauthorized."}'
        with alpaca.lock:
            try:
                status, found = alpaca.answer(
                    self.command, url.path, dict(parse_qsl(url.query)), body
                )
            except _Refused as refusal:
                status, code, message = refusal.args
                found = {"code": code, "message": message}
            return status, b"" if found is None else json.dumps(found).encode()

    def log_message(self, *_):
        pass
