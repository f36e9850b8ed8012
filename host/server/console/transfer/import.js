/** @import { Place, Pushed, TableName } from "../api/types.js" */
import { isUncertain, messageOf } from "../api/errors.js";
import { catalogs, importRows, runSql } from "../api/routes.js";
import { findPlace, findTable, forgetNames } from "../catalog/lookup.js";
import { DEFAULT_NAMESPACE, isShared, quoted, sqlName } from "../catalog/names.js";
import { openDialog, openNote } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { failure, notices, toast } from "../ui/feedback.js";
import { choicesOf, field, fieldRow, select, suggestingField, textInput } from "../ui/fields.js";
import { bytes, plural } from "../ui/format.js";
import { LoadOptions } from "./load-options.js";
import { progressBar } from "./progress.js";

const CREATED = "It is created if it is missing.";
const SAFE_TO_REPEAT = "Import the same file again to be sure: its rows land only once.";

/** @type {(first: Place & {name?: string}, done: (table: TableName) => unknown) => Promise<void>} */
export async function askImport(first, done) {
  const writable = (await catalogs.list()).filter((name) => !isShared(name));
  const catalog = writable.includes(first.catalog) ? first.catalog : (writable[0] ?? "");
  const table = { catalog, namespace: first.namespace, name: first.name ?? "" };
  const options = new LoadOptions();
  const progress = progressBar();
  const picker = h("input", { type: "file", required: true });
  const namespace = textInput(table.namespace, (text) => (table.namespace = text.trim()), { required: true });
  const name = textInput(table.name, (text) => (table.name = text.trim()), { required: true });
  let suggested = "";
  picker.onchange = () => {
    if (table.name !== suggested) return;
    suggested = tableNameFor(picker.files?.[0]?.name ?? "");
    table.name = suggested;
    name.value = suggested;
  };

  /** @param {AbortSignal} signal */
  async function submit(signal) {
    const file = picker.files?.[0];
    if (!file) return;
    /** @param {number} sent */
    const showSent = (sent) =>
      sent < file.size
        ? progress.show(`${bytes(sent)} of ${bytes(file.size)} sent`, sent / file.size)
        : progress.show("Loading the rows…");
    showSent(0);
    let pushed;
    try {
      await ensureNamespace(table, signal);
      pushed = await importRows(sqlName(table), file, options.values, { signal, progress: showSent });
    } catch (error) {
      throw signal.aborted ? new Error(`The import was cancelled, but may have committed. ${SAFE_TO_REPEAT}`) : error;
    } finally {
      progress.hide();
    }
    forgetNames();
    // The server finds a table whatever the case of its name, but its page needs the name as it is stored.
    const stored = await findTable([table.catalog, ...table.namespace.split("."), table.name], table);
    await done(stored ?? table);
    const remarks = pushed.notices.map((notice) => options.advise(notice));
    // Going to another page closes every dialog, so the report comes after that.
    setTimeout(() => report({ ...pushed, notices: remarks }, stored ?? table));
  }

  openDialog({
    title: "Import a file",
    wide: true,
    body: [
      field("File", picker, "CSV, JSON Lines or Parquet, plain or gzipped. Its rows are appended in one commit."),
      fieldRow(
        field(
          "Catalog",
          select(choicesOf(writable), table.catalog, (chosen) => (table.catalog = chosen)),
        ),
        suggestingField("Namespace", namespace, () => catalogs.namespaces(table.catalog), CREATED),
        suggestingField("Table", name, () => catalogs.tables(table.catalog, table.namespace), CREATED),
      ),
      options.element,
      progress.element,
    ],
    confirm: "Import",
    explain: (error) =>
      isUncertain(error)
        ? failure(error, "The import may not have landed", SAFE_TO_REPEAT)
        : failure(options.advise(messageOf(error)), "Nothing was imported"),
    submit,
  });
}

/** @type {(place: Place, signal: AbortSignal) => Promise<void>} A push creates its table, but no namespace. */
async function ensureNamespace(place, signal) {
  const parts = [place.catalog, ...place.namespace.split(".")];
  if (await findPlace(parts, place)) return;
  const sql = `CREATE NAMESPACE IF NOT EXISTS ${parts.map(quoted).join(".")}`;
  await runSql({ sql, catalog: place.catalog, namespace: DEFAULT_NAMESPACE }, 1, signal);
}

/** @param {string} file */
function tableNameFor(file) {
  const stem = file.replace(/(\.[a-z]\w*)?(\.gz)?$/i, "");
  return stem
    .toLowerCase()
    .replace(/[^\p{L}\d]+/gu, "_")
    .replace(/^_|_$/g, "");
}

/** @type {(pushed: Pushed, table: TableName) => void} */
function report(pushed, { namespace, name }) {
  const rows = `${plural(pushed.rows, "row")} into ${namespace}.${name}`;
  const text = pushed.repeated ? `The earlier attempt had already imported ${rows}.` : `Imported ${rows}.`;
  if (pushed.notices.length > 0) openNote("The file is imported", [h("p", {}, text), notices(pushed.notices)]);
  else toast(text);
}
