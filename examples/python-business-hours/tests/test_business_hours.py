from datetime import datetime

import pytest

from serac_sdk import Error
from serac_sdk.testing import call

from business_hours import add_business_hours


@pytest.mark.parametrize(
    ("start", "hours", "office", "due"),
    [
        ("2024-03-28T16:00+01", 4, "berlin", "2024-04-02T12:00+02"),
        ("2024-03-28T16:00+01", 1, "berlin", "2024-03-28T17:00+01"),
        ("2024-07-03T23:00-04", 0, "new-york", "2024-07-05T08:00-04"),
        ("2024-05-02T15:00+03", 2, "riyadh", "2024-05-05T09:00+03"),
    ],
)
def test_only_open_hours_count(start: str, hours: int, office: str, due: str) -> None:
    assert call(add_business_hours, [(datetime.fromisoformat(start), hours, office)]) == [datetime.fromisoformat(due)]


def test_an_unknown_office_is_an_error() -> None:
    with pytest.raises(Error, match="no office `atlantis`"):
        call(add_business_hours, [(datetime.fromisoformat("2024-01-01T00:00Z"), 1, "atlantis")])
