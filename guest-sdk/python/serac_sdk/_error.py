import reprlib


class Error(Exception):
    """Fails the run or the statement with a message alone. Any other exception fails it with a traceback."""


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 100


def brief(value: object) -> str:
    """A `repr` that is short enough for a message."""
    return _BRIEF.repr(value)


def as_unicode(text: str) -> str:
    """Escapes lone surrogates, which would trap on their way to the host."""
    return text.encode(errors="backslashreplace").decode()
