"""Pieces of SQL that many tests need."""


def write_properties(version: int, mode: str | None) -> dict[str, str]:
    modes = {f"write.{verb}.mode": mode for verb in ("merge", "update", "delete") if mode}
    return {"format-version": str(version), **modes}


def properties_clause(properties: dict[str, str]) -> str:
    return "TBLPROPERTIES (" + ", ".join(f"'{key}' = '{value}'" for key, value in properties.items()) + ")"


def stored_as(version: int, mode: str | None) -> str:
    return properties_clause(write_properties(version, mode))


def upsert(values: str, columns: str = "id, v", key: str = "id") -> str:
    return (
        f"MERGE INTO t USING (VALUES {values}) s({columns}) ON t.{key} = s.{key} "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )


def feed(first: int) -> str:
    return f"SELECT _commit_version, _change_type, id, v FROM table_changes('t', {first})"
