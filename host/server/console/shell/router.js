import { componentsPage } from "../components/list.js";
import { componentPage } from "../components/page.js";
import { runPage } from "../runs/page.js";
import { secretsPage } from "../secrets/page.js";
import { tablesPage } from "../tables/page.js";
import { tokensPage } from "../tokens/page.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { usagePage } from "../usage/page.js";
import { workbenchPage } from "../workbench/page.js";
import { formPage } from "../workloads/form/page.js";
import { workloadsPage } from "../workloads/list.js";
import { workloadPage } from "../workloads/page.js";
import { links } from "./links.js";

/** @typedef {(signal: AbortSignal, ...names: string[]) => HTMLElement} PageMaker The signal says that it was left. */

/** @type {[pattern: RegExp, section: string, page: PageMaker][]} */
const ROUTES = [
  [/^(?:workbench)?$/, "Workbench", workbenchPage],
  [/^workloads$/, "Workloads", workloadsPage],
  [/^new-workload$/, "Workloads", formPage],
  [/^workloads\/([^/]+)$/, "Workloads", workloadPage],
  [/^workloads\/([^/]+)\/edit$/, "Workloads", formPage],
  [/^runs\/([^/]+)$/, "Workloads", runPage],
  [/^components$/, "Components", componentsPage],
  [/^components\/([^/]+)$/, "Components", componentPage],
  [/^tables$/, "Tables", tablesPage],
  [/^tables\/([^/]+)\/([^/]+)\/([^/]+)$/, "Tables", tablesPage],
  [/^secrets$/, "Secrets", secretsPage],
  [/^tokens$/, "Tokens", tokensPage],
  [/^usage$/, "Usage", usagePage],
];

/** @type {(hash: string, signal: AbortSignal) => {section: string, title: string, page: HTMLElement}} */
export function route(hash, signal) {
  for (const [pattern, section, page] of ROUTES) {
    const names = decoded(pattern.exec(hash.replace(/^#\/?/, ""))?.slice(1));
    if (names) return { section, title: names.at(-1) ?? section, page: page(signal, ...names) };
  }
  const back = h("a", { href: links.workbench }, "Go to the Workbench");
  return { section: "", title: "Not found", page: empty("warning", "There is no such page", back) };
}

/** @param {string[] | undefined} segments */
function decoded(segments) {
  try {
    return segments?.map(decodeURIComponent);
  } catch {
    return undefined;
  }
}
