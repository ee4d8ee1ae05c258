/** @import { Columns } from "#page/types.d.ts" */

/**
 * Reads one of the page's blocks of data, which are JSON, gzipped, in base64.
 * @param {string} name
 * @returns {Promise<any>}
 */
export function load(name) {
  const text = atob(document.getElementById(`data-${name}`)?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(json).json();
}

/**
 * @template T
 * @param {Columns<T>} columns
 * @returns {T[]}
 */
export function objects(columns) {
  const fields = /** @type {(keyof T)[]} */ (Object.keys(columns));
  return columns[fields[0]].map((_, index) => {
    const object = /** @type {T} */ ({});
    for (const field of fields) object[field] = columns[field][index];
    return object;
  });
}

/**
 * Turns steps back into values, in place.
 * @param {number[]} steps
 */
export function accumulate(steps) {
  for (let index = 1; index < steps.length; index++) steps[index] += steps[index - 1];
}

/**
 * The index of the first of some ascending values that is at least `wanted`, or their number.
 * @param {ArrayLike<number>} values
 * @param {number} wanted
 */
export function firstAtLeast(values, wanted) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
