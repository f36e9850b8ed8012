"""The console as a user drives it: by the labels and roles of its controls."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import ConsoleMessage, Locator, Page, Request, Route, expect


def fact(within: Locator, term: str) -> Locator:
    """The value that a list of terms gives for one."""
    return within.get_by_role("term").filter(has_text=re.compile(f"^{re.escape(term)}$")).locator("+ dd")


def cells(table: Locator) -> list[tuple[str, ...]]:
    expect(table).to_be_visible()
    return [tuple(row.locator("td").all_text_contents()) for row in table.locator("tbody tr").all()]


def expect_counts(within: Locator, **counts: int) -> None:
    """A count that is not given must be 0."""
    for kind in ("read", "inserted", "updated", "deleted", "rejected"):
        expect(fact(within, kind.capitalize())).to_have_text(str(counts.get(kind, 0)))


class Console:
    def __init__(self, page: Page, origin: str):
        self.page, self.origin = page, origin
        self.faults: list[str] = []
        self.heading = page.get_by_role("heading", level=1)
        self.dialog = page.get_by_role("dialog")
        self.alert = page.get_by_role("alert")
        self.results = self.region("Results")
        self.rows_shown = self.results.get_by_role("table", name="Rows", exact=True)
        self.tree = page.get_by_role("navigation", name="Catalogs")
        page.on("request", self.check_request)
        page.on("console", self.check_message)
        page.on("pageerror", lambda error: self.faults.append(f"script error: {error.stack or error}"))
        page.goto(origin)

    def check_request(self, request: Request) -> None:
        if not request.url.removeprefix("blob:").startswith(f"{self.origin}/"):
            self.faults.append(f"request to {request.url}")

    def check_message(self, message: ConsoleMessage) -> None:
        """Chromium logs each breach of the content policy as an error, and also each refusal by the API."""
        is_refusal = "/api/v1/" in message.location["url"] and "responded with a status of 4" in message.text
        if message.type == "error" and not is_refusal:
            self.faults.append(f"{message.text} at {message.location['url']}")

    @contextmanager
    def expecting_a_broken_connection(self) -> Iterator[None]:
        with self.page.expect_console_message(lambda message: "net::ERR_" in message.text):
            yield
        self.faults[:] = [fault for fault in self.faults if "net::ERR_" not in fault]

    @contextmanager
    def losing_the_answer(self, url: str) -> Iterator[None]:
        """The next such request reaches the server, which carries it out."""

        def lose(route: Route) -> None:
            assert route.fetch().ok
            route.abort()

        self.page.route(url, lose, times=1)
        with self.expecting_a_broken_connection():
            yield

    def region(self, name: str, within: Locator | None = None) -> Locator:
        return (within or self.page).get_by_role("region", name=name, exact=True)

    def button(self, name: str, within: Locator | None = None) -> Locator:
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def link(self, name: str, within: Locator | None = None) -> Locator:
        return (within or self.page).get_by_role("link", name=name, exact=True)

    def field(self, label: str, within: Locator | None = None) -> Locator:
        return (within or self.page).get_by_label(label, exact=True)

    def fill(self, values: dict[str, str], within: Locator | None = None) -> None:
        for label, value in values.items():
            control = self.field(label, within)
            if control.get_attribute("contenteditable"):
                # An editor draws only the lines in view, and `fill` would replace only those.
                control.press("ControlOrMeta+a")
                control.press("Backspace")
                self.page.keyboard.insert_text(value)
            else:
                control.fill(value)

    def code(self, label: str) -> str:
        """All the text of an editor, also what is out of view."""
        return self.field(label).evaluate("content => content.getRootNode().host.value")

    def sign_in(self, token: str) -> None:
        self.field("Access token").fill(token)
        self.button("Sign in").click()

    def go(self, section: str) -> None:
        self.link(section, self.page.get_by_role("navigation", name="Sections")).click()
        expect(self.heading).to_have_text(section)

    def submit(self, sql: str) -> None:
        self.go("Workbench")
        self.fill({"SQL": sql})
        with self.page.expect_request("**/api/v1/sql"):
            self.button("Run").click()

    def execute(self, sql: str) -> None:
        self.submit(sql)
        self.expect_done()

    def expect_done(self) -> None:
        outcome = self.results.get_by_role("status").filter(has_text="Done").or_(self.results.get_by_role("alert"))
        expect(outcome).to_be_visible()
        assert outcome.text_content().startswith("Done")

    def rows(self, sql: str) -> list[tuple[str, ...]]:
        self.execute(sql)
        return cells(self.rows_shown)

    def open_workload(self, name: str) -> None:
        self.go("Workloads")
        self.link(name).click()
        expect(self.heading).to_have_text(name)

    def edit(self, workload: str) -> None:
        self.open_workload(workload)
        self.button("Edit").click()
        expect(self.heading).to_have_text("Edit workload")

    def save(self, workload: str) -> None:
        self.button("Save").click()
        expect(self.heading).to_have_text(workload)

    def start(self, workload: str, status: str = "Succeeded", button: str = "Start") -> None:
        """Ends on the run's page."""
        self.open_workload(workload)
        self.button(button).click()
        self.expect_run(status)

    def expect_run(self, status: str) -> None:
        shown = self.page.get_by_role("status", name="Run status")
        expect(shown).to_have_text(re.compile(f"{status}|Succeeded|Failed|Cancelled|Skipped"))
        assert shown.text_content() == status, self.page.get_by_role("main").inner_text()

    def open_table(self, namespace: str, table: str) -> None:
        """The tree must not have been opened before."""
        self.go("Tables")
        self.tree.get_by_text(namespace, exact=True).click()
        self.link(table, self.tree).click()
        expect(self.heading).to_have_text(table)
