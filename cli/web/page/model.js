// What the user has chosen. Views change it through these methods, and redraw when told.

import {StackTree} from './stacks.js';
import {Tally} from './tally.js';

/**
 * A box, tile, row or line, known by the stacks that it stands for. It outlives changes of filter.
 * @typedef {object} Subject
 * @property {string} name
 * @property {string} note
 * @property {import('./stacks.js').StackTest} holds
 * @property {number} [fn]
 */

/** @typedef {'filter'|'search'|'subject'|'source'} Topic */

/** @param {string} query A regular expression, or failing that plain text. */
function matcher(query) {
  try {
    const pattern = new RegExp(query, 'i');
    return (/** @type {string} */ name) => name.includes(query) || pattern.test(name);
  } catch {
    return (/** @type {string} */ name) => name.toLowerCase().includes(query.toLowerCase());
  }
}

export class Model {
  /** @param {import('./data.js').Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.tree = new StackTree(profile);
    /** @type {import('./tally.js').Filter} */
    this.filter = {rangeNs: null, threads: new Set(), hiddenStates: new Set()};
    this.tally = new Tally(profile, this.tree, this.filter);
    /** @type {?boolean[]} By function; null without a search. */
    this.matches = null;
    /** @type {?Subject} */
    this.subject = null;
    /** The line that the source view was last asked for. */
    this.sourceLine = 0;
    /** @private */
    this.events = new EventTarget();
  }

  /**
   * @param {Topic[]} topics
   * @param {() => void} listener
   */
  on(topics, listener) {
    for (const topic of topics) this.events.addEventListener(topic, listener);
  }

  /**
   * @private
   * @param {Topic} topic
   */
  tell(topic) {
    this.events.dispatchEvent(new Event(topic));
  }

  /** @param {Partial<import('./tally.js').Filter>} change */
  refilter(change) {
    this.filter = {...this.filter, ...change};
    this.tally = new Tally(this.profile, this.tree, this.filter);
    this.tell('filter');
  }

  /** @param {string} query */
  search(query) {
    const matches = matcher(query);
    this.matches = query ? this.profile.functions.map(({name}) => matches(name)) : null;
    this.tell('search');
  }

  /** @param {?Subject} subject */
  select(subject) {
    this.subject = subject;
    this.tell('subject');
  }

  /**
   * @param {number} fn
   * @param {import('./stacks.js').StackTest} holds
   */
  selectFunction(fn, holds) {
    const {name, module} = this.profile.functions[fn];
    this.select({name, note: module, holds, fn});
  }

  /** @param {number} line */
  showSource(line) {
    this.sourceLine = line;
    this.tell('source');
  }
}

/**
 * @template Member
 * @param {Set<Member>} set
 * @param {Member[]} members
 * @return {Set<Member>} The set without the members if it had them all, or else with them.
 */
export function toggled(set, members) {
  const had = members.every((member) => set.has(member));
  const result = new Set(set);
  for (const member of members) {
    if (had) {
      result.delete(member);
    } else {
      result.add(member);
    }
  }
  return result;
}
