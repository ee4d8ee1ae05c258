// These agree with the terminal's, in crates/cli/src/print/text.rs.

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export const ABSENT = "–";

/** @param {number} count */
export const number = (count) => WHOLE.format(count);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} part */
export const percent = (part) => `${(100 * part).toFixed(1)}%`;

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} ns */
const unitOf = (ns) => [999.5, 999.5e3, 999.5e6].filter((least) => ns >= least).length;

/**
 * To three significant figures.
 * @param {number | null} ns
 */
export function duration(ns) {
  if (ns === null) return ABSENT;
  const unit = unitOf(ns);
  const value = ns / 1000 ** unit;
  const decimals = unit === 0 ? 0 : Number(value < 99.95) + Number(value < 9.995);
  return `${value.toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

/**
 * With the digits that tell times apart which are `stepNs` apart, in the unit that suits `largest`.
 * @param {number} ns
 * @param {number} stepNs
 */
export function instant(ns, stepNs, largest = ns) {
  const unit = unitOf(largest);
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(Math.max(stepNs, 1))));
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

/**
 * Round numbers that divide a range into at most `most` steps.
 * @param {number} from
 * @param {number} to
 * @param {number} most
 */
export function ticks(from, to, most) {
  const least = Math.max((to - from) / Math.max(most, 1), 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const values = [];
  for (let at = Math.ceil(from / step); at * step <= to; at++) values.push(at * step);
  return { step, values };
}
