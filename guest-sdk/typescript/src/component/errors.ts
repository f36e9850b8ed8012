import { SeracError, show } from "../error.js";
import { framesOf, type LineTable } from "./lines.js";
import { trailOf } from "./trail.js";

/** The bundle's first line declares this. */
declare const $seracLines: LineTable;

/** The host shows 2,048 bytes of an error, and the frames must be among them. */
const MESSAGE_CHARACTERS = 500;
const SHOWN_CAUSES = 2;

export function authorsFrames(error: Error): string {
  return framesOf(String(error.stack), $seracLines);
}

/** What was thrown, and where. */
export function describe(thrown: unknown, causes = SHOWN_CAUSES): string {
  if (thrown === null) return `out of memory, or the code threw null${trailOf(thrown)}`;
  if (!(thrown instanceof Error)) return shorten(`the code threw ${show(thrown)}`) + trailOf(thrown);
  const message = thrown instanceof SeracError ? thrown.message : `${thrown.name}: ${thrown.message}`;
  const cause = thrown.cause instanceof Error && causes > 0 ? `\nCaused by ${describe(thrown.cause, causes - 1)}` : "";
  return shorten(message) + (authorsFrames(thrown) || trailOf(thrown)) + cause;
}

function shorten(message: string): string {
  return message.length > MESSAGE_CHARACTERS ? `${message.slice(0, MESSAGE_CHARACTERS)}...` : message;
}
