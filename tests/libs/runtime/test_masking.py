import json
import random
import uuid
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import luhn

from ordergate_contracts.messages.signals import derived_id, run_id_for
from ordergate_runtime.privacy.masking import mask, mask_text

# Joined here so that secret scanners do not take these for real keys.
MODEL_KEY = "sk-ant-" + "api03-Zx81kQ_w7Lm2-Pq94RtYv"
AWS_KEY = "AKIA" + "Q7ZX2M4N6P3R5T7V"
PEM = "-----BEGIN " + "PRIVATE KEY-----\nMC4CAQAwBQYDK2Vw\n-----END PRIVATE KEY-----"

PII = [
    ("Write to '{}'.", "jo.o'neil+desk@mail.example.co.uk", "EMAIL"),
    ("Escribe a {}, gracias", "josé@compañía.example", "EMAIL"),
    ("请联系{}谢谢", "li@163.com", "EMAIL"),
    ("Pay {}", "GB82WEST12345698765432", "IBAN"),
    ("Pay {} TODAY 100", "DE89 3704 0044 0532 0130 00", "IBAN"),
    ("cuenta {}.", "es91-2100-0418-4502-0005-1332", "IBAN"),
    ("Pay {}", "MT84MALT011000012345MTLCAST001S", "IBAN"),
    ("My IBAN is {}", "GB00WEST12345698765432", "IBAN"),
    ("Pay with {}.", "4111111111111111", "CREDIT_CARD"),
    ("Use {} 12/29", "4242 4242 4242 4242", "CREDIT_CARD"),
    ("Use {}", "5555 5555 5555 4444", "CREDIT_CARD"),
    ("Use {}", "5500 0000 0000 0004", "CREDIT_CARD"),
    ("Use {}", "3782-822463-10005", "CREDIT_CARD"),
    ("Jo,{},123", "4111111111111111", "CREDIT_CARD"),
    ("tarjeta {}", "6759649826438453", "CREDIT_CARD"),
    ("Ask on {}.", "(415) 555-0132", "PHONE"),
    ("Ask on {}.", "1-800-555-0199 x12", "PHONE"),
    ("Ask on {}.", "415.555.0132", "PHONE"),
    ("Ask on {}.", "+14155550132", "PHONE"),
    ("Ask on {}.", "+44 (0)20 7946 0958", "PHONE"),
    ("Ask on {}.", "+34 612 345 678", "PHONE"),
    ("Call {} today", "415 555 0132", "PHONE"),
    ("Llámame al {}", "612 34 56 78", "PHONE"),
    ("Phone: {}", "4155550132", "PHONE"),
    ("{} (mobile)", "07700 900123", "PHONE"),
    ("It is {}.", "078-05-1120", "US_SSN"),
    ("SSN: {}", "078051120", "US_SSN"),
    ('{{"raw": "one\\n{}"}}', "078-05-1120", "US_SSN"),
    ("use {} now", MODEL_KEY, "API_KEY"),
    ("use {} now", AWS_KEY, "API_KEY"),
    ("token {}", "og_" + "Zx81kQ-w7L" * 4 + "abc", "API_KEY"),
    ("here: {} ok", PEM, "API_KEY"),
    ("Authorization: Bearer {}", "q8Zr1xT4vB7nM2kL9pW3", "API_KEY"),
    ("APCA_API_SECRET_KEY={}", "q8Zr1xT4vB7nM2kL9pW3", "API_KEY"),
]
NOT_PII = [
    "Bar 1678718700000, volume 4208893200, ratio 0.4371928465102932, ISIN US0378331005, "
    "CUSIP 037833100",
    "BUY 100@131.88.Then wait, or 200 @ 131.5, or AAPL@market",
    "2022-06-14T15:00:00.123456+02:00 2022-06-14 15:00:00 14.06.2022 20220614-150000",
    "AAPL  220617C00130000 O:SPY251219P00450000",
    "levels 4100 4125 4150 4174 and 4102 4126 4158 4175 4190",
    "strikes 250-300-1000, sizes 200 300 5000, call 150 155 160",
    "Buy 4111111111111111 SHIB; 4111111111111111 units; $4111111111111111",
    "4111111111111111.25 and 0.4111111111111111",
    "P&L +12500000000, +1234567.89, +120 340 560, change +14155550132, +33.123456789",
    "Sell TEL 1250500 and FAX 1 250 500, mobile 2022-06-14, phone 1655218800",
    "margin call 4208893200",
    "card spending at 1678718700006",
    "GB82WEST12345698765433",
    "risk-adjusted-return-over-twelve-months, the key 2022 level, bearer bonds",
    "ünïcödé \uff11\uff12\uff13 stays\u200b as written",
]


def wide(text):
    return "".join(chr(ord(char) + 0xFEE0) if "!" <= char <= "~" else char for char in text)


