import assert from "node:assert/strict";
import { test } from "node:test";

import { run } from "serac-sdk/testing";

import task from "../phones.js";

const tables = {
  sourceColumns: "account BIGINT, typed STRING, country STRING",
  targetColumns: "account BIGINT, phone STRING, region STRING, kind STRING",
  on: ["account"],
  config: { default_country: "GB" },
};

test("the same number in another form changes nothing, and is counted", () => {
  const target = [{ account: 1n, phone: "+442079460958", region: "GB", kind: null }];
  const outcome = run(task, { ...tables, source: [{ account: 1n, typed: "(020) 7946-0958" }], target });
  assert.deepEqual(outcome.rows, target);
  assert.deepEqual(outcome.counters, { retyped: 1n });
});

test("a short number and an unknown country are rejected", () => {
  const source = [
    { account: 1n, typed: "7946" },
    { account: 2n, typed: "020 7946 0958", country: "uk" },
  ];
  const reasons = run(task, { ...tables, source }).rejects.map(({ reason }) => reason);
  assert.deepEqual(reasons, ["not a number that can be dialled from GB", "UK is not a country's code"]);
});
