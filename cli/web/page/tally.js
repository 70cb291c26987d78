// The selected samples, summed. Every view but the timeline draws from here.

import {BASE, TimesTable, total} from './times.js';

/** @typedef {import('./times.js').Times} Times */

/**
 * @typedef {object} Filter
 * @property {?[number, number]} rangeNs
 * @property {Set<import('./data.js').Thread>} threads None means all.
 * @property {Set<number>} hiddenStates
 */

const NOISE_DEVIATIONS = 3;
const SMALLEST_RELATIVE_CHANGE = 0.02;

/**
 * A sample that straddles an end of the range counts for the part inside.
 * @param {import('./data.js').Profile} profile
 * @param {Filter} filter
 */
function timeBySite({processes, samples, sites}, {rangeNs, threads}) {
  const siteNs = new Float64Array(sites.stack.length);
  const [beginNs, endNs] = rangeNs ?? [-Infinity, Infinity];
  const {timeNs, weightNs, site} = samples;
  for (const thread of threads.size > 0 ? threads : processes.flatMap((each) => each.threads)) {
    for (let at = thread.first; at < thread.end; at++) {
      const insideNs = Math.min(timeNs[at] + weightNs[at], endNs) - Math.max(timeNs[at], beginNs);
      if (insideNs > 0) siteNs[site[at]] += insideNs;
    }
  }
  return siteNs;
}

export class Tally {
  /**
   * @param {import('./data.js').Profile} profile
   * @param {import('./stacks.js').StackTree} tree
   * @param {Filter} filter
   */
  constructor(profile, tree, filter) {
    const {sites} = profile;
    this.profile = profile;
    this.tree = tree;
    this.siteNs = timeBySite(profile, filter);
    /** By state, the hidden ones too. */
    this.stateNs = new Float64Array(BASE);
    /** By stack: the time of exactly that stack. */
    this.self = new TimesTable(tree.size);
    for (let site = 0; site < sites.stack.length; site++) {
      const state = sites.state[site];
      this.stateNs[state] += this.siteNs[site];
      if (filter.hiddenStates.has(state)) {
        this.siteNs[site] = 0;
      } else {
        this.self.charge(sites.stack[site], state, this.siteNs[site]);
        this.self.charge(sites.stack[site], BASE, sites.baseNs[site]);
      }
    }
    /** By stack: its time and that of its callees. */
    this.inclusive = new TimesTable(tree.size);
    this.inclusive.cells.set(this.self.cells);
    for (let stack = tree.size - 1; stack > 0; stack--) {
      this.inclusive.add(tree.callers[stack], this.inclusive, stack);
    }
    this.all = this.inclusive.at(0);
    this.totalNs = total(this.all);
    /** What makes the base's total equal to this one. */
    this.baseScale = this.all[BASE] > 0 ? this.totalNs / this.all[BASE] : 0;
  }

  byFunction() {
    return this.groupBy(this.tree.fn, this.tree.opensFunction, this.profile.functions.length);
  }

  byLine() {
    return this.groupBy(this.tree.line, this.tree.opensLine, this.profile.lines.file.length);
  }

  /**
   * @private
   * @param {Int32Array} keys
   * @param {Uint8Array} opens
   * @param {number} keyCount
   */
  groupBy(keys, opens, keyCount) {
    const self = new TimesTable(keyCount);
    const inclusive = new TimesTable(keyCount);
    for (let stack = 1; stack < this.tree.size; stack++) {
      self.add(keys[this.tree.code[stack]], this.self, stack);
      if (opens[stack]) inclusive.add(keys[stack], this.inclusive, stack);
    }
    return {self, inclusive};
  }

  /**
   * @param {import('./stacks.js').StackTest} test
   * @return {number[]} The stacks that pass, and have time of their own.
   */
  stacksWhere(test) {
    const stacks = [];
    for (let stack = 1; stack < this.tree.size; stack++) {
      if (!this.self.isEmpty(stack) && test(stack)) stacks.push(stack);
    }
    return stacks;
  }

  /**
   * The change in share from the base: from -1 (gone) to 1 (new), and 0 within sampling noise.
   * @param {Times} times
   */
  change(times) {
    const {periodNs, base} = this.profile;
    const afterNs = total(times);
    const beforeNs = times[BASE] * this.baseScale;
    const variance = periodNs * afterNs + (base?.periodNs ?? 0) * beforeNs * this.baseScale;
    const largerNs = Math.max(afterNs, beforeNs);
    const noiseNs =
        Math.max(NOISE_DEVIATIONS * Math.sqrt(variance), SMALLEST_RELATIVE_CHANGE * largerNs);
    return Math.abs(afterNs - beforeNs) > noiseNs ? (afterNs - beforeNs) / largerNs : 0;
  }

  /**
   * The change in share from the base, in percentage points.
   * @param {Times} times
   */
  points(times) {
    return this.totalNs > 0 ? 100 * (total(times) - times[BASE] * this.baseScale) / this.totalNs :
                              0;
  }
}
