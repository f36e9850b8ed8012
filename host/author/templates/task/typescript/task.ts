/** A plain upsert, for tables with any columns. */

import { insert, rows, update } from "serac-sdk";

export default rows({
  // Import `t`, and name each column that the logic needs, such as `version: t.long` or `name: t.nullable(t.string)`.
  source: {},
  target: {},
  // Serac copies the columns that the tables share. To give values of your own, name their columns in `write`, and
  // pass an object to `update` or `insert`. There are also `remove` and `reject`; null keeps the row.
  copy: "all",
  merge(source, target) {
    return target === null ? insert() : update();
  },
});
