from ordergate_api.console.entry_forms import ENTRY_FORMS
from ordergate_contracts.messages.book import ACTIVITY_KEYS


def test_the_console_offers_every_key_of_every_type_of_activity():
    offered = {(form.type, key) for form in ENTRY_FORMS.values() for key in form.fields}

    assert offered == {
        (type, key) for type, (needed, more) in ACTIVITY_KEYS.items() for key in (*needed, *more)
    }
