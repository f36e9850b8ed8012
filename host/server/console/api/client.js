/** @import { Failure, Page } from "./types.js" */
import { isObject, parseJson, writeJson } from "./json.js";
import { session } from "./session.js";

const RETRIES_OVER_QUOTA = 3;
const LONGEST_PAUSE_SECONDS = 3;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if no answer came.
   * @param {Pick<Failure, "kind" | "message">} failure
   */
  constructor(status, { kind, message }) {
    super(message);
    this.status = status;
    this.kind = kind;
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return isObject(error) && typeof error.message === "string" ? error.message : String(error);
}

/**
 * @typedef {Record<string, string | number | null | undefined>} Query
 * @typedef {{query?: Query, body?: unknown, signal?: AbortSignal, token?: string}} Options
 */

/**
 * @template T
 * @param {string} method
 * @param {string[]} path The segments after /api/v1, not encoded.
 * @param {Options} options
 * @returns {Promise<T>}
 */
export async function request(method, path, options = {}) {
  let { response, text } = await send(method, path, options);
  for (let retry = 0; method === "GET" && response.status === 429 && retry < RETRIES_OVER_QUOTA; retry++) {
    const seconds = Math.min(Number(response.headers.get("Retry-After")) || 1, LONGEST_PAUSE_SECONDS);
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    ({ response, text } = await send(method, path, options));
  }
  if (response.ok) return /** @type {T} */ (text ? parseJson(text) : null);
  // The token was revoked. Starting afresh leads to the sign-in page, which says so.
  if (response.status === 401 && options.token === undefined) location.reload();
  throw new ApiError(response.status, failureIn(text, response.status));
}

/**
 * Every item of a paged list.
 * @template T
 * @param {string[]} path
 * @param {Query} query
 * @returns {Promise<T[]>}
 */
export async function everyItem(path, query = {}) {
  const items = [];
  /** @type {string | null} */
  let after = null;
  do {
    /** @type {Page<T>} */
    const page = await request("GET", path, { query: { ...query, limit: 1000, after } });
    items.push(...page.items);
    after = page.next;
  } while (after !== null);
  return items;
}

/** @type {(method: string, path: string[], options: Options) => Promise<{response: Response, text: string}>} */
async function send(method, path, { query = {}, body, signal, token }) {
  const url = new URL(`/api/v1/${path.map(encodeURIComponent).join("/")}`, location.origin);
  for (const [key, value] of Object.entries(query)) {
    if (value !== null && value !== undefined) url.searchParams.set(key, String(value));
  }
  const headers = new Headers({ Authorization: `Bearer ${token ?? session.token()}` });
  if (body !== undefined) headers.set("Content-Type", body instanceof Blob ? "application/wasm" : "application/json");
  const content = body === undefined || body instanceof Blob ? body : writeJson(body);
  try {
    const response = await fetch(url, { method, headers, body: content, signal, cache: "no-store" });
    return { response, text: await response.text() };
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new ApiError(0, { kind: "network", message: "The server did not answer. Check that it is running." });
  }
}

/** @type {(text: string, status: number) => Pick<Failure, "kind" | "message">} */
function failureIn(text, status) {
  try {
    const { kind, message } = JSON.parse(text).error;
    return { kind, message };
  } catch {
    // A proxy in front of the server has its own error pages.
    return { kind: "http", message: `The server answered with status ${status}.` };
  }
}
