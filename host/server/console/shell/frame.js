/** @import { IconName } from "../ui/icons.js" */
import { session } from "../api/session.js";
import { actions, button } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { toasts } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { brand } from "./brand.js";
import { links } from "./links.js";
import { route } from "./router.js";
import { switchTheme } from "./theme.js";

/** @type {[string, IconName, string][]} */
const SECTIONS = [
  ["Workbench", "workbench", links.workbench],
  ["Workloads", "workload", links.workloads],
  ["Components", "component", links.components],
  ["Tables", "table", links.tables],
  ["Secrets", "lock", links.secrets],
  ["Tokens", "key", links.tokens],
  ["Usage", "chart", links.usage],
];

/** Shows the navigation, and beside it the page that the address names. */
export function showFrame() {
  const main = h("main", { tabindex: -1 });
  const items = SECTIONS.map(([label, picture, href]) => h("a", { href }, icon(picture), h("span", {}, label)));
  let visit = new AbortController();

  function showPage() {
    visit.abort();
    visit = new AbortController();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    const { section, title, page } = route(location.hash, visit.signal);
    for (const item of items) item.ariaCurrent = item.textContent === section ? "page" : null;
    document.title = `${title} · Serac`;
    fill(main, page);
    main.scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }

  const skip = h("button", { class: "button skip", onclick: () => main.focus() }, "Skip to content");
  const rail = h("header", { class: "rail" }, brand(), h("nav", { "aria-label": "Sections" }, items), account());
  fill(document.body, skip, h("div", { class: "frame" }, rail, main), toasts);
  addEventListener("hashchange", showPage);
  showPage();
}

function account() {
  const { tenant, role, version } = session.me();
  return h(
    "div",
    { class: "account" },
    h(
      "div",
      { title: `Serac ${version}` },
      h("strong", {}, tenant),
      h("span", {}, role === "read" ? "read only" : role),
    ),
    actions(
      button("Switch theme", { icon: "theme", iconOnly: true, tone: "quiet", action: switchTheme }),
      button("Sign out", { icon: "leave", iconOnly: true, tone: "quiet", action: session.end }),
    ),
  );
}
