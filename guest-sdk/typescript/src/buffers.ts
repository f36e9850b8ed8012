/** Views of bytes as numbers and as bits. */

export type Numbers = Uint8Array | Int32Array | Uint32Array | BigInt64Array | Float32Array | Float64Array;

export interface Layout<T extends Numbers = Numbers> {
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): T;
  readonly BYTES_PER_ELEMENT: number;
  readonly name: string;
}

export const NO_BYTES = new Uint8Array(0);

/** `bytes` must begin a buffer, as those from the host do. */
export function view<T extends Numbers>(layout: Layout<T>, bytes: Uint8Array, length: number): T {
  return new layout(bytes.buffer, bytes.byteOffset, length);
}

export function bytesOf(numbers: ArrayBufferView): Uint8Array {
  return new Uint8Array(numbers.buffer, numbers.byteOffset, numbers.byteLength);
}

export function packBits(flags: ArrayLike<unknown>): Uint8Array {
  const bits = new Uint8Array((flags.length + 7) >> 3);
  for (let index = 0; index < flags.length; index++) {
    if (flags[index]) bits[index >> 3]! |= 1 << (index & 7);
  }
  return bits;
}

export function unpackBits(bits: Uint8Array, length: number): Uint8Array {
  const flags = new Uint8Array(length);
  for (let index = 0; index < length; index++) flags[index] = (bits[index >> 3]! >> (index & 7)) & 1;
  return flags;
}
