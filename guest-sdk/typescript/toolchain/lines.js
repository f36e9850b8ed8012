import { eachMapping } from "@jridgewell/trace-mapping";

/**
 * A source map, cut down to what src/component/lines.ts needs. It goes on a line of its own before the bundle.
 * @param {import("@jridgewell/trace-mapping").TraceMap} map
 */
export function lineTable(map) {
  const files = new Map(map.sources.map((source, number) => [source, number]));
  /** @type {string[][]} */
  const lines = [];
  let previous = "";
  eachMapping(map, ({ generatedLine, generatedColumn, source, originalLine }) => {
    const stretches = (lines[generatedLine] ??= []);
    const place = `${files.get(source) ?? -1}:${originalLine ?? 0}`;
    if (stretches.length === 0 || place !== previous) stretches.push(`${generatedColumn}:${place}`);
    previous = place;
  });
  return `const $seracLines = ${JSON.stringify({ files: map.sources, lines: lines.join(";") })};\n`;
}
