"""Writes Spark's answers into the files of `host/spark/tests/recorded`. A new statement needs only its text there."""

from pathlib import Path

from compare import is_ordered, types_of

FOLDER = Path(__file__).parents[2] / "host" / "spark" / "tests" / "recorded"


def is_query(statement):
    return not statement.startswith(("SET ", "CREATE "))


def cell(text):
    if not text:
        return "NULL" if text is None else "(empty)"
    return "".join(
        "·" if c == " " else f"<{ord(c):x}>" if c.isspace() or c < " " or "\x7f" <= c <= "\x9f" else c for c in text
    )


def records(file):
    """Each record's comments, and its statement with those before it that set something up."""
    earlier = []
    for block in file.read_text().strip().split("\n\n"):
        lines = block.split("\n----")[0].splitlines()
        comments = [line for line in lines if line.startswith("#")]
        statement = "\n".join(line for line in lines if not line.startswith(("#", "query", "statement ")))
        yield comments, [*earlier, statement]
        if not is_query(statement):
            earlier.append(statement)


def recorded(statement, answer):
    if "error" in answer:
        return ["statement error", statement]
    if not is_query(statement):
        return ["statement ok", statement]
    rows = [[cell(text) for text in row] for row in answer["rows"]]
    rows = rows if is_ordered(statement) else sorted(rows, key=lambda row: [text.encode() for text in row])
    heading = "query" if is_ordered(statement) or len(rows) < 2 else "query ? rowsort"
    return [heading, statement, "----", "! " + " | ".join(types_of(answer)), *map(" ".join, rows)]


def scripts():
    return [script for file in sorted(FOLDER.glob("*.slt")) for _, script in records(file) if is_query(script[-1])]


def record(spark):
    for file in sorted(FOLDER.glob("*.slt")):
        blocks = [
            "\n".join(comments + recorded(script[-1], spark.answer(script))) for comments, script in records(file)
        ]
        file.write_text("\n\n".join(blocks) + "\n")
