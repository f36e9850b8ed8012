import { brief, SeracError } from "./error.js";

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const powers: bigint[] = [];

export function powerOfTen(exponent: number): bigint {
  return (powers[exponent] ??= 10n ** BigInt(exponent));
}

/** An exact decimal number of any size: `unscaled` divided by 10 to the power of `scale`. */
export class Decimal {
  readonly unscaled: bigint;
  readonly scale: number;

  constructor(unscaled: bigint, scale: number) {
    if (typeof unscaled !== "bigint" || scale >>> 0 !== scale) {
      throw new SeracError(`a Decimal takes a bigint and a scale from 0, not ${brief([unscaled, scale])}`);
    }
    this.unscaled = unscaled;
    this.scale = scale;
  }

  /** From text such as `-12.50` or `1e3`. */
  static parse(text: string): Decimal {
    const match = NUMBER.exec(text);
    if (!match) throw new SeracError(`${brief(text)} is not a decimal number`);
    const [, sign = "", whole = "", fraction = "", exponent = "0"] = match;
    const unscaled = BigInt(sign + whole + fraction);
    const scale = fraction.length - Number(exponent);
    return scale < 0 ? new Decimal(unscaled * powerOfTen(-scale), 0) : new Decimal(unscaled, scale);
  }

  plus(other: Decimal): Decimal {
    const scale = Math.max(this.scale, other.scale);
    return new Decimal(widen(this, scale) + widen(other, scale), scale);
  }

  minus(other: Decimal): Decimal {
    return this.plus(new Decimal(-other.unscaled, other.scale));
  }

  times(other: Decimal): Decimal {
    return new Decimal(this.unscaled * other.unscaled, this.scale + other.scale);
  }

  /** The quotient to `scale` places, rounded as by `round`. */
  dividedBy(other: Decimal, scale: number): Decimal {
    const dividend = this.unscaled * powerOfTen(other.scale + scale);
    return new Decimal(roundedQuotient(dividend, other.unscaled * powerOfTen(this.scale)), scale);
  }

  /** To `scale` places. A half goes away from zero, as in SQL. */
  round(scale: number): Decimal {
    return this.dividedBy(new Decimal(1n, 0), scale);
  }

  /** -1, 0 or 1, as this is less than, equal to or greater than `other`. */
  compare(other: Decimal): number {
    const scale = Math.max(this.scale, other.scale);
    const left = widen(this, scale);
    const right = widen(other, scale);
    if (left === right) return 0;
    return left < right ? -1 : 1;
  }

  equals(other: Decimal): boolean {
    return this.compare(other) === 0;
  }

  /** The nearest number, which may have fewer digits. */
  toNumber(): number {
    return Number(this.toString());
  }

  toString(): string {
    const digits = String(magnitude(this.unscaled)).padStart(this.scale + 1, "0");
    const point = digits.length - this.scale;
    const sign = this.unscaled < 0n ? "-" : "";
    return sign + digits.slice(0, point) + (this.scale > 0 ? `.${digits.slice(point)}` : "");
  }

  toJSON(): string {
    return this.toString();
  }

  /** Otherwise `a < b` would compare the texts. */
  valueOf(): never {
    throw new SeracError("operators do not work on a Decimal; use `compare`, `plus`, `toNumber` or `toString`");
  }
}

function widen(decimal: Decimal, scale: number): bigint {
  return scale === decimal.scale ? decimal.unscaled : decimal.unscaled * powerOfTen(scale - decimal.scale);
}

function magnitude(value: bigint): bigint {
  return value < 0n ? -value : value;
}

function roundedQuotient(dividend: bigint, divisor: bigint): bigint {
  const rounded = (2n * magnitude(dividend) + magnitude(divisor)) / (2n * magnitude(divisor));
  return dividend < 0n === divisor < 0n ? rounded : -rounded;
}