@pytest.mark.parametrize("disguise", [str, wide, "\u200b".join, "\u00ad\u2060".join])
@pytest.mark.parametrize(("sentence", "value", "entity"), PII)
def test_only_the_finding_is_replaced_however_it_is_disguised(sentence, value, entity, disguise):
    sentence = "\ufb01\u200b\u0130 " + sentence
    masked = sentence.format(f"[{entity}]")
    assert mask_text(sentence.format(disguise(value))) == (masked, [entity])
    assert mask_text(masked) == (masked, [])


@pytest.mark.parametrize("text", NOT_PII)
def test_market_data_is_left_unchanged(text):
    assert mask_text(text) == (text, [])


def test_generated_numbers_and_ids_are_left_unchanged():
    rng = random.Random(1)
    for index in range(3000):
        body = str(rng.randrange(10 ** rng.randint(6, 20)))
        amount = body + luhn.calc_check_digit(body)
        value = {
            "quantity": amount,
            "positions": {"TEL": amount, "CC": "-" + amount, amount: [amount]},
            "price": str(Decimal(amount).scaleb(-rng.randint(1, 12))),
            "run_id": run_id_for("bus", amount),
            "order_id": derived_id(amount),
            "note": f"{uuid.UUID(int=rng.getrandbits(128))} {rng.getrandbits(256):064x} at "
            f"{rng.randrange(10**9, 2 * 10**9) * 1000 ** (index % 4)}, volume {amount}",
        }
        assert mask(value) == (value, [])


def test_an_order_id_that_begins_like_a_key_is_left_unchanged():
    assert mask({"order_id": AWS_KEY}) == ({"order_id": AWS_KEY}, [])


def test_findings_name_their_field_once_for_each_entity():
    value = {"data": {"note": "a@x.org, b@x.org, 078-05-1120", "rows": [1, None, ["c@x.org"]]}}
    masked, found = mask(value)
    assert masked == {
        "data": {"note": "[EMAIL], [EMAIL], [US_SSN]", "rows": [1, None, ["[EMAIL]"]]}
    }
    assert [(entry.entity, entry.field) for entry in found] == [
        ("EMAIL", "data.note"),
        ("US_SSN", "data.note"),
        ("EMAIL", "data.rows[2][0]"),
    ]
    assert value["data"]["rows"][2] == ["c@x.org"]


def test_masked_keys_stay_apart_and_out_of_paths():
    masked, found = mask({"a@x.org": 1, "b@x.org": {"to": "c@x.org"}, "[EMAIL]": 3})
    assert masked == {"[EMAIL]#2": 1, "[EMAIL]#3": {"to": "[EMAIL]"}, "[EMAIL]": 3}
    assert [entry.field for entry in found] == ["[EMAIL]#2", "[EMAIL]#3", "[EMAIL]#3.to"]
    assert mask(masked) == (masked, [])


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("phoneNumber", "4155550132", "[PHONE]"),
        ("card_number", "4111111111111111", "[CREDIT_CARD]"),
        ("note", "4111111111111111", "[CREDIT_CARD]"),
        ("ssn", "078051120", "[US_SSN]"),
        ("api_key", "q8Zr1xT4vB7nM2kL9pW3", "[API_KEY]"),
        ("quantity", "4111111111111111", "4111111111111111"),
        ("quantity", "+14155550132", "+14155550132"),
        ("account_span", "4111111111111111", "4111111111111111"),
        ("idempotency_key", "q8Zr1xT4vB7nM2kL9pW3", "q8Zr1xT4vB7nM2kL9pW3"),
    ],
)
def test_a_key_says_what_its_value_is(key, value, expected):
    assert mask({key: value})[0] == {key: expected}


def test_values_joined_to_hide_one_another_are_all_masked():
    masked, entities = mask_text("+14155550132" * 50)
    assert entities == ["PHONE"]
    assert "555" not in masked


FRAGMENTS = [value for _, value, _ in PII] + list(" \n-.@+1a\u200b") + ["card ", "phone ", "[IBAN]"]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=8).map("".join))
def test_masking_twice_changes_nothing(text):
    masked, _ = mask({"note": text, text + "?": [text]})
    assert mask(json.loads(json.dumps(masked))) == (masked, [])


def test_a_long_list_is_all_masked_but_only_its_first_places_are_recorded():
    emails = [f"jo{n}@example.com" for n in range(50)]
    value, found = mask({"data": [*emails, "078-05-1120"], "proposed_actions": emails[:1]})
    assert value["data"] == ["[EMAIL]"] * 50 + ["[US_SSN]"]
    assert [(masked.entity, masked.field) for masked in found[9:]] == [
        ("EMAIL", "data[9]"),
        ("EMAIL", "data[10] and others"),
        ("US_SSN", "data[50]"),
        ("EMAIL", "proposed_actions[0]"),
    ]
