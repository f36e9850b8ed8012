"""Functions for SQL."""

from serac_sdk import function


# The annotations give the SQL types. A NULL argument gives NULL without a call. To take or give NULL, add `| None`.
@function
def shout(text: str) -> str:
    return text.upper()
