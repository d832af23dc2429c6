import csv
import io

import pytest

from ordergate_tools.shipped.account.export_data import MAX_BYTES
from tests.support.markets import call, refusal, scope_on, walk, write_bars


async def test_bars_export_in_bounded_pages_that_join_up(tmp_path):
    closes = [price + 0.123456789 for price in walk(600, seed=1)]
    write_bars(tmp_path, "BTC-USD", closes)
    scope, rows, offset = scope_on(tmp_path), [], 0

    for _ in range(4):
        asked = {"dataset": "bars", "symbol": "BTC/USD", "rows": 250, "offset": offset}
        page = await call(scope, "export_data", **asked)
        assert len(page["csv"]) <= MAX_BYTES
        assert page["rows"] < 250
        rows = list(csv.DictReader(io.StringIO(page["csv"]))) + rows
        if (offset := page["next_offset"]) is None:
            break

    assert offset is None
    assert [float(row["close"]) for row in rows] == pytest.approx(closes)
    assert page["filename"] == "BTC-USD.csv"
    assert await refusal(scope, "export_data", dataset="bars") == "symbol: is required for bars"
