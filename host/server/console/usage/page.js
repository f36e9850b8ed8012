/** @import { DailyUsage, Me, Storage } from "../api/types.js" */
import { usage, whoAmI } from "../api/routes.js";
import { session } from "../api/session.js";
import { button } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { empty } from "../ui/feedback.js";
import { bytes, milliseconds, relative } from "../ui/format.js";
import { card, padded, pageHeader } from "../ui/layout.js";
import { live } from "../ui/live.js";
import { limitMeter, meters } from "../ui/meters.js";
import { dailyCharts, dailyTable, lastDays, totals } from "./days.js";
import { grantList, quotaList } from "./terms.js";

const DAYS = 30;

/** @param {AbortSignal} signal */
export function usagePage(signal) {
  async function load() {
    const days = lastDays(DAYS);
    // The operator may have changed the quotas since the sign-in.
    const [me, storage, used] = await Promise.all([
      whoAmI(session.token() ?? ""),
      usage.storage(),
      usage.since(days[0] ?? ""),
    ]);
    return { me, storage, used, days };
  }
  const view = live({
    signal,
    load,
    render: ({ me, storage, used, days }) => [
      card(
        "Now",
        standing(
          me,
          storage,
          used.find(({ day }) => day === days.at(-1)),
        ),
      ),
      card(
        `The last ${DAYS} days`,
        used.length > 0
          ? [padded(totals(used)), dailyCharts(days, used), dailyTable(used)]
          : empty("chart", "Nothing was used", "Queries, imports and runs are counted here."),
      ),
      h("div", { class: "columns" }, card("Quotas", quotaList(me)), card("Granted by the operator", grantList(me))),
    ],
  });
  const refresh = button("Refresh", { icon: "refresh", action: view.refresh });
  return h(
    "div",
    { class: "page" },
    pageHeader({ title: "Usage", about: "Days begin at midnight UTC.", buttons: refresh }),
    view.element,
  );
}

/** @type {(me: Me, storage: Storage, today: DailyUsage | undefined) => HTMLElement} */
function standing({ quotas }, storage, today) {
  const sandboxQuota = 1000 * (quotas.sandbox_seconds_per_day ?? 0);
  return padded(
    meters(
      limitMeter("Stored", storage.bytes, storage.quota, bytes),
      limitMeter("Sandbox time today", today?.sandbox_ms ?? 0, sandboxQuota, milliseconds),
    ),
    h(
      "p",
      { class: "hint" },
      storage.measured_at && ["Storage was measured ", relative(storage.measured_at), ". "],
      "A write that would pass its quota fails. Expiring snapshots and DROP TABLE … PURGE make room.",
    ),
  );
}
