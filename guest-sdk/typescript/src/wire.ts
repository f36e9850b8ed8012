/** The records and flags of wit/task.wit and wit/function.wit, as the engine passes them. */

export type Options = [string, string][];

export interface Field {
  name: string;
  typeName: string;
  required: boolean;
  children: number;
  options: Options;
}

/** The WIT's `array`. */
export interface Buffers {
  length: number;
  validity: Uint8Array;
  offsets: Uint8Array;
  values: Uint8Array;
}

export interface Context {
  source: Field[];
  target: Field[];
  keys: [number, number][];
  config: string;
  runId: string;
  runTimestamp: bigint;
  options: Options;
}

export interface TargetFilter {
  column: number;
  value: Buffers;
}

export interface Plan {
  sourceColumns: number[];
  targetColumns: number[];
  writtenColumns: number[];
  copiedColumns: [number, number][];
  takesRepeats: boolean;
  targetFilters: TargetFilter[];
  options: Options;
}

export interface Batch {
  length: number;
  sides: Uint8Array;
  source: Buffers[];
  target: Buffers[];
  options: Options;
}

export interface Actions {
  kinds: Uint8Array;
  rows: Uint8Array;
  values: Buffers[];
  reasons: string[];
  options: Options;
}

export interface Signature {
  name: string;
  parameters: Field[];
  returns: Field[];
  options: Options;
}

export interface Arguments {
  length: number;
  values: Buffers[];
  options: Options;
}

export interface Results {
  values: Buffers[];
  options: Options;
}

export const SOURCE = 1;
export const TARGET = 2;
export const REPEAT = 4;

export const UPDATE = 1;
export const INSERT = 2;
export const DELETE = 3;
export const REJECT = 4;
export const COPY = 16;
export const WRITE = 32;
