import assert from "node:assert/strict";
import { test } from "node:test";

import { call } from "serac-sdk/testing";

import { shout } from "../functions.js";

test("text comes back in capitals, and NULL as NULL", () => {
  assert.equal(call(shout, "Zoë"), "ZOË");
  assert.equal(call(shout, null), null);
});
