/** @import { Script } from "../api/types.js" */
import { exportRows } from "../api/routes.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { toast } from "../ui/feedback.js";
import { field, select } from "../ui/fields.js";
import { bytes } from "../ui/format.js";
import { progressBar } from "./progress.js";
import { saveFile } from "./save.js";

const FORMATS = {
  spreadsheet: {
    label: "CSV for a spreadsheet",
    type: "text/csv",
    extension: "csv",
    hint: "Text that a spreadsheet would take for a formula gets a ' before it.",
  },
  csv: {
    label: "CSV for a program",
    type: "text/csv",
    extension: "csv",
    hint: "Every value is as it is stored. A spreadsheet would run text such as =1+1.",
  },
  jsonl: { label: "JSON Lines", type: "application/x-ndjson", extension: "jsonl", hint: "One object for each row." },
  parquet: {
    label: "Parquet",
    type: "application/vnd.apache.parquet",
    extension: "parquet",
    hint: "Compressed, and with the columns' types.",
  },
};

/** @type {(script: Script, stem: string) => void} The script is run again, so it must only read. */
export function askExport(script, stem) {
  let format = FORMATS.spreadsheet;
  const hint = h("span", {}, format.hint);
  const progress = progressBar();
  const chooser = select(
    Object.entries(FORMATS).map(([name, { label }]) => [name, label]),
    "spreadsheet",
    (name) => {
      format = FORMATS[/** @type {keyof typeof FORMATS} */ (name)];
      hint.textContent = format.hint;
    },
  );
  openDialog({
    title: "Export all rows",
    body: [
      h("p", {}, "The rows are read afresh, with no row limit."),
      field("Format", chooser, hint),
      progress.element,
    ],
    confirm: "Export",
    async submit(signal) {
      const name = `${stem}.${format.extension}`;
      const watcher = { signal, progress: (/** @type {number} */ size) => progress.show(`${bytes(size)} received`) };
      progress.show("Running the query…");
      try {
        const content = await exportRows(script, format.type, format === FORMATS.spreadsheet, watcher);
        saveFile(content, name);
        toast(`Exported ${name}, ${bytes(content.size)}.`);
      } catch (error) {
        if (!signal.aborted) throw error;
      } finally {
        progress.hide();
      }
    },
  });
}
