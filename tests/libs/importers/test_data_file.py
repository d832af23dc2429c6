import json
from datetime import date, timedelta
from decimal import Decimal

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import MAX_BYTES
from ordergate_contracts.values import to_time
from ordergate_importers.data_file import read_export, read_signal_data
from ordergate_importers.read_options import ReadOptions


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "content"),
    [("d.JSON", '{"positions":\r\n{"ON": 5}}'), ("d.yml", "positions:\r\n  ON: 5\r\n")],
)
def test_json_and_yaml_load_as_windows_saves_them(write, name, content, encoding):
    path = write(content, name, encoding)
    assert read_signal_data(path, ReadOptions()) == ({"positions": {"ON": 5}}, [])


def test_broken_json_names_its_file_and_field(write):
    with pytest.raises(BadInput, match=r"d\.json: cash: must be a finite number"):
        read_signal_data(write('{"cash": NaN}', "d.json"), ReadOptions())


def test_a_holding_that_cannot_be_sent_is_reported(write):
    path = write("Name,Symbol,Shares\nApple,AAPL,10\nA bill,,5000\nCash,,25")
    data, warnings = read_signal_data(path, ReadOptions())
    assert data == {"positions": {"AAPL": "10"}, "cash": "25"}
    assert "5000 of 'A bill' is not sent, as it has no symbol" in warnings


def test_a_long_history_is_cut_to_its_newest_bars_with_a_warning(write):
    days = [date(2019, 1, 1) + timedelta(n) for n in range(900)]
    path = write("Date,Close\n" + "".join(f"{day},12345.678901234567\n" for day in days))
    data, warnings = read_signal_data(path, ReadOptions())
    assert data["bars"][-1]["time"].startswith(str(days[-1]))
    assert len(json.dumps(data)) < MAX_BYTES / 2
    assert "only the newest 500 of 900 bars are sent" in warnings


def test_public_exports_read_as_labelled(public_data):
    labels = json.loads((public_data / "formats/expected.json").read_text())
    del labels["_about"]
    for name, label in labels.items():
        path = public_data / "formats" / name
        if label.get("refusal_ok"):
            with pytest.raises(BadInput, match="no column of quantities"):
                read_export(path, ReadOptions())
            continue
        export = read_export(path, ReadOptions())
        if label["kind"] == "positions":
            read = [(each.symbol, each.quantity) for each in export.positions]
            assert read == [(symbol, Decimal(quantity)) for symbol, quantity in label["all"]]
            assert sum(export.cash.values()) == Decimal(label.get("cash", 0))
            continue
        bars = export.bars if label["order"] == "oldest_first" else export.bars[::-1]
        assert len(bars) == label["rows"], name
        for bar, expected in [(bars[0], label["first"]), (bars[-1], label["last"])]:
            assert bar.time == to_time(expected.pop("time")), name
            for field, figure in expected.items():
                assert getattr(bar, field) == (figure and Decimal(figure)), name


def test_public_histories_lose_no_row(public_data):
    paths = list((public_data / "bars").iterdir())
    counts = [len(read_export(path, ReadOptions()).bars) for path in paths]
    assert counts == [len(path.read_text().splitlines()) - 1 for path in paths]
