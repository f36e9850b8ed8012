/** @import { FunctionKeys, Spec, Workload } from "../api/types.js" */

/** @typedef {{workload: string, user: string, pinned: number | null}} Use `user` names a task or a function. */

/** What a workload writes before the name of a component that the operator has published. */
export const SHARED_PREFIX = "shared:";

/** @type {(spec: Spec) => [name: string, keys: FunctionKeys][]} */
export function functionsOf(spec) {
  const written = Object.entries(spec.functions ?? {});
  return written.map(([name, keys]) => [name, typeof keys === "string" ? { component: keys } : keys]);
}

/** @param {Spec} spec */
function usersIn(spec) {
  return [
    ...spec.task.map(({ name, component }) => ({ user: `Task ${name}`, reference: component })),
    ...functionsOf(spec).map(([name, { component }]) => ({ user: `Function ${name}`, reference: component })),
  ];
}

/** @type {(component: string, workloads: Workload[]) => Use[]} */
export function usesOf(component, workloads) {
  return workloads.flatMap(({ name: workload, spec }) =>
    usersIn(spec).flatMap(({ user, reference }) => {
      const [name, version] = reference?.split("@") ?? [];
      return name === component ? { workload, user, pinned: version ? Number(version) : null } : [];
    }),
  );
}

/** @param {Use[]} uses */
export const workloadNames = (uses) => [...new Set(uses.map(({ workload }) => workload))];
