import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ordergate_contracts.errors import BadInput
from ordergate_runtime.config.text_file import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@given(text=st.text().filter(lambda text: not text.startswith(("\ufeff", "\0"))))
@example(text="Symbol,Qty\nAAPL,€100\n")
@example(text='{"input": "byp\u200bass appr\u200boval"}')
@example(text="# coding: latin-1\na: é\n")
@example(text="+/v8 is the mark of UTF-7")
def test_unicode_is_never_taken_for_anything_else(encoding, text):
    assert decode(text.encode(encoding), "file") == (text, False)


@pytest.mark.parametrize("text", ["£72.50", "¥1000", "1\xa0234,50 €", "\u2013100", "señal"])
@pytest.mark.parametrize("lines_before", [0, 100_000])
def test_other_text_is_read_as_windows_1252(text, lines_before):
    text = "AAPL,1\r\n" * lines_before + text

    assert decode(text.encode("cp1252"), "file") == (text, True)


def test_bytes_that_fit_neither_are_refused():
    with pytest.raises(BadInput, match="file: not a text file; save it as UTF-8"):
        decode(b"\x81\x8d", "file")
