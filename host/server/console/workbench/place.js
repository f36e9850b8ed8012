/** @import { Place } from "../api/types.js" */
import { catalogs } from "../api/routes.js";
import { session } from "../api/session.js";
import { DEFAULT_CATALOG, DEFAULT_NAMESPACE } from "../catalog/names.js";
import { fill, h } from "../ui/dom.js";
import { choicesOf, field, select } from "../ui/fields.js";

/** @returns {Place} Where the Workbench looks up names. */
export function currentPlace() {
  return {
    catalog: session.recall("catalog") ?? DEFAULT_CATALOG,
    namespace: session.recall("namespace") ?? DEFAULT_NAMESPACE,
  };
}

/** Shows the current catalog and namespace, which the user chooses here or with `USE`. */
export class PlaceChooser {
  element = h("div", { class: "actions" });
  /** @type {string[]} */
  #catalogs = [];
  /** @type {string[]} */
  #namespaces = [];
  #chosen;

  /** @param {() => void} chosen Is called when the user chooses here. */
  constructor(chosen) {
    this.#chosen = chosen;
    this.#show();
    void this.refresh();
  }

  /** @param {Place} place */
  moveTo({ catalog, namespace }) {
    const before = currentPlace();
    if (catalog === before.catalog && namespace === before.namespace) return;
    session.remember("catalog", catalog);
    session.remember("namespace", namespace);
    if (catalog !== before.catalog) {
      this.#namespaces = [];
      void this.refresh();
    }
    this.#show();
  }

  /** The tree beside it reports a list that cannot be loaded. */
  async refresh() {
    const { catalog } = currentPlace();
    this.#catalogs = await catalogs.list().catch(() => this.#catalogs);
    const namespaces = await catalogs.namespaces(catalog).catch(() => []);
    if (catalog === currentPlace().catalog) this.#namespaces = namespaces;
    this.#show();
  }

  #show() {
    const place = currentPlace();
    /** @param {Place} chosen */
    const choose = (chosen) => {
      this.moveTo(chosen);
      this.#chosen();
    };
    const choosers = [
      select(choicesOf(this.#catalogs), place.catalog, (catalog) => choose({ catalog, namespace: DEFAULT_NAMESPACE })),
      select(choicesOf(this.#namespaces), place.namespace, (namespace) => choose({ ...place, namespace })),
    ];
    const focused = [...this.element.querySelectorAll("select")].findIndex((old) => old === document.activeElement);
    fill(
      this.element,
      choosers.map((chooser, index) => field(index === 0 ? "Catalog" : "Namespace", chooser)),
    );
    choosers[focused]?.focus();
  }
}
