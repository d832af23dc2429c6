"""A loopback stand-in for Alpaca's Market Data API, written from its OpenAPI description.

with AlpacaDataServer() as alpaca:
    alpaca.trade("AAPL", 131.88)
    alpaca.fail(Fault(status=429))      # every request, until alpaca.fail(None)
    ...                                 # with the settings in alpaca.settings
"""

import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY_ID, SECRET_KEY = "PKLOOPBACK", "a-secret-for-the-loopback-server"

_PAGED = {"start", "end", "limit", "sort", "page_token"}
_PARAMETERS = {
    "/v2/stocks/snapshots": {"symbols", "feed", "currency"},
    "/v2/stocks/bars": {"symbols", "timeframe", "adjustment", "asof", "feed", "currency", *_PAGED},
    "/v1beta3/crypto/us/snapshots": {"symbols"},
    "/v1beta3/crypto/us/bars": {"symbols", "timeframe", *_PAGED},
    "/v1beta1/forex/latest/rates": {"currency_pairs"},
    "/v1beta1/forex/rates": {"currency_pairs", "timeframe", *_PAGED},
    "/v1beta1/news": {"symbols", "include_content", "exclude_contentless", *_PAGED},
}


@dataclass
class Fault:
    status: int = 200
    body: bytes = b"{}"
    headers: dict = field(default_factory=dict)
    hangs: bool = False
    hangs_up: bool = False
    path: str = ""  # only requests whose path ends so


class _Refused(Exception):
    pass


def stamp(time=None):
    """With nanoseconds, as Alpaca writes trades."""
    return f"{(time or datetime.now(UTC)).astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}123Z"


class AlpacaDataServer:
    def __init__(self):
        self.snapshots = defaultdict(dict)
        self.rates = {}  # by pair: the latest
        self.series = defaultdict(list)  # by symbol or pair, and timeframe; oldest first
        self.news = []
        self.most_per_page = 10_000  # a page may be shorter than its limit
        self.requests = []
        self._fault = None
        self._closing = threading.Event()

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.alpaca = self
        self.settings = {
            "alpaca_data_url": f"http://127.0.0.1:{self._http.server_port}",
            "APCA_API_KEY_ID": KEY_ID,
            "APCA_API_SECRET_KEY": SECRET_KEY,
        }
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def fail(self, fault):
        self._fault = fault

    def trade(self, symbol, price, time=None):
        self.snapshots[symbol]["latestTrade"] = {"t": stamp(time), "p": price, "s": 100, "i": 1}

    def quote(self, symbol, bid, ask, time=None):
        quote = {"t": stamp(time), "bp": bid, "bs": 1, "ap": ask, "as": 1}
        self.snapshots[symbol]["latestQuote"] = quote

    def bar(self, symbol, timeframe, time, close, volume=1000):
        prices = {"o": close - 1, "h": close + 1, "l": close - 2, "c": close, "vw": close}
        self.series[symbol, timeframe].append({"t": stamp(time), **prices, "v": volume, "n": 9})

    def answer(self, path, query, headers):
        self.requests.append((path, query))
        if self._fault and path.endswith(self._fault.path):
            if self._fault.hangs:
                self._closing.wait(60)
            return self._fault
        if (headers["APCA-API-KEY-ID"], headers["APCA-API-SECRET-KEY"]) != (KEY_ID, SECRET_KEY):
            return Fault(
                401, b"<html><head><title>401 Authorization Required</title></head></html>"
            )
        if path not in _PARAMETERS:
            return Fault(404, b'{"message":"Not Found"}')
        try:
            return Fault(200, json.dumps(self._data(path, query)).encode())
        except _Refused as refusal:
            return Fault(400, json.dumps({"message": str(refusal)}).encode())

    def _data(self, path, query):
        if unknown := query.keys() - _PARAMETERS[path]:
            raise _Refused(f"unexpected query parameter(s): {', '.join(unknown)}")
        names = query.get("symbols", query.get("currency_pairs", "")).split(",")
        if path.endswith("/news"):
            found = [n for n in self.news if names == [""] or set(names) & set(n["symbols"])]
            rows, token = self._page({"": found}, query, "updated_at", 50)
            return {"news": rows.get("", []), "next_page_token": token}
        shape = r"[A-Z]+/[A-Z]+" if "crypto" in path else r"[A-Z]+(\.[A-Z]+)?"
        for name in names:
            if not re.fullmatch(shape, name):
                raise _Refused(f"invalid symbol: {name}")
        if path.endswith("/snapshots"):
            found = {name: self.snapshots[name] for name in names if name in self.snapshots}
            return {"snapshots": found} if "crypto" in path else found
        if path.endswith("/latest/rates"):
            return {"rates": {name: self.rates[name] for name in names if name in self.rates}}
        if not re.fullmatch(r"[1-5]?\dMin|1Day", query["timeframe"]):
            raise _Refused("invalid timeframe")
        series = {name: self.series[name, query["timeframe"]] for name in sorted(names)}
        rows, token = self._page(series, query, "t", 10_000)
        return {path.rpartition("/")[2]: rows, "next_page_token": token}

    def _page(self, series, query, time_key, largest_limit):
        """By symbol and then by time, with the limit counted over all symbols."""
        today = f"{datetime.now(UTC):%Y-%m-%d}T00:00:00Z"
        start = datetime.fromisoformat(query.get("start", today))
        end = datetime.fromisoformat(query.get("end", stamp()))
        if not 1 <= (limit := int(query.get("limit", 10))) <= largest_limit or end < start:
            raise _Refused("invalid limit, or end before start")
        rows = [
            (name, row)
            for name, each in series.items()
            for row in sorted(each, key=lambda r: r[time_key], reverse=query.get("sort") == "desc")
            if start <= datetime.fromisoformat(row[time_key]) <= end
        ]
        first = int(query.get("page_token", 0))
        last = first + min(limit, self.most_per_page)
        page = defaultdict(list)
        for name, row in rows[first:last]:
            page[name].append(row)
        return page, str(last) if last < len(rows) else None


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        reply = self.server.alpaca.answer(url.path, dict(parse_qsl(url.query)), self.headers)
        if reply.hangs or reply.hangs_up:
            return
        try:
            self.send_response(reply.status)
            for name, value in {"content-length": len(reply.body), **reply.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(reply.body)
        except ConnectionError:
            pass

    def log_message(self, *_):
        pass
