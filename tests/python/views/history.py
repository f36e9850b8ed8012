"""Random views over random tables, and the steps of their life. Each step ends by checking the views it refreshed."""

import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from random import Random

from support.bags import assert_same
from support.lake import Lake
from support.upkeep import ANY_AGE, EVERY_FILE, procedure

from .expressions import of_kind
from .queries import OUTER_JOINS, KeyedQueries, Queries, Relation
from .second_opinion import SecondOpinion, plain, rounded
from .sources import DEFINITIONS, TABLES, Writes, storage

STRATEGY = re.compile(r"the strategy was `(\w+)`")
VIEW_NAME = re.compile(r"\bv\d+\b")
END = "SELECT 1 AS end_of_result"


@dataclass
class View:
    name: str
    query: Relation
    is_strict: bool

    @property
    def refresh(self) -> str:
        return f"REFRESH MATERIALIZED VIEW {self.name}"

    @property
    def table(self) -> Relation:
        return Relation(self.name, self.query.columns)

    def reads(self, table: str) -> bool:
        return bool(re.search(rf"\b{table}\b", self.query.sql))


class History:
    grammar = Queries
    depths = (1, 2, 2, 2, 3)
    most_rows = 300

    def __init__(self, lake: Lake, second_opinion: SecondOpinion, seed: int):
        self.lake = lake
        self.second_opinion = second_opinion
        self.seed = seed
        self.chance = Random(seed)
        self.writes = Writes(self.chance)
        self.views: list[View] = []
        self.log: list[str] = []
        self.strategies: Counter = Counter()
        self.run(self.writes.creation())

    def script_for(self, view: View) -> str:
        """The statements so far, without those of views that this one does not need."""
        needed = [view]
        for other in reversed(self.views):
            needed += [other] * any(known.reads(other.name) for known in needed)
        names = {known.name for known in needed}
        statements = [statement for statement in self.log if names.issuperset(VIEW_NAME.findall(statement))]
        return "".join(f"{statement};\n" for statement in [*statements, f"SELECT * FROM {view.name}", view.query.sql])

    @contextmanager
    def blaming(self, view: View) -> Iterator[None]:
        try:
            yield
        except AssertionError as error:
            script = self.lake.folder / "reproduce.sql"
            script.write_text(self.script_for(view))
            error.add_note(f"Seed {self.seed}, {view.name}: {view.query.sql}\n\n-- {script}\n{script.read_text()}")
            raise

    def execute(self, steps: list[tuple[View | None, str]]) -> tuple[list[list[dict]], list[str]]:
        """Runs each view's statement in one process, and gives their rows and the refreshes' strategies."""
        if not steps:
            return [], []
        script = ";\n".join(f"{statement};\n{END}" for _, statement in steps)
        done = self.lake.call("sql", "--format", "jsonl", script=script, status=None)
        outputs = done.stdout.split('{"end_of_result":1}\n')[:-1]
        begun = steps[: len(outputs) + 1]
        self.log += [statement for _, statement in begun if not statement.startswith(("SELECT", "WITH"))]
        if view := begun[-1][0]:
            with self.blaming(view):
                assert done.returncode == 0, f"{begun[-1][1]}\n{done.stderr[-1500:]}"
        assert done.returncode == 0, f"Seed {self.seed}: {begun[-1][1]}\n{done.stderr[-1500:]}"
        return [list(map(json.loads, output.splitlines())) for output in outputs], STRATEGY.findall(done.stderr)

    def run(self, statements: list[str], refreshed: list[View] = (), checked: list[View] = ()) -> list[Counter]:
        """Runs the statements, refreshes some views, and gives the rows of those and of the `checked` ones."""
        checked = [*refreshed, *checked]
        steps = [(self.subject_of(statement), statement) for statement in statements]
        steps += [(view, view.refresh) for view in refreshed]
        queries = [(None, f"SELECT * FROM {table}") for table in DEFINITIONS]
        queries += [(view, query) for view in checked for query in (f"SELECT * FROM {view.name}", view.query.sql)]
        results, strategies = self.execute(steps + queries)
        for view, strategy in zip(reversed(refreshed), reversed(strategies), strict=False):
            self.strategies[strategy] += 1
            with self.blaming(view):
                assert strategy != "full" or not view.is_strict
        results = iter(results[len(steps) :])
        for table in DEFINITIONS:
            self.second_opinion.load(table, next(results))
        return [self.check(view, bag(next(results)), bag(next(results))) for view in checked]

    def subject_of(self, statement: str) -> View | None:
        names = VIEW_NAME.findall(statement)[:1]
        return next((view for view in self.views if view.name in names), None)

    def check(self, view: View, stored: Counter, fresh: Counter) -> Counter:
        with self.blaming(view):
            assert_same(stored, fresh, "the view differs from its query")
            assert_same(rounded(fresh), rounded(self.second_opinion.rows(view.name)), "the query differs in DuckDB")
        return stored

    def stored_rows(self) -> list[Counter]:
        results, _ = self.execute([(view, f"SELECT * FROM {view.name}") for view in self.views])
        return list(map(bag, results))

    def add_view(self, make_query) -> str:
        """Passes over queries with no rows, which show little, and with many, which take long."""
        query = make_query()
        while len(query.sql) > 2500 or not 0 < self.second_opinion.count(query.sql) <= self.most_rows:
            query = make_query()
        # A strict view refuses to collect ordered rows through grouping sets.
        may_be_refused = "collect_list" in query.sql and re.search("ROLLUP|CUBE|GROUPING SETS", query.sql)
        view = View(f"v{len(self.views)}", query, is_strict=self.chance.random() < 0.85 and not may_be_refused)
        self.views.append(view)
        self.second_opinion.define(view.name, query.sql)
        clauses = [storage(self.chance), f"REFRESH POLICY {'INCREMENTAL STRICT' if view.is_strict else 'AUTO'}"]
        for column in of_kind(query.columns, "int", "bigint", "string")[:1]:
            layouts = ("", "", "", f"PARTITIONED BY (bucket(2, {column.sql}))", f"CLUSTER BY ({column.sql})")
            clauses.insert(0, self.chance.choice(layouts))
        return f"CREATE MATERIALIZED VIEW {view.name} {' '.join(clauses).strip()} AS {query.sql}"

    def create_views(self, number: int) -> None:
        """The first three are a diamond over `t0`, and the last may read any of the others."""
        sides = self.grammar(self.chance, TABLES[:1])
        statements = [self.add_view(lambda: sides.groups(0)), self.add_view(lambda: sides.projection(0))]
        tops = [view.table for view in self.views]
        statements.append(self.add_view(lambda: sides.joined(list(map(sides.aliased, tops)), ("JOIN", *OUTER_JOINS))))
        queries = self.grammar(self.chance, TABLES)
        statements.append(self.add_view(queries.latest_rows))
        while len(self.views) < number - 1:
            statements.append(self.add_view(lambda: queries.query(self.chance.choice(self.depths))))
        stacked = self.grammar(self.chance, [view.table for view in self.views] + TABLES[:1])
        statements.append(self.add_view(lambda: stacked.query(self.chance.choice(self.depths[:2]))))
        self.run(statements, checked=self.views)

    def some_writes(self) -> list[str]:
        tables = self.writes.some([table.sql for table in TABLES], 1, 3)
        statements = [self.writes.write(table) for table in tables for _ in range(self.chance.choice((1, 1, 2, 3)))]
        self.chance.shuffle(statements)
        return statements + self.writes.shift_levels() * (self.chance.random() < 0.4)

    def write(self) -> None:
        self.run(self.some_writes(), self.views)

    def append(self) -> None:
        self.run([self.writes.insert(table.sql) for table in self.writes.some(TABLES, 1, 3)], self.views)

    def leave_some_behind(self) -> None:
        over_tables = [view for view in self.views if not VIEW_NAME.search(view.query.sql)]
        self.run(self.some_writes(), self.writes.some(over_tables, 1, 4))

    def refresh_diamond(self) -> None:
        """The top must bring its other side up to date."""
        left, right, top = self.views[:3]
        self.run([self.writes.insert("t0"), self.writes.write("t0")], [left, top], checked=[right])

    def upkeep(self, table: str) -> str:
        return self.chance.choice(
            [
                procedure("rewrite_data_files", EVERY_FILE, table=table),
                procedure("rewrite_data_files", EVERY_FILE, table=table),
                procedure("rewrite_manifests", table=table),
                procedure("expire_snapshots", ANY_AGE, "retain_last => 1", table=table),
            ]
        )

    def maintain(self) -> None:
        names = [table.sql for table in TABLES] * 2 + [view.name for view in self.views]
        statements = [self.upkeep(name) for name in self.writes.some(names, 4, 9)]
        cut = self.chance.randint(0, len(statements))
        before = self.some_writes() * (self.chance.random() < 0.7)
        between = self.some_writes() * (self.chance.random() < 0.7)
        self.run([*before, *statements[:cut], *between, *statements[cut:]], self.views)

    def version_of(self, table: str) -> int:
        return self.lake.table(table).current_snapshot().sequence_number

    def roll_back(self, tables: list[str], first: list[str]) -> None:
        """Undoes commits that all views have read."""
        versions = {table: self.version_of(table) for table in tables}
        self.run(first + self.some_writes(), self.views)
        undone = [table for table in tables if self.version_of(table) != versions[table]]
        statements = [f"CALL system.rollback_to_snapshot('{table}', {versions[table]})" for table in undone]
        statements += self.some_writes() * (self.chance.random() < 0.7)
        for view in self.views:
            if view.is_strict and view.name not in undone and any(map(view.reads, undone)):
                self.execute([(self.subject_of(statement), statement) for statement in statements])
                with self.blaming(view):
                    assert "rolled back or replaced" in self.lake.error_of(view.refresh)
                statements = [f"{view.refresh} FULL"]
            else:
                statements.append(view.refresh)
        self.run(statements, checked=self.views)

    def roll_back_source(self) -> None:
        table = self.chance.choice(TABLES).sql
        self.roll_back([table], [self.writes.insert(table)])

    def roll_back_views(self) -> None:
        self.roll_back([view.name for view in self.writes.some(self.views, 2, 5)], [])

    def undo_unread(self) -> None:
        """No view has seen these commits, so none minds."""
        table = self.chance.choice(TABLES).sql
        rollback = f"CALL system.rollback_to_snapshot('{table}', {self.version_of(table)})"
        self.run([self.writes.insert(table), self.writes.write(table), rollback, *self.some_writes()], self.views)

    def refresh_all(self) -> str:
        self.log += [view.refresh for view in self.views]
        return "; ".join(view.refresh for view in self.views)

    def kill(self) -> None:
        self.run(self.some_writes())
        before = self.stored_rows()
        for _ in range(3):
            with self.lake.started("sql", self.refresh_all()) as process:
                refreshes = (line for line in process.stderr if STRATEGY.search(line))
                list(islice(refreshes, self.chance.randrange(len(self.views) - 1)))
                time.sleep(self.chance.random() ** 2 * 0.2)
        between = self.stored_rows()
        after = self.run([], self.views)
        for view, old, found, new in zip(self.views, before, between, after, strict=True):
            with self.blaming(view):
                assert found in (old, new), "a killed refresh left a part of its work"

    def race(self) -> None:
        self.run(self.some_writes())
        script = self.refresh_all()
        with self.lake.started("sql", script) as first, self.lake.started("sql", script) as second:
            for process in (first, second):
                _, errors = process.communicate(timeout=600)
                assert process.returncode == 0, f"Seed {self.seed}: {errors}"
        self.run([], checked=self.views)


class LargeHistory(History):
    grammar = KeyedQueries
    depths = (1, 1, 2)
    most_rows = 6000

    def create_views(self, number: int) -> None:
        self.run([self.writes.bulk_insert(table.sql, 2500) for table in TABLES])
        super().create_views(number)

    def some_writes(self) -> list[str]:
        bulk = [self.writes.bulk_write(table.sql) for table in self.writes.some(TABLES, 0, 2)]
        return bulk + [self.writes.insert("t0")] * (self.chance.random() < 0.3) + self.writes.shift_levels()


def bag(rows: list[dict]) -> Counter:
    return Counter(map(plain, rows))
