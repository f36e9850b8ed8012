"""What users call."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa

from ._binary import find_binary
from ._catalog import VARIABLE_PREFIX, catalog_variables
from ._command import Command, error_of
from ._frames import ArrowStream, is_stream, write_stream
from ._merge import VIEW, check_keys, key_columns, listed, quoted, upsert_script
from ._outcomes import Changes, Error, Report, invalid
from ._parameters import write_parameters
from ._result import Result
from ._rounding import check_fit


def connect(
    catalog: str | None = None,
    *,
    home: str | os.PathLike[str] | None = None,
    server: str | None = None,
    token: str | None = None,
    memory: str | None = None,
    binary: str | os.PathLike[str] | None = None,
    **properties: object,
) -> "Connection":
    """Says where the tables are. Nothing is opened until the first call.

    With no arguments, they are where the `serac` command finds them: at SERAC_SERVER, or else in SERAC_HOME.
    `catalog` and `properties` are those of PyIceberg's `load_catalog`. `token` is the server's, or else the catalog's.
    `memory`, such as "2GB", is what a call's queries and merges may hold.
    """
    is_local = catalog is not None or home is not None or bool(properties)
    if server is None and not is_local:
        server = os.environ.get("SERAC_SERVER") or None
    if server is not None:
        if is_local or memory is not None:
            raise invalid("a server has its own home, catalogs and memory: pass only `server` and `token`")
        token = os.environ.get("SERAC_TOKEN") if token is None else token
        if not server or not token:
            raise invalid("a server needs an address, and a token in `token` or SERAC_TOKEN")
        return Connection(find_binary(binary), {"SERAC_SERVER": server, "SERAC_TOKEN": token}, memory)
    folder = Path(home or os.environ.get("SERAC_HOME") or ".serac").expanduser().absolute()
    variables = {"SERAC_HOME": str(folder)}
    if catalog is not None or properties or token is not None:
        variables |= catalog_variables(catalog, {"token": token, **properties}, folder)
    return Connection(find_binary(binary), variables, memory)


class Connection:
    """Made by `connect`. Each call is a process and a session of its own, so threads can share a connection."""

    def __init__(self, binary: Path, variables: Mapping[str, str], memory: str | None) -> None:
        self._binary = binary
        self._variables = variables
        self._memory = memory

    def sql(self, text: str, /, *, idempotency_key: str | None = None, **parameters: object) -> Result:
        """Runs statements, and streams the last one's rows. Every write has been committed when this returns.

        A parameter with Arrow's stream interface is a table of that name. Any other is the value of `:name`.
        """
        with ExitStack() as on_failure:
            command = on_failure.enter_context(self._command())
            views: dict[str, Path] = {}
            values = {}
            for name, value in parameters.items():
                if is_stream(value):
                    views[name] = command.folder / f"{len(views)}.arrows"
                    write_stream(value, views[name], f"the parameter `{name}`")
                else:
                    values[name] = value
            result = self._start_script(command, text, views, values, idempotency_key)
            on_failure.pop_all()
        return result

    def append(self, table: str | Sequence[str], data: ArrowStream, *, idempotency_key: str | None = None) -> Changes:
        """Appends the rows in one commit, and creates the table if there is none."""
        with self._command() as command:
            file = command.folder / "data.arrows"
            write_stream(data, file)
            flags = _flags(idempotency_key=idempotency_key, memory=self._memory)
            command.start("load", *flags, "--", _table_name(table), str(file))
            command.finish()
        return command.changes[-1]

    def merge(
        self,
        table: str | Sequence[str],
        data: ArrowStream,
        *,
        on: str | Sequence[str],
        idempotency_key: str | None = None,
    ) -> Changes:
        """Updates the rows that have the data's keys and inserts the others, in one commit.

        It creates the table if there is none. Columns that the data lacks keep their values, or get their defaults.
        It refuses a NULL key, a repeated key, and a value that its column would round.
        """
        name = _table_name(table)
        with self._command() as command:
            file = command.folder / "data.arrows"
            write_stream(data, file)
            with pa.memory_map(str(file)) as source:
                rows = pa.ipc.open_stream(source).read_all()
            key = key_columns(on, rows)
            check_keys(rows, key)
            if (stored := self._stored_types(name, rows.column_names)) is not None:
                check_fit(rows, key, stored)
            self._start_script(command, upsert_script(rows, key), {VIEW: file}, {"table": name}, idempotency_key)
        return command.changes[-1]

    def run(
        self,
        workload: str | os.PathLike[str],
        *,
        variables: Mapping[str, object] | None = None,
        task: str | None = None,
        dry_run: bool = False,
        full_refresh: bool = False,
        max_snapshots: int | None = None,
        max_bytes: str | None = None,
        deadline: str | None = None,
        idempotency_key: str | None = None,
    ) -> Report:
        """Runs a workload once, as `serac run` does. On a server, `workload` is a deployed one's name.

        A run that fails or is cancelled raises an `Error`, which has the report.
        """
        if idempotency_key is not None and "SERAC_SERVER" not in self._variables:
            raise invalid("only a run on a server takes an idempotency key; a task with `track` needs none")
        flags = _flags(
            task=task,
            dry_run=dry_run,
            full_refresh=full_refresh,
            max_snapshots=max_snapshots,
            max_bytes=max_bytes,
            deadline=deadline,
            idempotency_key=idempotency_key,
            memory=self._memory,
        )
        flags += [f"--var={name}={value}" for name, value in (variables or {}).items()]
        with self._command() as command:
            command.start("run", "--json", *flags, "--", os.fspath(workload))
            printed = command.output.read()
            try:
                command.finish()
            except Error as error:
                if not printed.endswith(b"\n"):
                    raise
                raise _failure_of(json.loads(printed), error) from None
        report: Report = json.loads(printed)
        return report

    def __repr__(self) -> str:
        if "SERAC_SERVER" in self._variables:
            return "<serac.Connection to a server>"
        return f"<serac.Connection home={self._variables['SERAC_HOME']!r}>"

    def _command(self) -> Command:
        # Secrets go in the environment, which unlike a command line is hidden from other users.
        replaced: tuple[str, ...] = ("SERAC_SERVER", "SERAC_TOKEN")
        if f"{VARIABLE_PREFIX}URI" in self._variables:
            replaced += (VARIABLE_PREFIX,)
        inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith(replaced)}
        return Command(self._binary, {**inherited, **self._variables})

    def _start_script(
        self, command: Command, text: str, views: Mapping[str, Path], values: Mapping[str, object], key: str | None
    ) -> Result:
        script = command.folder / "script.sql"
        script.write_bytes(text.encode(errors="surrogatepass"))
        flags = _flags(file=script, format="arrow", last=True, idempotency_key=key, memory=self._memory)
        for name, file in views.items():
            if not name.isidentifier():
                raise invalid(f"{name!r} cannot name a data frame: use letters, digits and `_`")
            flags.append(f"--data={name}={file}")
        if values:
            write_parameters(values, command.folder / "parameters.arrows")
            flags.append(f"--parameters={command.folder / 'parameters.arrows'}")
        command.start("sql", *flags)
        return Result(command)

    def _stored_types(self, table: str, columns: list[str]) -> pa.Schema | None:
        try:
            with self.sql(f"SELECT {listed(columns)} FROM IDENTIFIER(:table) LIMIT 0", table=table) as result:
                return result.schema
        except Error as error:
            if error.kind == "not-found":
                return None
            raise


def _flags(**values: object) -> list[str]:
    """With `=`, so that no value can be taken for a flag."""
    given = {
        name.replace("_", "-"): value for name, value in values.items() if value is not None and value is not False
    }
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]


def _table_name(table: str | Sequence[str]) -> str:
    """As SQL writes it."""
    if isinstance(table, str) and "`" in table:
        return table
    parts = table.split(".") if isinstance(table, str) else table
    return ".".join(map(quoted, parts))


def _failure_of(report: Report, of_process: Error) -> Error:
    failures = [part["error"] for part in [report, *report["tasks"]] if part.get("error")]
    if failures:
        error = error_of(failures[0])
    elif report["status"] == "cancelled":
        error = Error("cancelled", "the run was cancelled", retryable=True)
    else:
        error = of_process
    error.report = report
    return error
