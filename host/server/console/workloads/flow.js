// What feeds what in a workload: its tasks, their tables, and the edges between them.

/**
 * @import { SourceKind, SourceProgress, TableName, TaskSpec, TaskStanding, TrackSpec } from "../api/types.js"
 */
import { sqlName } from "../catalog/names.js";
import { listOf } from "./describe.js";
import { reaches } from "./layers.js";
import { kindOf } from "./source-kinds.js";
import { refreshesView } from "./views.js";

/**
 * @typedef {{kind: "task", name: string, task: TaskSpec}} TaskNode
 * @typedef {{kind: "table", name: string, table: TableName, isView: boolean}} TableNode
 * @typedef {{kind: "outside", name: string, source: SourceKind, place: string}} OutsideNode A source in no catalog.
 * @typedef {TaskNode | TableNode | OutsideNode} FlowNode
 * @typedef {{from: FlowNode, to: FlowNode, kind: "follows" | "reads" | "writes" | "after",
 *   progress?: SourceProgress | null}} FlowEdge
 */

export class Flow {
  /** @type {FlowNode[]} */
  nodes = [];
  /** @type {FlowEdge[]} */
  edges = [];
  /** @type {TableName[]} Those that the server has found come first. */
  #known;

  /**
   * @param {TaskSpec[]} tasks
   * @param {TaskStanding[]} standings A task that has none is drawn without its tables.
   */
  constructor(tasks, standings) {
    const found = standings.flatMap(({ source_table, target_table, view_sources = [] }) => [
      source_table,
      target_table,
      ...view_sources.map(({ table }) => table),
    ]);
    this.#known = [...found, ...standings.map(({ named }) => named.target)].filter((table) => table !== null);
    /** @type {TaskNode[]} */
    const steps = tasks.map((task) => ({ kind: "task", name: task.name, task }));
    this.nodes.push(...steps);
    for (const step of steps) {
      const standing = standings.find(({ name }) => name === step.name);
      if (standing) this.#connect(step, standing);
    }
    for (const to of steps) {
      const awaited = steps.filter(({ name }) => listOf(to.task.after).includes(name));
      // Where a table joins two tasks, it shows their order too.
      const unjoined = awaited.filter((from) => !reaches(this.edges, from, to));
      for (const from of unjoined) this.edges.push({ from, to, kind: "after" });
    }
  }

  /** @type {(step: TaskNode, standing: TaskStanding) => void} */
  #connect(step, { source, source_table, view_sources, target_table, named }) {
    const { task } = step;
    const isView = refreshesView(task);
    /** @type {(from: FlowNode, kind: FlowEdge["kind"], progress?: SourceProgress | null) => void} */
    const feed = (from, kind, progress) => {
      const isNew = !this.edges.some((edge) => edge.from === from && edge.to === step);
      if (isNew) this.edges.push({ from, to: step, kind, progress });
    };

    for (const { name, table, progress } of view_sources ?? []) {
      feed(table ? this.#table(table) : this.#outside("delta", name, name), "follows", progress);
    }
    const tracked = task.track && this.#tracked(task.track, source_table ?? this.#spelled(named.source, task));
    if (tracked) feed(tracked, "follows", source);

    const written = target_table ?? this.#spelled(named.target, task);
    const target = written && this.#table(written);
    for (const read of view_sources ? [] : named.read) {
      const node = this.#table(this.#spelled(read, task) ?? read);
      if (node !== target) feed(node, isView ? "follows" : "reads");
    }
    if (!target) return;
    target.isView ||= isView;
    this.edges.push({ from: step, to: target, kind: "writes" });
  }

  /** @type {(track: TrackSpec, table: TableName | null) => FlowNode | null} */
  #tracked(track, table) {
    const kind = kindOf(track);
    if (kind === "iceberg") return table && this.#table(table);
    const place = track[kind] ?? "";
    return this.#outside(kind, kind === "postgres" ? (track.table ?? "") : place, place);
  }

  /**
   * A statement may write a table's name in another case than the catalog does.
   * @type {(table: TableName | null, task: TaskSpec) => TableName | null}
   */
  #spelled(table, task) {
    if (table === null || task.case_sensitive === true) return table;
    const folded = sqlName(table).toLowerCase();
    return this.#known.find((known) => sqlName(known).toLowerCase() === folded) ?? table;
  }

  /** @type {(table: TableName) => TableNode} */
  #table(table) {
    const tables = this.nodes.filter((node) => node.kind === "table");
    const name = `${table.namespace}.${table.name}`;
    const known = tables.find((node) => sqlName(node.table) === sqlName(table));
    return known ?? this.#add({ kind: "table", name, table, isView: false });
  }

  /** @type {(source: SourceKind, name: string, place: string) => FlowNode} */
  #outside(source, name, place) {
    const outside = this.nodes.filter((node) => node.kind === "outside");
    const known = outside.find((node) => node.source === source && node.name === name && node.place === place);
    return known ?? this.#add({ kind: "outside", name, source, place });
  }

  /** @type {<Node extends FlowNode>(node: Node) => Node} */
  #add(node) {
    this.nodes.push(node);
    return node;
  }
}
