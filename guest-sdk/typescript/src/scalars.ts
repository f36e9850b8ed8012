/** How each primitive type lies in its buffers. */

import { bytesOf, type Layout, NO_BYTES, packBits, view } from "./buffers.js";
import { Decimal, powerOfTen } from "./decimal.js";
import { LocalDate, LocalTime, Timestamp } from "./time.js";
import { decodeUtf8, encodeUtf8, fromByteString, toByteString } from "./utf8.js";
import type { Buffers } from "./wire.js";

export type Getter = (index: number) => unknown;

export interface Scalar<Stored = unknown> {
  /** What a written value must be, for messages. */
  readonly expected: string;
  /** For types that store one number for each value. */
  readonly layout?: Layout;
  /** What is stored under a NULL. */
  readonly blank: Stored;
  getter(buffers: Buffers): Getter;
  /** Gives undefined for a value that does not fit. */
  store(value: unknown): Stored | undefined;
  pack(stored: Stored[]): { values: Uint8Array; offsets?: Uint8Array };
}

const MIN_LONG = -(2n ** 63n);
const MAX_LONG = 2n ** 63n - 1n;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

function asLong(value: unknown): bigint | undefined {
  return typeof value === "bigint" && value >= MIN_LONG && value <= MAX_LONG ? value : undefined;
}

type NumericLayout<Stored> = Layout & (new (length: number) => ArrayBufferView & { set(values: Stored[]): void });

function numeric<Stored extends number | bigint>(
  layout: NumericLayout<Stored>,
  expected: string,
  store: (value: unknown) => Stored | undefined,
  load?: (stored: Stored) => unknown,
): Scalar<Stored> {
  return {
    expected,
    layout,
    blank: (layout.name === "BigInt64Array" ? 0n : 0) as Stored,
    getter(buffers) {
      const values = view(layout, buffers.values, buffers.length);
      return load ? (index) => load(values[index] as Stored) : (index) => values[index];
    },
    store,
    pack(stored) {
      // Given the array itself, the constructor would go through its iterator, which is slow.
      const numbers = new layout(stored.length);
      numbers.set(stored);
      return { values: bytesOf(numbers) };
    },
  };
}

const boolean: Scalar<boolean> = {
  expected: "a boolean",
  blank: false,
  getter({ values }) {
    return (index) => (values[index >> 3]! & (1 << (index & 7))) !== 0;
  },
  store: (value) => (typeof value === "boolean" ? value : undefined),
  pack: (stored) => ({ values: packBits(stored) }),
};

const int = numeric<number>(Int32Array, "a whole number that fits in 32 bits", (value) =>
  typeof value === "number" && (value | 0) === value ? value : undefined,
);

/** An `int` column that is declared as `t.long`. */
export const intAsLong: Scalar = numeric<number>(
  Int32Array,
  "a bigint that fits in 32 bits",
  (value) => (typeof value === "bigint" ? int.store(Number(value)) : undefined),
  BigInt,
);

const float = numeric<number>(Float32Array, "a number within the range of a 32-bit float", (value) =>
  typeof value === "number" && Number.isFinite(value) === Number.isFinite(Math.fround(value)) ? value : undefined,
);

const double = numeric<number>(Float64Array, "a number", (value) => (typeof value === "number" ? value : undefined));

const date = numeric<number>(
  Int32Array,
  "a LocalDate",
  (value) => (value instanceof LocalDate ? value.days : undefined),
  (days) => new LocalDate(days),
);

const time = numeric<bigint>(
  BigInt64Array,
  "a LocalTime",
  (value) => (value instanceof LocalTime ? BigInt(value.micros) : undefined),
  (micros) => new LocalTime(Number(micros)),
);

const micros = numeric<bigint>(
  BigInt64Array,
  "a Timestamp of whole microseconds that fit in 64 bits",
  (value) => (value instanceof Timestamp && value.extraNanos === 0 ? asLong(value.micros) : undefined),
  (stored) => new Timestamp(stored),
);

const nanos = numeric<bigint>(
  BigInt64Array,
  "a Timestamp between the years 1677 and 2262",
  (value) => (value instanceof Timestamp ? asLong(value.nanos) : undefined),
  (stored) => Timestamp.fromNanos(stored),
);

function decimal(precision: number, scale: number): Scalar<bigint> {
  const limit = powerOfTen(precision);
  return {
    expected: `a Decimal with at most ${precision - scale} digits before the point and ${scale} after it`,
    blank: 0n,
    getter(buffers) {
      const words = view(BigInt64Array, buffers.values, 2 * buffers.length);
      return (index) => {
        const low = words[2 * index]!;
        // The low word reads as signed, and so borrows from the high one.
        const high = low < 0n ? words[2 * index + 1]! + 1n : words[2 * index + 1]!;
        return new Decimal(high === 0n ? low : (high << 64n) + low, scale);
      };
    },
    store(value) {
      if (!(value instanceof Decimal)) return undefined;
      const scaled = value.scale === scale ? value : value.round(scale);
      const isExact = scaled === value || scaled.equals(value);
      return isExact && scaled.unscaled < limit && -scaled.unscaled < limit ? scaled.unscaled : undefined;
    },
    pack(stored) {
      const words = new BigInt64Array(2 * stored.length);
      for (let index = 0; index < stored.length; index++) {
        words[2 * index] = stored[index]!;
        words[2 * index + 1] = stored[index]! >> 64n;
      }
      return { values: bytesOf(words) };
    },
  };
}

