// The side panel's lists: the verdict's causes, a function's callers, and whoever ended some waits.

import {appendInPages, button, make} from './dom.js';
import {duration, percent} from './format.js';

/** @typedef {import('./model.js').Model} Model */

const PAGE_ROWS = 6;
const MEANWHILE_ROWS = 3;

/**
 * @template Key
 * @param {Map<Key, number>} sums
 * @param {Key} key
 * @param {number} ns
 */
function addTo(sums, key, ns) {
  sums.set(key, (sums.get(key) ?? 0) + ns);
}

/**
 * @template Key
 * @param {Map<Key, number>} sums
 */
function largestFirst(sums) {
  return [...sums].sort((a, b) => b[1] - a[1]);
}

/**
 * @param {string} share
 * @param {Node|string} what
 * @param {string} time
 */
function relation(share, what, time) {
  return make(
      'div', 'relation', make('span', 'share', share), make('span', 'what', what),
      make('span', 'muted', time));
}

/** @param {Model} model */
export function causesOf(model) {
  const {causes, causesTitle, frames} = model.profile;
  if (causes.length === 0) return [];
  return [
    make('h2', '', causesTitle),
    make(
        'div', 'causes',
        ...causes.map(
            ({text, ns, share, frame}) => relation(
                percent(share, 1),
                frame ? button('plain', () => model.chooseFunction(frames.fn[frame]), text) : text,
                duration(ns)))),
  ];
}

/**
 * Of a recursive function, the caller of its outermost frame counts.
 * @param {Model} model
 * @param {number} fn
 * @param {number[]} stacks
 */
export function callersOf(model, fn, stacks) {
  const {tree, tally, profile} = model;
  const outermost = new Int32Array(tree.size);
  for (let stack = 1; stack < tree.size; stack++) {
    outermost[stack] = outermost[tree.callers[stack]] || (tree.fn[stack] === fn ? stack : 0);
  }
  /** @type {Map<number, number>} */
  const sums = new Map();
  let allNs = 0;
  for (const stack of stacks) {
    allNs += tally.self.total(stack);
    addTo(sums, tree.fn[tree.callers[outermost[stack]]], tally.self.total(stack));
  }
  sums.delete(0);
  if (sums.size === 0) return [];
  const list = make('div', 'callers');
  appendInPages(
      list, largestFirst(sums), PAGE_ROWS, 'caller',
      ([caller, ns]) => relation(
          percent(ns, allNs),
          button('plain', () => model.chooseFunction(caller), profile.functions[caller].short),
          duration(ns)));
  return [make('h2', '', 'Called by'), list];
}

/**
 * @param {Model} model
 * @param {[number, number][]} rows Of one family: its rows of `wakers`, and the time of each.
 * @param {number} wokenNs
 */
function wakerElement({profile: {wakers}}, rows, wokenNs) {
  const familyNs = rows.reduce((sum, [, ns]) => sum + ns, 0);
  /** @type {Map<string, number>} */
  const doings = new Map();
  for (const [row, ns] of rows) {
    for (const {text, share} of wakers[row].meanwhile) addTo(doings, text, share * ns);
  }
  const {who, where} = wakers[rows[0][0]];
  return make(
      'div', 'waker',
      relation(percent(familyNs, wokenNs), where ? `${who}, at ${where}` : who, duration(familyNs)),
      ...largestFirst(doings)
          .slice(0, MEANWHILE_ROWS)
          .map(
              ([text, ns]) =>
                  make('div', 'meanwhile muted', `meanwhile ${percent(ns, familyNs)} ${text}`)));
}

/**
 * @param {Model} model
 * @param {number[]} stacks
 */
export function wakersOf(model, stacks) {
  const {profile: {sites, wakers}, tally: {siteNs}} = model;
  const chosen = new Set(stacks);
  /** @type {Map<number, number>} */
  const byRow = new Map();
  siteNs.forEach((ns, site) => {
    if (ns > 0 && sites.waker[site] && chosen.has(sites.stack[site]))
      addTo(byRow, sites.waker[site], ns);
  });
  /** @type {Map<string, number>} */
  const byFamily = new Map();
  for (const [row, ns] of byRow) addTo(byFamily, wakers[row].family, ns);
  if (byFamily.size === 0) return [];
  const wokenNs = [...byFamily.values()].reduce((sum, ns) => sum + ns);
  const rows = largestFirst(byRow);
  const list = make('div', 'wakers');
  appendInPages(
      list, largestFirst(byFamily), PAGE_ROWS, 'waker',
      ([family]) =>
          wakerElement(model, rows.filter(([row]) => wakers[row].family === family), wokenNs));
  return [make('h2', '', 'Its waits were ended by'), list];
}
