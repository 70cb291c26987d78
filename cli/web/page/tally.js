// The selected samples, summed. Every view but the timeline draws from here.

import {BASE, TimesTable, total} from './times.js';

/** @typedef {import('./times.js').Times} Times */
/** @typedef {import('./data.js').Profile} Profile */

/**
 * @typedef {object} Filter
 * @property {?[number, number]} rangeNs
 * @property {Set<import('./data.js').Thread>} threads None means all.
 * @property {Set<number>} hiddenStates
 * @property {boolean} withIdle Whether "all" takes in the idle ones.
 */

/**
 * A sample that straddles an end of the range counts for the part inside.
 * @param {Profile} profile
 * @param {Filter} filter
 */
function timeBySite({processes, samples, sites}, {rangeNs, threads, withIdle}) {
  const siteNs = new Float64Array(sites.stack.length);
  const {timeNs, weightNs, site} = samples;
  const all = processes.flatMap((each) => each.threads).filter(({idle}) => withIdle || !idle);
  for (const thread of threads.size > 0 ? threads : all) {
    for (let at = thread.first; at < thread.end; at++) {
      const insideNs = rangeNs ?
          Math.min(timeNs[at] + weightNs[at], rangeNs[1]) - Math.max(timeNs[at], rangeNs[0]) :
          weightNs[at];
      if (insideNs > 0) siteNs[site[at]] += insideNs;
    }
  }
  return siteNs;
}

/**
 * @param {Profile} profile
 * @param {Filter} filter
 */
function baseTimeBySite({processes, sites, base}, {rangeNs, threads, withIdle}) {
  const siteNs = new Float64Array(sites.stack.length);
  if (!base || rangeNs) return siteNs;
  const all = processes.flatMap((each) => each.threads);
  const {thread, idle, site, weightNs} = base.totals;
  weightNs.forEach((ns, at) => {
    if (threads.size > 0 ? threads.has(all[thread[at]]) : withIdle || !idle[at])
      siteNs[site[at]] += ns;
  });
  return siteNs;
}

export class Tally {
  /**
   * @param {Profile} profile
   * @param {import('./stacks.js').StackTree} tree
   * @param {Filter} filter
   * @param {import('./stacks.js').StackTest} takes Shares are still of all the filter's time.
   */
  constructor(profile, tree, filter, takes = () => true) {
    const {sites} = profile;
    this.profile = profile;
    this.tree = tree;
    this.filter = filter;
    /** No range of the base answers to one of this profile. */
    this.compares = profile.base !== null && filter.rangeNs === null;
    /** What makes the base as long as this profile, if it is only a shorter recording. */
    this.baseScale = profile.base?.lengthFactor ?? 0;
    this.siteNs = timeBySite(profile, filter);
    /** By state, the hidden ones too. */
    this.stateNs = new Float64Array(BASE);
    this.totalNs = 0;
    /** By stack: the time of exactly that stack. */
    this.self = new TimesTable(tree.size);
    const baseNs = baseTimeBySite(profile, filter);
    for (let site = 0; site < sites.stack.length; site++) {
      const state = sites.state[site];
      this.stateNs[state] += this.siteNs[site];
      if (filter.hiddenStates.has(state)) this.siteNs[site] = baseNs[site] = 0;
      this.totalNs += this.siteNs[site];
      if (!takes(sites.stack[site])) continue;
      this.self.charge(sites.stack[site], state, this.siteNs[site]);
      this.self.charge(sites.stack[site], BASE, baseNs[site]);
    }
    /** By stack: its time and that of its callees. */
    this.inclusive = new TimesTable(tree.size);
    this.inclusive.cells.set(this.self.cells);
    for (let stack = tree.size - 1; stack > 0; stack--) {
      this.inclusive.add(tree.callers[stack], this.inclusive, stack);
    }
  }

  /** @param {import('./stacks.js').StackTest} takes */
  within(takes) {
    return new Tally(this.profile, this.tree, this.filter, takes);
  }

  byFunction() {
    return this.groupBy(this.tree.fn, this.tree.opensFunction, this.profile.functions.length);
  }

  byModule() {
    return this.groupBy(this.tree.module, this.tree.opensModule, this.tree.modules.length);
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
   * How strongly to mark some of a function's time: from -1 (gone) to 1 (new). It is 0 unless
   * `diff` finds that the function changed, and this time went the same way.
   * @param {Times} times
   * @param {number} fn
   * @param {'self'|'total'} measure
   */
  change(times, fn, measure) {
    const trend = this.profile.base?.trends[measure][fn] ?? 0;
    const [afterNs, beforeNs] = [total(times), times[BASE] * this.baseScale];
    return trend * (afterNs - beforeNs) > 0 ? (afterNs - beforeNs) / Math.max(afterNs, beforeNs) :
                                              0;
  }
}