export function offsetsOf(buffers: Buffers): Int32Array {
  return buffers.length === 0 ? new Int32Array(1) : view(Int32Array, buffers.offsets, buffers.length + 1);
}

function packOffsets(items: readonly { length: number }[]): Uint8Array {
  const offsets = new Int32Array(items.length + 1);
  let end = 0;
  for (let index = 0; index < items.length; index++) offsets[index + 1] = end += items[index]!.length;
  return bytesOf(offsets);
}

const string: Scalar<string> = {
  expected: "a string with no lone surrogate",
  blank: "",
  getter(buffers) {
    const offsets = offsetsOf(buffers);
    const bytes = toByteString(buffers.values);
    // Only a byte beyond ASCII needs more than one in UTF-8.
    if (encodeUtf8(bytes).length === bytes.length) return (index) => bytes.slice(offsets[index], offsets[index + 1]);
    return (index) => decodeUtf8(bytes.slice(offsets[index], offsets[index + 1]));
  },
  store: (value) => (typeof value === "string" && value.isWellFormed() ? value : undefined),
  pack(stored) {
    const text = stored.join("");
    const bytes = encodeUtf8(text);
    const isAscii = bytes.length === text.length;
    return { values: fromByteString(bytes), offsets: packOffsets(isAscii ? stored : stored.map(encodeUtf8)) };
  },
};

function concatenate(pieces: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let end = 0;
  for (const piece of pieces) {
    whole.set(piece, end);
    end += piece.length;
  }
  return whole;
}

const binary: Scalar<Uint8Array> = {
  expected: "a Uint8Array",
  blank: NO_BYTES,
  getter(buffers) {
    const offsets = offsetsOf(buffers);
    return (index) => buffers.values.slice(offsets[index], offsets[index + 1]);
  },
  // A copy, since the caller may fill its array again for the next row.
  store: (value) => (value instanceof Uint8Array ? new Uint8Array(value) : undefined),
  pack: (stored) => ({ values: concatenate(stored), offsets: packOffsets(stored) }),
};

function fixed(length: number): Scalar<Uint8Array> {
  return {
    expected: `a Uint8Array of ${length} bytes`,
    blank: new Uint8Array(length),
    getter({ values }) {
      return (index) => values.slice(index * length, (index + 1) * length);
    },
    store: (value) => (value instanceof Uint8Array && value.length === length ? new Uint8Array(value) : undefined),
    pack: (stored) => ({ values: concatenate(stored) }),
  };
}

const uuid: Scalar<string> = {
  expected: "a UUID as a string",
  blank: "0".repeat(32),
  getter({ values }) {
    const data = new DataView(values.buffer, values.byteOffset, values.byteLength);
    const word = (offset: number): string => data.getUint32(offset).toString(16).padStart(8, "0");
    return (index) =>
      withHyphens(word(16 * index) + word(16 * index + 4) + word(16 * index + 8) + word(16 * index + 12));
  },
  store: (value) => (typeof value === "string" && UUID.test(value) ? value.replaceAll("-", "") : undefined),
  pack(stored) {
    const digits = stored.join("");
    const data = new DataView(new ArrayBuffer(digits.length / 2));
    for (let start = 0; start < digits.length; start += 8) {
      data.setUint32(start / 2, parseInt(digits.slice(start, start + 8), 16));
    }
    return { values: bytesOf(data) };
  },
};

export function withHyphens(hex: string): string {
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}

const UNSIZED = new Map<string, Scalar>(
  Object.entries({
    boolean,
    int,
    long: numeric<bigint>(BigInt64Array, "a bigint that fits in 64 bits", asLong),
    float,
    double,
    date,
    time,
    timestamp: micros,
    timestamptz: micros,
    timestamp_ns: nanos,
    timestamptz_ns: nanos,
    string,
    uuid,
    binary,
  }),
);

/** Gives undefined for a nested type, and for one that a later host has added. */
export function scalar(type: string): Scalar | undefined {
  const [, precision, scale] = /^decimal\((\d+), ?(\d+)\)$/.exec(type) ?? [];
  if (precision) return decimal(Number(precision), Number(scale));
  const [, length] = /^fixed\[(\d+)\]$/.exec(type) ?? [];
  return length ? fixed(Number(length)) : UNSIZED.get(type);
}
