import assert from "node:assert/strict";
import { test } from "node:test";

import { run } from "serac-sdk/testing";

import task from "../task.js";

test("a matched row is updated and a new one is inserted", () => {
  const outcome = run(task, {
    sourceColumns: "id BIGINT, name STRING",
    on: ["id"],
    source: [
      { id: 2n, name: "Grace" },
      { id: 3n, name: "Edsger" },
    ],
    target: [
      { id: 1n, name: "Ada" },
      { id: 2n, name: "Alan" },
    ],
  });
  const names = outcome.rows.map((row) => row["name"]);
  assert.deepEqual(names, ["Ada", "Grace", "Edsger"]);
});
