import hashlib
import hmac

import pytest

from ordergate.client import BadSignature, OrdergateError, verify_order
from ordergate_contracts.errors import BadInput
from ordergate_contracts.signatures import SEAL_PREFIX, verify_seal
from ordergate_domain.audit.chain import NO_SEAL, Seal, erased_form, event_digest, withheld_form
from ordergate_domain.audit.chain_check import ChainCheck
from ordergate_runtime.signing import Signer

SIGNER = Signer(bytes(32))
AT = "2022-06-14T15:00:00.000000Z"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def event(seq, kind="note", **detail):
    return {"seq": seq, "run_id": None, "at": AT, "kind": kind, "actor": "é", "detail": detail}


def faults_in(*batches):
    check, previous = ChainCheck(is_extract=False), NO_SEAL
    check.add_key({"public_key": SIGNER.public_key})
    for events in batches:
        seal = Seal(
            first_seq=events[0]["seq"],
            at=AT,
            previous=previous,
            digests=[event_digest(each) for each in events],
            key_id=SIGNER.key_id,
        )
        signature = SIGNER.sign_seal(seal.statement()).partition(".")[2]
        check.add_seal(seal.as_json() | {"signature": signature})
        previous = seal.hash()
        for each in events:
            check.add_event(each)
    check.finish(has_end=True)
    return check.fault and (check.fault.kind, check.fault.seq)


def test_the_format_is_as_documented_and_needs_only_the_digest_of_a_signal():
    signal = sha256('{"a":1.5,"b":"x"}')
    expected = sha256(f'[null,"{AT}","received","\\u00e9",{{"via":null}},"{signal}"]')
    seal = Seal(first_seq=7, at=AT, previous=NO_SEAL, digests=[expected], key_id="k")

    assert event_digest(event(7, "received", via=None, signal={"b": "x", "a": 1.5})) == expected
    assert event_digest(event(7, "received", via=None, signal=signal)) != expected
    assert seal.hash() == sha256(f"{NO_SEAL}\n7\n{AT}\nk\n{expected}")


def test_words_are_sealed_apart_and_a_seal_from_before_that_still_holds():
    whole = event(7, "failed", reason="model_error", detail="it said x")
    start = f'[null,"{AT}","failed","\\u00e9",{{"detail":"%s","reason":"model_error"}},null'
    words = sha256('[[["detail"],"it said x"]]')
    sealed, older = sha256(f'{start % "[erased]"},"{words}"]'), sha256(f"{start % 'it said x'}]")

    erased = erased_form(whole, sealed)

    assert event_digest(whole) == event_digest(erased) == sealed
    assert erased["detail"] == whole["detail"] | {"detail": "[erased]", "erased": {"words": words}}
    assert erased_form(whole, older)["detail"]["detail"] == "it said x"
    for detail in ("it said y", "[erased]"):
        changed = event(7, "failed", reason="model_error", detail=detail)
        assert (erased_form(changed, sealed), erased_form(changed, older)) == (None, None)


def test_a_salt_goes_into_the_digest_of_a_text_and_is_erased_with_it():
    whole = event(7, "received", signal="yes") | {"salt": "pepper"}
    apart = hmac.new(b"pepper", sha256('"yes"').encode(), "sha256").hexdigest()
    sealed = sha256(f'[null,"{AT}","received","\\u00e9",{{}},"{apart}"]')

    erased = erased_form(whole, sealed)

    assert event_digest(whole) == event_digest(erased) == sealed
    assert (erased["salt"], erased["detail"]["erased"]) == (None, {"apart": apart})
    assert "pepper" not in str(withheld_form(whole))
    assert event_digest(withheld_form(whole)) == sealed
    for salt in ("other", None, ["pepper"]):
        assert erased_form(whole | {"salt": salt}, sealed) is None
    # A sealer from before salts may outlast the migration that adds them.
    assert erased_form(whole, event_digest(whole | {"salt": None}))


def test_a_seal_never_passes_as_an_order_nor_an_order_as_a_seal():
    body, keys = b'{"order_id": "A"}', [SIGNER.public_key]
    assert verify_order(body, {"Ordergate-Signature": SIGNER.sign(body)}, keys) == {"order_id": "A"}

    for claimed in (body, SEAL_PREFIX + body):
        with pytest.raises(BadSignature):
            verify_order(claimed, {"Ordergate-Signature": SIGNER.sign_seal(body)}, keys)
    with pytest.raises(BadInput):
        verify_seal(body, SIGNER.sign(body), {SIGNER.key_id: SIGNER.public_key})
    with pytest.raises(ValueError, match="seal"):
        SIGNER.sign(SEAL_PREFIX + body)


@pytest.mark.parametrize("header", [None, "", ".", "é.é", SIGNER.key_id, SIGNER.sign(b"{ }")])
def test_an_order_without_its_own_signature_is_refused(header):
    with pytest.raises(BadSignature):
        verify_order(b"{}", header and {"Ordergate-Signature": header}, [SIGNER.public_key])


@pytest.mark.parametrize("keys", [SIGNER.public_key, [SIGNER.key_id], [None]])
def test_a_mistaken_list_of_keys_is_not_blamed_on_the_order(keys):
    with pytest.raises(OrdergateError, match="bad_input: public_keys"):
        verify_order(b"{}", {"Ordergate-Signature": SIGNER.sign(b"{}")}, keys)


def test_a_key_seals_nothing_after_its_retirement():
    assert faults_in([event(1, "key_retired", key_id="another")], [event(2)]) is None
    retired = event(1, "key_retired", key_id=SIGNER.key_id)
    assert faults_in([retired], [event(2)]) == ("untrusted_key", 2)
