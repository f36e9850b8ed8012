from serac_sdk.testing import call

from functions import shout


def test_text_comes_in_capitals_and_null_stays_null() -> None:
    assert call(shout, [("Zoë",), (None,)]) == ["ZOË", None]
