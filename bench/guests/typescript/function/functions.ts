import { sqlFunction, t } from "serac-sdk";

export const add = sqlFunction([t.long, t.long], t.long, (left, right) => left + right);
