// Numbers as people read them.

/** @type {[number, string][]} */
const TIME_UNITS = [[3600e9, 'h'], [60e9, 'min'], [1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']];
/** @type {[number, string][]} */
const SIZE_UNITS = [[2 ** 30, 'GB'], [2 ** 20, 'MB'], [2 ** 10, 'KB'], [1, 'B']];

/**
 * @param {number} value
 * @param {[number, string][]} units Largest first.
 * @param {number} digits How many are significant.
 */
function inUnits(value, units, digits) {
  const unit = units.find(([size]) => Math.abs(value) >= size);
  return unit ? `${Number((value / unit[0]).toPrecision(digits))} ${unit[1]}` : '0';
}

/** @param {number} ns */
export function duration(ns) {
  return inUnits(ns, TIME_UNITS, 3);
}

/**
 * An offset into the profile, precise enough to tell apart those `stepNs` from each other.
 * @param {number} ns
 * @param {number} stepNs
 */
export function instant(ns, stepNs) {
  const decimals = Math.max(0, Math.min(9, Math.ceil(9 - Math.log10(stepNs))));
  return `${(ns / 1e9).toFixed(decimals)} s`;
}

/** @param {number} bytes */
export function size(bytes) {
  return inUnits(bytes, SIZE_UNITS, 3);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = whole > 0 ? 100 * part / whole : 0;
  return share > 0 && share < 0.05 ? '<0.1%' : `${share.toFixed(1)}%`;
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}
