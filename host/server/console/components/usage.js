/** @import { Workload } from "../api/types.js" */

/** @typedef {{workload: string, task: string, pinned: number | null}} Use */

/** What a task writes before the name of a component that the operator has published. */
export const SHARED_PREFIX = "shared:";

/** @type {(component: string, workloads: Workload[]) => Use[]} */
export function usesOf(component, workloads) {
  return workloads.flatMap(({ name: workload, spec }) =>
    spec.task.flatMap((task) => {
      const [name, version] = task.component?.split("@") ?? [];
      return name === component ? { workload, task: task.name, pinned: version ? Number(version) : null } : [];
    }),
  );
}

/** @param {Use[]} uses */
export const workloadNames = (uses) => [...new Set(uses.map(({ workload }) => workload))];
