import pytest

from ordergate_orchestrator.planning.llm.drafts import safe_to_show


@pytest.mark.parametrize(
    ("secret", "telling"),
    [
        ("desk.head@example.com", "desk.head"),
        ("4111 1111 1111 1111", "4111"),
        ("GB82 WEST 1234 5698 7654 32", "1234"),
        ("+1 212 736 5000", "736"),
        ("sk-ant-abcdefghijklmnop1234", "abc"),
        ("\uff14\uff11\uff11\uff11" + "\uff11" * 12, "\uff14"),
        ("desk\u200b.head@example\u3002com", "desk"),
        ("иван@example.com", "иван"),
    ],
)
@pytest.mark.parametrize(
    ("before", "after"),
    [("Pay by card or call ", " before the close"), ("请联系", "了解详情"), ("ติดต่อ", "ก่อน")],
)
def test_no_draft_shows_part_of_what_is_masked_once_whole(secret, telling, before, after):
    text = f"{before}{secret}{after} today"

    drafts = [safe_to_show(text[:length]) for length in range(len(text) + 1)]

    assert not [draft for draft in drafts if telling in draft]
    assert drafts[-1].endswith(f"]{after}")


@pytest.mark.parametrize(
    "text", ["苹果的价格是131.88美元", "AAPL 131.88ドルで安定しています", "ราคาหุ้นคงที่ตลอด"]
)
def test_a_script_without_spaces_is_shown_as_it_is_written(text):
    assert safe_to_show(text) == text
    assert safe_to_show(text + "4111") == text
