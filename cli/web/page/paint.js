// How time looks, in every view: its colours, its bar and its words. page.css has the palette.

import {make} from './dom.js';
import {duration, percent} from './format.js';
import {BASE, mainState, STATES, total} from './times.js';

/** @typedef {import('./times.js').Times} Times */
/** @typedef {import('./tally.js').Tally} Tally */

const SHADES = 4;
const LEAST_SCALE_SHOWN = 0.05;

/** @param {string} name Gets the same shade wherever it appears. */
function shade(name) {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = (hash * 31 + name.charCodeAt(at)) % 1009;
  return hash % SHADES;
}

/** @param {Times} times */
function gradient(times) {
  let from = 0;
  const stops = STATES.map((name, state) => {
    const stop = `var(--${name}) ${from}% ${from + 100 * times[state] / total(times)}%`;
    from += 100 * times[state] / total(times);
    return stop;
  });
  return `linear-gradient(90deg,${stops})`;
}

/**
 * Colours a box by its main state, with a strip of all its states if it has several.
 * @param {HTMLElement} element
 * @param {Times} times
 * @param {{name: string, kind: string}} fn
 */
export function paintByState(element, times, {name, kind}) {
  const state = mainState(times);
  element.classList.add(state, `shade${shade(name)}`, `kind-${kind}`);
  if (times[STATES.indexOf(state)] < 0.98 * total(times)) {
    element.style.backgroundImage = gradient(times);
  }
}

/**
 * @param {HTMLElement} element
 * @param {number} change See Tally.change.
 */
export function paintByChange(element, change) {
  element.classList.add(change === 0 ? 'same' : change > 0 ? 'more' : 'less');
  element.style.setProperty('--change', String(Math.abs(change)));
}

/**
 * @param {Times} times
 * @param {number} wholeNs What fills the bar.
 */
export function stateBar(times, wholeNs) {
  const filled = make('span');
  if (total(times) > 0) {
    filled.style.width = `${100 * total(times) / wholeNs}%`;
    filled.style.background = gradient(times);
  }
  return make('span', 'bar', filled);
}

/**
 * "+1.45 s · 2.85×"
 * @param {Times} times
 * @param {?number} change See Tally.change; null if `diff` has no row for it.
 */
export function changeLabel(times, change) {
  const [afterNs, beforeNs] = [total(times), times[BASE]];
  if (afterNs === beforeNs) return make('span', 'muted', afterNs === 0 ? '' : 'same');
  const ratio = beforeNs === 0 ? 'new' :
      afterNs === 0            ? 'gone' :
                                 `${(afterNs / beforeNs).toFixed(2)}×`;
  return make(
      'span', change ? change > 0 ? 'worse' : 'better' : 'muted',
      `${afterNs < beforeNs ? '−' : '+'}${duration(Math.abs(afterNs - beforeNs))} · ${ratio}`);
}

/**
 * @param {Tally} tally
 * @param {Times} times
 */
export function inWords(tally, times) {
  return `${duration(total(times))} · ${percent(total(times), tally.totalNs)}`;
}

/**
 * A total, its states, and its change from the base.
 * @param {Tally} tally
 * @param {Times} times
 * @param {?number} change See changeLabel.
 */
export function breakdown(tally, times, change) {
  const row = (/** @type {(Node|string)[]} */...cells) =>
      make('div', 'figure', ...cells.map((cell) => make('span', '', cell)));
  const rows = STATES.flatMap((name, state) => {
    const ns = times[state];
    if (ns === 0) return [];
    return row(make('span', `key ${name}`, name), duration(ns), percent(ns, tally.totalNs));
  });
  if (tally.compares) {
    rows.push(row('base', duration(times[BASE]), ''));
    if (Math.abs(tally.baseScale - 1) > LEAST_SCALE_SHOWN) {
      rows.push(row('base, were it as long', duration(times[BASE] * tally.baseScale), ''));
    }
    rows.push(make(
        'div', 'figure change', change === 0 ? 'change, within noise' : 'change',
        changeLabel(times, change)));
  }
  return make(
      'div', 'breakdown', make('div', 'total', inWords(tally, times)),
      stateBar(times, total(times)), ...rows);
}
