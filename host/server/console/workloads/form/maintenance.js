/** @import { Spec } from "../../api/types.js" */
import { fill, h } from "../../ui/dom.js";
import { checkbox, field, fieldRow } from "../../ui/fields.js";
import { card, padded } from "../../ui/layout.js";
import * as bind from "./bind.js";

/** What `serac new` and `serac mirror` write too. */
export const usualMaintenance = () => ({ expire_after: "1h", keep_snapshots: 100 });

/** @param {Spec} spec */
export function maintenanceCard(spec) {
  const details = h("div");
  // It keeps its values while maintenance is off.
  const maintenance = spec.maintenance ?? usualMaintenance();

  function show() {
    const unmaintained = h("p", { class: "hint" }, "Without it, each run adds a snapshot, and none expires.");
    fill(details, spec.maintenance ? maintenanceFields(maintenance) : unmaintained);
  }

  show();
  const toggle = checkbox("Expire old snapshots, compact and remove orphan files", Boolean(spec.maintenance), (on) => {
    bind.put(spec, "maintenance", on && maintenance);
    show();
  });
  return card("Maintenance", padded(toggle, details));
}

/** @param {bind.Keys} maintenance */
function maintenanceFields(maintenance) {
  return fieldRow(
    field("Expire after", bind.text(maintenance, "expire_after"), "An age, such as 7d. Time travel ends there."),
    field("Snapshots to keep", bind.wholeNumber(maintenance, "keep_snapshots", "1"), "The newest stay, however old."),
    field("Every", bind.text(maintenance, "every", { placeholder: "As needed" }), "A fixed interval, such as 6h."),
  );
}
