"""Whether two answers agree in their values, their types and their failures."""

import ctypes
import math
import re

SAME = "same rows and types"
BOTH_FAIL = "both fail"
REFUSED = "refused by name"
EXTENDED = "Spark has no such feature"
BROKEN = "Spark has an internal error"
UNDETERMINED = "same types, of values that are not determined"
AGREEMENTS = [SAME, BOTH_FAIL, REFUSED, EXTENDED, BROKEN, UNDETERMINED]

# Spark raises these when it finds its own plan to be wrong.
SPARKS_OWN_FAULTS = ("INTERNAL_ERROR", "MISSING_ATTRIBUTES", "PLAN_VALIDATION_FAILED", "NoSuchElementException")
# These depend on chance, the clock or the installation. Unless it is told otherwise, `mode` takes any value of a tie.
VARYING = re.compile(
    r"\b(rand|randn|random|uuid|shuffle|now|localtimestamp|current_(time|timestamp|date|catalog)|curdate)\b"
    r"|unix_timestamp\(\)|mode\(\w+, false\)"
)

NUMBER = re.compile(r"(-?\d+\.\d+(?:E-?\d+)?)")
# Java's own sin, cos and pow depend on the processor in their last digit, and so does a sum on the order of its terms.
TOLERANCE = 1e-12


def is_ordered(statement):
    """Whether the outermost query has an ORDER BY."""
    outermost = re.sub(r"'(?:[^'\\]|\\.)*'", "", statement)
    while "(" in outermost and (shorter := re.sub(r"\([^()]*\)", "", outermost)) != outermost:
        outermost = shorter
    return "ORDER BY" in outermost.upper()


def types_of(answer):
    return [re.sub(r"`|(?<=time)\(6\)", "", name) for name in answer["types"]]


def single(text):
    """Before version 19, Java writes some floats with a digit more than they need."""
    return ctypes.c_float(float(text)).value


def is_same_value(ours, theirs, type_name):
    if ours == theirs or None in (ours, theirs) or not re.search("double|float", type_name):
        return ours == theirs
    ours, theirs = NUMBER.split(ours), NUMBER.split(theirs)
    read = float if "double" in type_name else single
    numbers = zip(map(read, ours[1::2]), map(read, theirs[1::2]), strict=False)
    are_close = (
        math.isclose(a, b, rel_tol=TOLERANCE) and math.copysign(1, a) == math.copysign(1, b) for a, b in numbers
    )
    return ours[::2] == theirs[::2] and all(are_close)


def rows_of(answer, statement):
    return (
        answer["rows"]
        if is_ordered(statement)
        else sorted(answer["rows"], key=lambda row: [repr(cell) for cell in row])
    )


def verdict(script, ours, theirs):
    if ours.get("kind") in ("panic", "internal"):
        return "Serac panics"
    if "error" in ours:
        if "error" in theirs:
            return BOTH_FAIL
        is_named = (ours["kind"] == "unsupported" and "not supported" in ours["error"]) or ours["kind"] == "limit"
        return REFUSED if is_named else "Serac fails"
    if "error" in theirs:
        if theirs["kind"].startswith(SPARKS_OWN_FAULTS):
            return BROKEN
        is_lack = theirs["kind"].startswith("UNSUPPORTED_") or theirs["kind"].endswith("_UNSUPPORTED")
        return EXTENDED if is_lack else "only Spark fails"
    if types_of(ours) != types_of(theirs):
        return "types differ"
    own, other = (rows_of(answer, script[-1]) for answer in (ours, theirs))
    cells = (cell for pair in zip(own, other, strict=False) for cell in zip(*pair, theirs["types"], strict=True))
    if len(own) != len(other):
        return "rows differ"
    if all(is_same_value(*cell) for cell in cells):
        return SAME
    return UNDETERMINED if VARYING.search(script[-1]) else "rows differ"
