"""The examples of Spark's `DESCRIBE FUNCTION EXTENDED`, as it gives them now."""

import re


def scripts(spark):
    for (name,) in spark.answer(["SHOW FUNCTIONS"])["rows"]:
        described = spark.answer([f"DESCRIBE FUNCTION EXTENDED `{name}`"]).get("rows", [])
        settings = {}
        for statement in re.findall(r"^ *> (.*?);\s*$", "\n".join(row[0] for row in described), re.M | re.S):
            if statement.upper().startswith("SET "):
                settings[statement.split("=")[0]] = statement
            else:
                yield [*settings.values(), statement]
