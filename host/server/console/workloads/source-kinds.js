// How each kind of source is named, and how its positions are worded.

/** @import { SourceKind, SourceProgress, TrackSpec } from "../api/types.js" */
import { plural } from "../ui/format.js";

/**
 * `unit` is what the source's backlog is counted in, and `mark` what one of its positions is called.
 * @type {Record<SourceKind, {title: string, unit: string, mark: string}>}
 */
export const SOURCE_KINDS = {
  iceberg: { title: "Iceberg table", unit: "snapshot", mark: "snapshot" },
  files: { title: "Files", unit: "file", mark: "file" },
  delta: { title: "Delta table", unit: "version", mark: "version" },
  postgres: { title: "PostgreSQL table", unit: "commit", mark: "LSN" },
};

/** @type {(track: TrackSpec) => SourceKind} */
export function kindOf(track) {
  const named = /** @type {const} */ (["files", "delta", "postgres"]).find((key) => typeof track[key] === "string");
  return named ?? "iceberg";
}

/** @param {Pick<SourceProgress, "kind">} source */
export const wordsFor = (source) => SOURCE_KINDS[source.kind ?? "iceberg"];

/** @param {Pick<SourceProgress, "kind" | "pending_snapshots">} source */
export const unreadText = (source) => plural(source.pending_snapshots, wordsFor(source).unit);

/**
 * A position in PostgreSQL's log is shown as PostgreSQL writes it.
 * @type {(source: SourceProgress, position: string) => string}
 */
export function positionText({ kind }, position) {
  if (kind !== "postgres") return position;
  const halves = [BigInt(position) >> 32n, BigInt(position) & 0xffffffffn];
  return halves.map((half) => half.toString(16).toUpperCase()).join("/");
}
