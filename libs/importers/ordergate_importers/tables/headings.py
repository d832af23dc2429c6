"""What vendors and brokers call their columns."""

# ruff: noqa: RUF001
import re
import unicodedata
from functools import lru_cache

from ordergate_contracts.currencies import currency_code
from ordergate_contracts.symbols import CURRENCIES

# Names are in order of preference: with both Close and Adj Close, the close is Close.
_NAMES = {
    "date": """date, datetime, timestamp, trade date, trading date, trading day, open time,
        time open, gmt time, local time, date time, time stamp, observation date, price date,
        dtyyyymmdd, yyyymmdd, unix, unix time, unix timestamp, epoch, ts event, snapped at,
        begin, start, day, period, month, week, ts, dt, t, datum, zeitstempel, fecha, data,
        dato, séance, tarih, tanggal, ngày, päivämäärä, дата, 日期, 交易日期, 日付, 年月日,
        날짜, 일자""",
    "time": "time, uhrzeit, zeit, hora, heure, ora, tijd, czas, время, 时间, 時間, 時刻, 시간",
    "open": """open, open price, opening, opening price, price open, px open, first, o,
        mid open, bid open, open bid, eröffnung, eröffnungskurs, erster, erster kurs, apertura,
        ouverture, ouv, abertura, otwarcie, öppning, öppningskurs, açılış, pembukaan, открытие,
        откр, цена открытия, 开盘, 开盘价, 開盤, 開盤價, 始値, 시가, adj open""",
    "high": """high, high price, day high, highest, highest price, price high, px high, max, h,
        maximum, mid high, bid high, high bid, hoch, tageshoch, höchst, höchstkurs, máximo,
        máxima, plus haut, haut, massimo, hoog, hoogste, najwyższy, högsta, högst, yüksek,
        tertinggi, максимум, макс, 最高, 最高价, 最高價, 高, 高値, 고가, adj high""",
    "low": """low, low price, day low, lowest, lowest price, price low, px low, min, l, minimum,
        mid low, bid low, low bid, tief, tagestief, tiefst, tiefstkurs, mínimo, mínima,
        plus bas, bas, laag, laagste, najniższy, lägsta, lägst, düşük, terendah, минимум, мин,
        最低, 最低价, 最低價, 低, 安値, 저가, adj low""",
    "close": """close, close last, close price, closing, closing price, price close, c,
        mid close, bid close, close bid, schluss, schlusskurs, cierre, clôture, fermeture, clot,
        chiusura, fechamento, fecho, slot, slotkoers, zamknięcie, stängning, slutkurs,
        stängningskurs, kapanış, закрытие, закр, цена закрытия, 收盘, 收盘价, 收盤, 收盤價,
        終値, 종가, last, last price, px last, latest, settle, price, share price,
        current price, nav, zuletzt, letzter, kurs, último, dernier, cours, precio, preço,
        prezzo, koers, laatste, ostatnio, senaste, şimdi, terakhir, цена, adj close,
        adjusted close""",
    "volume": """volume, vol, real volume, total volume, base volume, share volume, px volume,
        v, volume btc, volume eth, volume from, shares traded, total traded quantity,
        no of shares, volumen, volumi, umsatz stück, wolumen, volym, hacim, hac, объем, 成交量,
        交易量, 出来高, 거래량, tickvol, tick volume""",
    "symbol": """symbol, ticker, ticker symbol, stock symbol, symbol isin, symbol cusip, secid,
        trading symbol, instrument code, stock code, security code, code, epic,
        financial instrument, symbole, símbolo, simbolo, kürzel, ticker isin, code isin,
        symbool isin, código, código de negociação, kortnamn, тикер, 代码, 证券代码, コード,
        銘柄コード, 종목코드""",
    "identifier": "isin, cusip, security id, sedol, wkn, valor number",
    "name": """name, description, security name, security description, investment name, product,
        instrument, security, asset, coin, stock, holding, investment, fund, company,
        bezeichnung, wertpapier, produkt, produit, libellé, nom, producto, nombre, descripción,
        produto, ativo, prodotto, titolo, nome, naam, namn, navn, nazwa, наименование, 名称,
        证券名称, 銘柄, 銘柄名, 종목명""",
    "quantity": """quantity, qty, shares, units, position, pos, net position, net quantity,
        quantity held, shares held, units held, shares owned, number of shares, no of shares,
        share quantity, current quantity, quantity available,
        long quantity, long qty, quantity long, long shares, stück, stückzahl, stücke, anzahl,
        bestand, menge, stück nominale, stück nom, nominale, quantité, qté, cantidad, títulos,
        participaciones, quantidade, qtd, quantità, aantal, antal, antall, ilość, liczba, adet,
        количество, кол во, 数量, 持仓数量, 证券数量, 保有数量, 保有株数, 수량, 보유수량""",
    # These may be a quantity or a sum of money.
    "amount": "amount, holdings, size, balance, nominal",
    "value": """position value in base, market value, current value, total value, value,
        mkt val, mkt value, market val, mark value, market value base, net liq, exposure,
        position value, cur val, wert, kurswert, marktwert, valeur,
        valorisation, montant, valor, valor de mercado, valore, controvalore, waarde,
        marknadsvärde, värde, wartość, стоимость, 市值, 評価額, 평가금액""",
    "currency": "currency, ccy, currency primary, währung, devise, divisa, moneda, moeda, valuta",
    "short quantity": "short quantity, short qty, quantity short, short shares, shares short",
    "side": """side, long short, long or short, l s, b s, direction, position side, pos side,
        market position, market pos, position direction, quantity direction, position type""",
    "expiry": """expiry, expiry date, expiration, expiration date, exp, exp date, expires,
        maturity, maturity date, last trading day, contract month, verfall, fälligkeit""",
    "strike": "strike, strike price, exercise price, basispreis",
    "right": "right, put call, call put, p c, c p, put or call, call or put, option type",
    "multiplier": "multiplier, mult, contract size",
    "cost": """average cost, avg cost, average cost basis, average price, avg price, cost price,
        cost basis price, cost per share, cost share, cost basis per share, unit cost,
        average unit cost, price paid, purchase price, entry price, avg entry price,
        average entry price, buy price, einstandskurs, kaufkurs, prix de revient, pru, gak""",
    "basis": """cost basis total, total cost basis, cost basis money, total cost, book cost,
        book value, cost basis, cost, einstandswert, kaufwert""",
    "exchange": "listing exchange, listing exch, primary exchange, exchange, mic, börse, bourse",
    "status": "status, position status",
    "as of": "as of, as of date, report date, snapshot date, position date, business date",
    "detail": "data discriminator, level of detail",
    "account": "account, account number, account name, client account id, konto, compte",
    "cash": "cash, ending cash, cash balance",
    "transaction": """transaction type, transaction, trans code, action, activity,
        activity type, buy sell, order type, order id, trade id, trade price, t price,
        exec time, settlement date, settle date, transaction date, run date, transaktion,
        buchungstag, opération, operación""",
}

