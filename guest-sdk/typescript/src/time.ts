/** Dates and times that hold all that a column can. JavaScript's Date stops at milliseconds. */

import { brief, SeracError } from "./error.js";

const DAY_MILLIS = 86_400_000;
const DAY_MICROS = 86_400_000_000;
/** The calendar repeats every 400 years, which brings any day within the range of a Date. */
const ERA_DAYS = 146_097;
const ERA_YEARS = 400;

const DATE = /^(\d{4}|[+-]\d{4,7})-(\d\d)-(\d\d)$/;
const TIME = /^([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,6}))?)?$/;
const TIMESTAMP = /^(.+)[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)(\d{0,3}?)(?:Z|([+-])(\d\d:\d\d))?$/;

/** A day of the calendar. `<` and `>` compare two; `===` does not. */
export class LocalDate {
  /** Since 1970-01-01. */
  readonly days: number;

  constructor(days: number) {
    if ((days | 0) !== days) throw new SeracError(`a LocalDate takes a whole number of days, not ${brief(days)}`);
    this.days = days;
  }

  /** From text such as `2024-02-29`. */
  static parse(text: string): LocalDate {
    const [, year = NaN, month = NaN, day = NaN] = DATE.exec(text)?.map(Number) ?? [];
    const eras = Math.floor((year - 2000) / ERA_YEARS);
    const date = new Date(Date.UTC(year - eras * ERA_YEARS, month - 1, day));
    if (date.getUTCMonth() !== month - 1) throw new SeracError(`${brief(text)} is not a date such as 2024-02-29`);
    return new LocalDate(date.getTime() / DAY_MILLIS + eras * ERA_DAYS);
  }

  equals(other: LocalDate): boolean {
    return this.days === other.days;
  }

  toString(): string {
    const eras = Math.floor(this.days / ERA_DAYS);
    const date = new Date((this.days - eras * ERA_DAYS) * DAY_MILLIS);
    const year = date.getUTCFullYear() + eras * ERA_YEARS;
    const sign = year < 0 ? "-" : year > 9999 ? "+" : "";
    return sign + String(Math.abs(year)).padStart(sign ? 6 : 4, "0") + date.toISOString().slice(4, 10);
  }

  toJSON(): string {
    return this.toString();
  }

  valueOf(): number {
    return this.days;
  }
}

/** A time of day. `<` and `>` compare two; `===` does not. */
export class LocalTime {
  /** Since midnight. */
  readonly micros: number;

  constructor(micros: number) {
    if (!Number.isInteger(micros) || micros < 0 || micros >= DAY_MICROS) {
      throw new SeracError(`a LocalTime takes whole microseconds within a day, not ${brief(micros)}`);
    }
    this.micros = micros;
  }

  /** From text such as `13:45` or `13:45:30.123456`. */
  static parse(text: string): LocalTime {
    const match = TIME.exec(text);
    if (!match) throw new SeracError(`${brief(text)} is not a time such as 13:45:30.123456`);
    const [, hour, minute, second = "0", fraction = ""] = match;
    const seconds = (Number(hour) * 60 + Number(minute)) * 60 + Number(second);
    return new LocalTime(seconds * 1e6 + Number(fraction.padEnd(6, "0")));
  }

  equals(other: LocalTime): boolean {
    return this.micros === other.micros;
  }

  toString(): string {
    const clock = new Date(Math.floor(this.micros / 1000)).toISOString().slice(11, 19);
    return `${clock}.${String(this.micros % 1e6).padStart(6, "0")}`;
  }

  toJSON(): string {
    return this.toString();
  }

  valueOf(): number {
    return this.micros;
  }
}

/** A point in time. One from a column without a time zone reads as UTC. `<` and `>` compare two; `===` does not. */
export class Timestamp {
  /** Since 1970, rounded down. */
  readonly micros: bigint;
  /** From 0 to 999, after `micros`. */
  readonly extraNanos: number;

  constructor(micros: bigint, extraNanos = 0) {
    if (typeof micros !== "bigint" || extraNanos >>> 0 !== extraNanos || extraNanos > 999) {
      throw new SeracError(`a Timestamp takes a bigint and 0 to 999 nanoseconds, not ${brief([micros, extraNanos])}`);
    }
    this.micros = micros;
    this.extraNanos = extraNanos;
  }

  static fromNanos(nanos: bigint): Timestamp {
    const micros = floorDivide(nanos, 1000n);
    return new Timestamp(micros, Number(nanos - micros * 1000n));
  }

  static fromDate(date: Date): Timestamp {
    return new Timestamp(BigInt(date.getTime()) * 1000n);
  }

  /** From text such as `2024-02-29T13:45:30.123456789+01:00`. Without an offset, the time is in UTC. */
  static parse(text: string): Timestamp {
    const [, date, time = "", nanos = "", sign, offset = "00:00"] = TIMESTAMP.exec(text) ?? [];
    if (date === undefined || (nanos && !/\.\d{6}$/.test(time))) {
      throw new SeracError(`${brief(text)} is not a timestamp such as 2024-02-29T13:45:30.123456Z`);
    }
    const midnight = BigInt(LocalDate.parse(date).days) * BigInt(DAY_MICROS);
    const ahead = LocalTime.parse(offset).micros * (sign === "-" ? -1 : 1);
    return new Timestamp(midnight + BigInt(LocalTime.parse(time).micros - ahead), Number(nanos.padEnd(3, "0")));
  }

  /** Since 1970. */
  get nanos(): bigint {
    return this.micros * 1000n + BigInt(this.extraNanos);
  }

  /** In UTC. */
  get date(): LocalDate {
    return new LocalDate(Number(floorDivide(this.micros, BigInt(DAY_MICROS))));
  }

  /** In UTC, without `extraNanos`. */
  get time(): LocalTime {
    return new LocalTime(Number(this.micros - BigInt(this.date.days) * BigInt(DAY_MICROS)));
  }

  /** A Date has whole milliseconds, so the rest is dropped. */
  truncateToDate(): Date {
    const date = new Date(Number(floorDivide(this.micros, 1000n)));
    if (Number.isNaN(date.getTime())) throw new SeracError(`${this.toString()} is beyond the range of a Date`);
    return date;
  }

  equals(other: Timestamp): boolean {
    return this.micros === other.micros && this.extraNanos === other.extraNanos;
  }

  toString(): string {
    const nanos = this.extraNanos === 0 ? "" : String(this.extraNanos).padStart(3, "0");
    return `${this.date.toString()}T${this.time.toString()}${nanos}Z`;
  }

  toJSON(): string {
    return this.toString();
  }

  valueOf(): bigint {
    return this.nanos;
  }
}

function floorDivide(dividend: bigint, divisor: bigint): bigint {
  return dividend / divisor - (dividend % divisor < 0n ? 1n : 0n);
}
