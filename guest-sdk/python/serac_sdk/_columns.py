"""Parses a column list or a type as CREATE TABLE has it."""

import re

from . import _wire
from ._error import Error

_TOKEN = re.compile(r"`(?:[^`]|``)*`|\w+|\S")
_SAME_NAME = ("boolean", "int", "long", "float", "double", "date", "time", "string", "uuid", "binary")
_PRIMITIVES = {
    **{name: name for name in _SAME_NAME},
    "tinyint": "int",
    "smallint": "int",
    "integer": "int",
    "bigint": "long",
    "real": "float",
    "timestamp": "timestamptz",
    "timestamp_ltz": "timestamptz",
    "timestamp_ntz": "timestamp",
    "timestamp_ns": "timestamptz_ns",
    "timestamp_ntz_ns": "timestamp_ns",
}


def parse_columns(text: str) -> list[_wire.Field]:
    parser = _Parser(text, "columns")
    columns = parser.fields()
    parser.expect("")
    return [field for column in columns for field in column]


def parse_type(name: str, text: str) -> list[_wire.Field]:
    parser = _Parser(text, "type")
    field = parser.field(name)
    parser.expect("")
    return field


class _Parser:
    """Each method that parses a field returns it flattened, in pre-order."""

    def __init__(self, text: str, subject: str) -> None:
        self._text = text
        self._subject = subject
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]

    def fields(self) -> list[list[_wire.Field]]:
        fields: list[list[_wire.Field]] = []
        while not fields or self._accept(","):
            name = self._take(r"`.+`|\w+", "a name")
            self._accept(":")
            fields.append(self.field(name[1:-1].replace("``", "`") if name.startswith("`") else name))
        return fields

    def field(self, name: str) -> list[_wire.Field]:
        field = self._typed(name)
        if self._accept("not"):
            self.expect("null")
            field[0].required = True
        return field

    def _typed(self, name: str) -> list[_wire.Field]:
        word = self._take("|".join([*_PRIMITIVES, "decimal", "fixed", "array", "map", "struct"]), "a type").lower()
        if word in ("array", "map", "struct"):
            children = self._children(word)
            parent = _wire.Field(name, "list" if word == "array" else word, False, len(children))
            return [parent, *(field for child in children for field in child)]
        return [_wire.Field(name, _PRIMITIVES.get(word) or self._sized(word), False, 0)]

    def _children(self, word: str) -> list[list[_wire.Field]]:
        self.expect("<")
        if word == "struct":
            children = self.fields()
        elif word == "array":
            children = [self._typed("element")]
        else:
            key = self._typed("key")
            key[0].required = True
            self.expect(",")
            children = [key, self._typed("value")]
        self.expect(">")
        return children

    def _sized(self, word: str) -> str:
        self.expect("(")
        size = self._take("[0-9]+", "a number")
        scale = self._take("[0-9]+", "a number") if word == "decimal" and self._accept(",") else "0"
        self.expect(")")
        return f"decimal({size},{scale})" if word == "decimal" else f"fixed[{size}]"

    def _accept(self, token: str) -> bool:
        found = self._tokens[-1].lower() == token
        if found:
            self._tokens.pop()
        return found

    def expect(self, token: str) -> None:
        self._take(re.escape(token), f"`{token}`" if token else "a comma or the end")

    def _take(self, pattern: str, wanted: str) -> str:
        token = self._tokens[-1]
        if not re.fullmatch(pattern, token, re.IGNORECASE):
            found = f"`{token}`" if token else "the end"
            raise Error(f"cannot read the {self._subject} `{self._text}`: expected {wanted}, and found {found}")
        return self._tokens.pop()
