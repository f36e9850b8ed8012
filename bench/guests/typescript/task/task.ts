/** An upsert that ignores old versions, a row at a time. */

import { insert, rows, t, update } from "serac-sdk";

export default rows({
  source: { version: t.long },
  target: { version: t.long },
  copy: "all",
  merge(source, target) {
    if (target === null) return insert();
    return source.version > target.version ? update() : null;
  },
});
