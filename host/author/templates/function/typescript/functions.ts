/** SQL can call each function that this module exports, by the same name. */

import { sqlFunction, t } from "serac-sdk";

// A NULL argument gives NULL, unless its type is `t.nullable(...)`.
export const shout = sqlFunction([t.string], t.string, (text) => text.toUpperCase());