_BRACKETS = re.compile(r"\(.*?\)|\[.*?\]")
_CURRENCY = re.compile(
    rf"\b(?:(?:in|en|em|i) )?({'|'.join(sorted(CURRENCIES))}|GBX)$", re.IGNORECASE
)
# "1. open" and "AAPL.Open"
_PREFIX = re.compile(r"^(\d\w?\. |[A-Z0-9^=.]+[._](?=[A-Z][a-z]))")
_POWERS = {
    2: "hundreds?|100s|[x*] ?100",
    3: "thousands?|thous|ths|tsd|k|1?[,.]?000'?s?|тыс|千[股株]?",
    4: "[万萬][股株]?",
    5: "lakhs?|lacs?",
    6: "millions?|mill?|mln|mio|mn|mm|m|1?,?000,?000s?|млн|百万[股株]?",
    7: "crores?|cr",
    8: "[亿億][股株]?",
    9: "billions?|bn|b|mrd|млрд",
}
# A unit ends the heading, in brackets or not: "Volume ('000)", "Shares in thousands".
_UNITS = {
    power: re.compile(
        rf"(?:^|[\s_,]*[(\[]|[\s_,]+)(?:(?:shares|units|usd|in|en|x)\W?|[$€£'\u2019* ])*"
        rf"(?:{words})\.?(?: (?:of )?(?:shares|shs|units|usd|dollars))?[)\]]?$",
        re.IGNORECASE,
    )
    for power, words in _POWERS.items()
}


def unit_in(heading: str) -> tuple[int, str]:
    """The power of ten that a heading counts in, and the heading without it."""
    text = unicodedata.normalize("NFKC", heading[:100])
    for power, unit in reversed(_UNITS.items()):
        if found := unit.search(text):
            return power, text[: found.start()]
    return 0, text


def folded(text: str) -> str:
    """Letters and digits only, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def _by_heading() -> dict[str, dict[str, int]]:
    meanings: dict[str, dict[str, int]] = {}
    for column, names in _NAMES.items():
        for rank, name in enumerate(names.split(",")):
            meanings.setdefault(folded(name), {}).setdefault(column, rank)
    return meanings


_MEANINGS = _by_heading()


@lru_cache(maxsize=4096)
def meanings(heading: str) -> dict[str, int]:
    """The columns that a heading can name, each with its rank: the lowest is preferred."""
    if len(heading) > 60 or "%" in heading:
        return {}
    bare = _CURRENCY.sub("", _BRACKETS.sub("", unit_in(heading)[1]).replace("_", " ").strip())
    for inexact, spelling in enumerate((heading, bare, _PREFIX.sub("", heading))):
        if found := _MEANINGS.get(folded(spelling)):
            # "Volume USD" is a turnover, so any other volume comes first.
            last = 1000 if "volume" in found and currency_in(heading) else 0
            return {column: rank * 3 + inexact + last for column, rank in found.items()}
    return {}


def currency_in(text: str) -> str | None:
    """The currency that a heading or a label ends with: "Value in CHF", "Cash (EUR)"."""
    found = _CURRENCY.search(text.rstrip(")] "))
    return currency_code(found[1]) if found else None
