// Times of day, in the browser's own zone. All are Unix microseconds.

import {duration} from './format.js';

/** @typedef {import('./drag.js').Span} Span */

const [SECOND, MINUTE, HOUR, DAY] = [1e6, 60e6, 3600e6, 86400e6];
const ROUND_STEPS = [
  ...[0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 30].map((count) => count * MINUTE),
  ...[1, 3, 6, 12].map((count) => count * HOUR),
];

/** @param {number} us */
function zoneOffset(us) {
  return -new Date(us / 1000).getTimezoneOffset() * MINUTE;
}

/**
 * "2026-03-01 03:10:30.250"
 * @param {number} us
 */
function inFull(us) {
  const local = new Date((us + zoneOffset(us)) / 1000);
  return local.toJSON()?.replace('T', ' ').slice(0, -1) ?? '';
}

/**
 * @param {number} us
 * @param {number} stepUs How near the next one is.
 */
export function clockTime(us, stepUs) {
  return inFull(us).slice(5, stepUs < SECOND ? 23 : stepUs < MINUTE ? 19 : 16);
}

/** @param {Span} span */
export function period([from, to]) {
  const [begin, end] = [from, to].map((us) => clockTime(us, (to - from) / 30));
  const until = begin.slice(0, 5) === end.slice(0, 5) ? end.slice(6) : end;
  return `${begin} to ${until} (${duration((to - from) * 1000)})`;
}

/**
 * @param {Span} span
 * @param {number} most
 * @return {[number, string][]} Round times within it, and their labels.
 */
export function clockTicks([from, to], most) {
  const roughUs = (to - from) / most;
  const stepUs = ROUND_STEPS.find((step) => step >= roughUs) ?? Math.ceil(roughUs / DAY) * DAY;
  const offsetUs = zoneOffset(from);
  const firstUs = Math.ceil((from + offsetUs) / stepUs) * stepUs - offsetUs;
  return Array.from({length: Math.ceil((to - firstUs) / stepUs)}, (_, at) => {
    const text = clockTime(firstUs + at * stepUs, stepUs);
    return [firstUs + at * stepUs, text.endsWith(' 00:00') ? text.slice(0, 5) : text.slice(6)];
  });
}
