/**
 * QuickJS has no TextDecoder, and a loop over bytes is slow there. So text goes through a *byte string*, which has a
 * character for each byte, and which built-in functions can convert.
 */

interface Base64 {
  prototype: { toBase64?: (this: Uint8Array) => string };
  fromBase64?: (text: string) => Uint8Array;
}

// Node, where unit tests run, has these only from version 25.
const { fromBase64, prototype } = Uint8Array as unknown as Base64;
const { toBase64 } = prototype;

export function toByteString(bytes: Uint8Array): string {
  if (toBase64) return atob(toBase64.call(bytes));
  return Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
}

export function fromByteString(bytes: string): Uint8Array {
  if (fromBase64) return fromBase64(btoa(bytes));
  return Uint8Array.from(bytes, (character) => character.charCodeAt(0));
}

/** Throws a URIError for bytes that are not UTF-8. */
export function decodeUtf8(byteString: string): string {
  return decodeURIComponent(escape(byteString));
}

/** Gives a byte string. Throws a URIError for a lone surrogate. */
export function encodeUtf8(text: string): string {
  return unescape(encodeURI(text));
}
