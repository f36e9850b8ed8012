/** An upsert that ignores old versions, on column buffers. Neither table may have a NULL version. */

import { columns } from "serac-sdk";

export default columns((context, plan) => {
  const sourceVersion = plan.read(context.source.column("version"));
  const targetVersion = plan.read(context.target.column("version"));
  plan.copyByName();

  return (batch, actions) => {
    const { length, hasTarget } = batch;
    const incoming = batch.column(sourceVersion).values(BigInt64Array);
    const stored = batch.column(targetVersion).values(BigInt64Array);
    for (let row = 0; row < length; row++) {
      if (!hasTarget[row]) actions.insert(row);
      else if (incoming[row]! > stored[row]!) actions.update(row);
    }
  };
});
