/** @import { Page } from "./types.js" */
import { noAnswer, refusal } from "./errors.js";
import { parseJson, writeJson } from "./json.js";
import { once } from "./once.js";
import { session } from "./session.js";

const RETRIES_OVER_QUOTA = 3;
const LONGEST_PAUSE_SECONDS = 3;

/**
 * @typedef {Record<string, string | number | null | undefined>} Query
 * @typedef {object} Options
 * @property {Query} [query]
 * @property {unknown} [body] A blob is sent as it is, and any other value as JSON.
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 * @property {string} [token] Instead of the session's.
 */

/**
 * @template T
 * @param {string} method
 * @param {string[]} path The segments after /api/v1, not encoded.
 * @param {Options} options
 * @returns {Promise<T>}
 */
export async function request(method, path, options = {}) {
  const response = await open(method, path, options);
  const text = await arrived(response.text(), options.signal);
  return /** @type {T} */ (text ? parseJson(text) : null);
}

/**
 * A request that is safe to make again after its answer was lost.
 * @template T
 * @param {string} method
 * @param {string[]} path
 * @param {Options} options
 * @returns {Promise<T>}
 */
export function requestOnce(method, path, options) {
  const content = writeJson({ query: options.query, body: options.body });
  return once(path, content, (key) => request(method, path, { ...options, headers: { "Idempotency-Key": key } }));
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

/**
 * A successful response, whose body is yet to be read.
 * @type {(method: string, path: string[], options: Options) => Promise<Response>}
 */
export async function open(method, path, options) {
  let response = await send(method, path, options);
  for (let retry = 0; method === "GET" && response.status === 429 && retry < RETRIES_OVER_QUOTA; retry++) {
    const seconds = Math.min(Number(response.headers.get("Retry-After")) || 1, LONGEST_PAUSE_SECONDS);
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    response = await send(method, path, options);
  }
  if (response.ok) return response;
  // The token has expired or was revoked. Starting afresh leads to the sign-in page, which says so.
  if (response.status === 401 && options.token === undefined) location.reload();
  throw refusal(response.status, await arrived(response.text(), options.signal));
}

/** @type {(path: string[], query?: Query) => URL} */
export function urlOf(path, query = {}) {
  const url = new URL(`/api/v1/${path.map(encodeURIComponent).join("/")}`, location.origin);
  for (const [key, value] of Object.entries(query)) {
    if (value !== null && value !== undefined) url.searchParams.set(key, String(value));
  }
  return url;
}

/** @type {(method: string, path: string[], options: Options) => Promise<Response>} */
function send(method, path, options) {
  const { body, signal } = options;
  const headers = new Headers(options.headers);
  headers.set("Authorization", `Bearer ${options.token ?? session.token()}`);
  const isJson = body !== undefined && !(body instanceof Blob);
  if (isJson) headers.set("Content-Type", "application/json");
  const content = isJson ? writeJson(body) : body;
  return arrived(
    fetch(urlOf(path, options.query), { method, headers, body: content, signal, cache: "no-store" }),
    signal,
  );
}

/** @type {<T>(pending: Promise<T>, signal: AbortSignal | undefined) => Promise<T>} */
async function arrived(pending, signal) {
  try {
    return await pending;
  } catch (error) {
    throw signal?.aborted ? error : noAnswer();
  }
}
