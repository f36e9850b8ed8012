// Requests whose bodies are files of any size, and that report their progress.

/** @import { Options, Query } from "./client.js" */
import { open, urlOf } from "./client.js";
import { ApiError, NO_ANSWER, noAnswer, refusal } from "./errors.js";
import { once } from "./once.js";
import { session } from "./session.js";

/** How the server ends a result whose query fails on the way. The browser may drop it with the connection. */
const CAUSE = /error: the result is incomplete: (.*)$/;
const USUAL_CAUSES = "the query failed on a later row, the connection was lost, or the browser ran out of room";

/** @typedef {{signal: AbortSignal, progress: (bytes: number) => void}} Watcher */

/**
 * Posts a file so that it lands once. It uses `XMLHttpRequest`, since `fetch` does not say how much it has sent.
 * @template T
 * @param {string[]} path
 * @param {Query} query
 * @param {File} file
 * @param {Watcher} watcher
 * @returns {Promise<T>}
 */
export function upload(path, query, file, { signal, progress }) {
  const content = JSON.stringify([query, file.size, file.lastModified]);
  return once(path, content, async (key) => {
    const exchange = new XMLHttpRequest();
    exchange.open("POST", urlOf(path, query));
    exchange.setRequestHeader("Authorization", `Bearer ${session.token()}`);
    exchange.setRequestHeader("Idempotency-Key", key);
    // The browser's own guess is unreliable: on Windows it calls CSV an Excel file.
    exchange.setRequestHeader("Content-Type", "application/octet-stream");
    exchange.upload.onprogress = (event) => progress(event.loaded);
    signal.addEventListener("abort", () => exchange.abort());
    exchange.send(file);
    await new Promise((resolve) => (exchange.onloadend = resolve));
    if (exchange.status === NO_ANSWER) throw noAnswer();
    if (exchange.status !== 200) throw refusal(exchange.status, exchange.responseText);
    return JSON.parse(exchange.responseText);
  });
}

/**
 * The whole body of an answer. One that is cut short is an error.
 * @type {(method: string, path: string[], options: Options, watcher?: Watcher) => Promise<Blob>}
 */
export async function download(method, path, options, watcher) {
  const response = await open(method, path, { ...options, signal: watcher?.signal });
  let received = 0;
  /** @type {Uint8Array[]} */
  let lastChunks = [];
  /** @type {TransformStream<Uint8Array, Uint8Array>} */
  const counter = new TransformStream({
    transform(chunk, output) {
      received += chunk.length;
      lastChunks = [...lastChunks.slice(-1), chunk];
      watcher?.progress(received);
      output.enqueue(chunk);
    },
  });
  try {
    return await new Response(response.body?.pipeThrough(counter)).blob();
  } catch (error) {
    if (watcher?.signal.aborted) throw error;
    const decoder = new TextDecoder();
    const ending = lastChunks.map((chunk) => decoder.decode(chunk, { stream: true })).join("");
    const message = `The download broke off, so nothing was saved: ${CAUSE.exec(ending)?.[1] ?? USUAL_CAUSES}`;
    throw new ApiError(NO_ANSWER, { kind: "network", message });
  }
}
