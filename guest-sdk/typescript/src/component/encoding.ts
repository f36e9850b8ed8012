/** TextEncoder and TextDecoder, for UTF-8 alone. */

import { bytesOf } from "../buffers.js";
import { decodeUtf8, encodeUtf8, fromByteString, toByteString } from "../utf8.js";

// These match byte strings. A sequence's second byte has a range that depends on its first.
const FIRST_OF_THREE = String.raw`(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])`;
const FIRST_OF_FOUR = String.raw`(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])`;
const WHOLE = String.raw`(?:[\xc2-\xdf]|${FIRST_OF_THREE}|${FIRST_OF_FOUR}[\x80-\xbf])[\x80-\xbf]`;
const BEGUN = String.raw`${FIRST_OF_FOUR}[\x80-\xbf]?|${FIRST_OF_THREE}|[\xc2-\xf4]`;
const SEQUENCE = new RegExp(String.raw`(${WHOLE})|${BEGUN}|[\x80-\xff]`, "g");
const UNFINISHED = new RegExp(`(?:${BEGUN})$`);
const REPLACEMENT = "\xef\xbf\xbd";

export class TextEncoder {
  readonly encoding = "utf-8";

  encode(text = ""): Uint8Array {
    return fromByteString(encodeUtf8(String(text).toWellFormed()));
  }

  encodeInto(text: string, destination: Uint8Array): { read: number; written: number } {
    const bytes = this.encode(text);
    let written = Math.min(bytes.length, destination.length);
    while (written < bytes.length && (bytes[written]! & 0xc0) === 0x80) written--;
    const fitting = bytes.subarray(0, written);
    destination.set(fitting);
    return { read: decodeUtf8(toByteString(fitting)).length, written };
  }
}

export class TextDecoder {
  readonly encoding = "utf-8";
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  #unfinished = "";
  #isAtStart = true;

  constructor(label = "utf-8", options: { fatal?: boolean; ignoreBOM?: boolean } = {}) {
    if (!/^\s*(utf-?8|unicode-1-1-utf-8)\s*$/i.test(label)) {
      throw new RangeError(`a component's TextDecoder reads only UTF-8, not ${label}`);
    }
    this.fatal = options.fatal ?? false;
    this.ignoreBOM = options.ignoreBOM ?? false;
  }

  decode(input: ArrayBufferView | ArrayBuffer = new ArrayBuffer(0), { stream = false } = {}): string {
    const bytes = this.#unfinished + toByteString(ArrayBuffer.isView(input) ? bytesOf(input) : new Uint8Array(input));
    const dropsMark = this.#isAtStart && !this.ignoreBOM;
    this.#unfinished = stream ? (UNFINISHED.exec(bytes.slice(-3))?.[0] ?? "") : "";
    const finished = bytes.slice(0, bytes.length - this.#unfinished.length);
    this.#isAtStart = !stream || (this.#isAtStart && finished === "");
    const text = this.#text(finished);
    return dropsMark && text.startsWith("\ufeff") ? text.slice(1) : text;
  }

  #text(bytes: string): string {
    try {
      return decodeUtf8(bytes);
    } catch (error) {
      if (!(error instanceof URIError)) throw error;
      if (this.fatal) throw new TypeError("the bytes are not UTF-8", { cause: error });
      return decodeUtf8(bytes.replace(SEQUENCE, (_, whole?: string) => whole ?? REPLACEMENT));
    }
  }
}
