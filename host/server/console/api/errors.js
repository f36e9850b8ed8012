/** @import { Failure, Statement } from "./types.js" */
import { isObject, parseJson } from "./json.js";

export const NO_ANSWER = 0;

export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {Pick<Failure, "kind" | "message">} failure
   * @param {Statement[]} statements Of a script, those that were begun.
   */
  constructor(status, { kind, message }, statements = []) {
    super(message);
    this.status = status;
    this.kind = kind;
    this.statements = statements;
  }
}

export function noAnswer() {
  return new ApiError(NO_ANSWER, { kind: "network", message: "The server did not answer. Check that it is running." });
}

/** @type {(status: number, body: string) => ApiError} */
export function refusal(status, body) {
  try {
    const { error, statements } = /** @type {{error: Failure, statements?: Statement[]}} */ (parseJson(body));
    return new ApiError(status, error, statements);
  } catch {
    // A proxy in front of the server has its own error pages.
    return new ApiError(status, { kind: "http", message: `The server answered with status ${status}.` });
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return isObject(error) && typeof error.message === "string" ? error.message : String(error);
}

/**
 * @param {unknown} error
 * @param {...number} statuses
 */
export function hasStatus(error, ...statuses) {
  return error instanceof ApiError && statuses.includes(error.status);
}

/**
 * Whether a request that ended so may have taken effect, beyond what the error reports.
 * @param {unknown} error
 */
export function isUncertain(error) {
  if (!(error instanceof ApiError)) return true;
  const last = error.statements.at(-1);
  if (last) return last.status === "unknown";
  return error.status === NO_ANSWER || error.status >= 500;
}
