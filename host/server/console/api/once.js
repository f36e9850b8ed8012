// Idempotency keys, with which a write that is sent again takes effect once.

import { hasStatus, isUncertain } from "./errors.js";
import { session } from "./session.js";

/** `crypto.randomUUID` is missing where the console is served without TLS. */
function newKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Sends a write under a new key, or under that of the route's last write if that was the same and its outcome is
 * unknown. The key outlasts a reload of the page.
 * @template T
 * @param {string[]} path
 * @param {string} content What tells this write from others to the route.
 * @param {(key: string) => Promise<T>} send
 * @returns {Promise<T>}
 */
export async function once(path, content, send) {
  const slot = `unsettled.${JSON.stringify(path)}`;
  /** @type {{content: string, key: string} | null} */
  const earlier = JSON.parse(session.recall(slot) ?? "null");
  const isRepeat = earlier?.content === content;
  const key = isRepeat ? earlier.key : newKey();
  session.remember(slot, JSON.stringify({ content, key }));
  try {
    const answer = await send(key);
    session.forget(slot);
    return answer;
  } catch (error) {
    // That a repeat is turned away for now says nothing of the first attempt.
    const isStillOpen = isUncertain(error) || (isRepeat && hasStatus(error, 408, 429));
    if (!isStillOpen) session.forget(slot);
    throw error;
  }
}
