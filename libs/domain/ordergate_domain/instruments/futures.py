"""The best-known futures. A contract is always declared: this table only helps to write that."""

from typing import NamedTuple


class Product(NamedTuple):
    exchange: str
    multiplier: str  # for a price in whole dollars or euros
    tick: str


PRODUCTS = {
    "ES": Product("XCME", "50", "0.25"),
    "MES": Product("XCME", "5", "0.25"),
    "NQ": Product("XCME", "20", "0.25"),
    "MNQ": Product("XCME", "2", "0.25"),
    "RTY": Product("XCME", "50", "0.1"),
    "M2K": Product("XCME", "5", "0.1"),
    "6E": Product("XCME", "125000", "0.00005"),
    "6B": Product("XCME", "62500", "0.0001"),
    "6J": Product("XCME", "12500000", "0.0000005"),
    "YM": Product("XCBT", "5", "1"),
    "MYM": Product("XCBT", "0.5", "1"),
    "ZB": Product("XCBT", "1000", "0.03125"),
    "ZN": Product("XCBT", "1000", "0.015625"),
    "ZF": Product("XCBT", "1000", "0.0078125"),
    "CL": Product("XNYM", "1000", "0.01"),
    "MCL": Product("XNYM", "100", "0.01"),
    "NG": Product("XNYM", "10000", "0.001"),
    "GC": Product("XCEC", "100", "0.1"),
    "MGC": Product("XCEC", "10", "0.1"),
    "SI": Product("XCEC", "5000", "0.005"),
    "HG": Product("XCEC", "25000", "0.0005"),
    "VX": Product("XCBF", "1000", "0.05"),
    "FDAX": Product("XEUR", "25", "1"),
    "FESX": Product("XEUR", "10", "1"),
    "FGBL": Product("XEUR", "1000", "0.01"),
}
