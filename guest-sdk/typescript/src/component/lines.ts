/** Turns the engine's stack, which names places in the bundle, into the authors' files and lines. */

/** Written by toolchain/lines.js. */
export interface LineTable {
  readonly files: readonly string[];
  /** The bundle's lines, parted by `;`. Each has `COLUMN:FILE:LINE` for each stretch, parted by `,`. */
  readonly lines: string;
}

const FRAME = /^\s*at (?:(.*) \()?componentize-qjs:user\.js:(\d+):(\d+)\)?$/;
const SDK_FOLDER = ".serac-sdk/";
const SHOWN_FRAMES = 8;
/** The rest of the room is for the author's own. */
const SHOWN_PACKAGE_FRAMES = 3;

/** The frames outside the SDK, innermost first, each once and on a line of its own. */
export function framesOf(stack: string, table: LineTable): string {
  const lines = table.lines.split(";");
  const frames = new Set<string>();
  for (const frame of new Set(stack.split("\n"))) {
    const [, name = "<anonymous>", line, column] = FRAME.exec(frame) ?? [];
    const stretches = lines[Number(line) - 1]?.split(",").map((stretch) => stretch.split(":").map(Number)) ?? [];
    const [, fileNumber = -1, ownLine] = stretches.findLast(([start]) => start! < Number(column)) ?? stretches[0] ?? [];
    const file = table.files[fileNumber];
    if (file === undefined || file.startsWith(SDK_FOLDER)) continue;
    if (file.includes("node_modules/") && frames.size >= SHOWN_PACKAGE_FRAMES) continue;
    // The bundler names a module's top level after its file.
    frames.add(name === "<anonymous>" || name === file ? `${file}:${ownLine}` : `${name} (${file}:${ownLine})`);
  }
  const shown = [...frames].slice(0, SHOWN_FRAMES);
  return shown.map((frame) => `\n    at ${frame}`).join("");
}
