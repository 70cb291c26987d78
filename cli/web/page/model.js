// What the user has chosen, as it applies to one profile. Views change the address, and draw again
// from here when told.

import {digest, Memo} from './address.js';
import {Box} from './box.js';
import {Scope} from './scopes.js';
import {findFunctions} from './search.js';
import {StackTree} from './stacks.js';
import {findSubject} from './subject.js';
import {Tally} from './tally.js';
import {STATES} from './times.js';

/** @typedef {import('./data.js').Thread} Thread */

/** The keys of the address that choose the time which every view sums. */
const FILTER_KEYS = ['range', 'thread', 'hide', 'idle'];
/** With those, all that "Show all" forgets. */
const SELECTION_KEYS =
    [...FILTER_KEYS, 'span', 'zoom', 'up', 'scope', 'q', 'pick', 'line', 'file', 'time', 'only'];

export class Model {
  /**
   * @param {import('./data.js').Profile} profile
   * @param {import('./address.js').Address} address
   * @param {AbortSignal} replaced When another profile takes this one's place.
   */
  constructor(profile, address, replaced) {
    this.profile = profile;
    this.address = address;
    this.replaced = replaced;
    this.tree = new StackTree(profile);
    this.threads = profile.processes.flatMap(({threads}) => threads);
    this.functionIds = profile.functions.map(({name, module}) => digest(`${name}\n${module}`));
    /** @type {Map<Thread, string>} */
    this.threadIds = new Map(profile.processes.flatMap(
        ({name, threads}) =>
            threads.map((thread) => [thread, digest(`${name}\n${thread.tid}\n${thread.name}`)])));
    /** @private */
    this.memos = {
      tally: /** @type {Memo<Tally>} */ (new Memo()),
      matches: /** @type {Memo<?boolean[]>} */ (new Memo()),
      graph: /** @type {Memo<Box>} */ (new Memo()),
      scopes: /** @type {Memo<Scope>} */ (new Memo()),
      subject: /** @type {Memo<?import('./subject.js').Subject>} */ (new Memo()),
    };
  }

  /** @param {() => void} listener Is called at each change of the address. */
  onChange(listener) {
    this.address.addEventListener('change', listener, {signal: this.replaced});
  }

  get tally() {
    const {address} = this;
    return this.memos.tally.of([address.summary(FILTER_KEYS)], () => {
      const chosen = new Set(address.all('thread'));
      return new Tally(this.profile, this.tree, {
        rangeNs: this.profile.timed ? address.span('range') : null,
        threads:
            new Set(this.threads.filter((thread) => chosen.has(this.threadIds.get(thread) ?? ''))),
        hiddenStates: new Set(address.all('hide').map((state) => STATES.indexOf(state))),
        withIdle: address.get('idle') === '1',
      });
    });
  }

  get filter() {
    return this.tally.filter;
  }

  /** By function; null without a search. */
  get matches() {
    const query = this.address.get('q');
    return this.memos.matches.of([query], () => findFunctions(this.profile.functions, query));
  }

  get view() {
    return this.address.get('view') || 'flame';
  }

  get inverted() {
    return this.address.get('inverted') === '1';
  }

  get differential() {
    return this.tally.compares && this.address.get('plain') !== '1';
  }

  /** The key of the flame graph's zoom. Each direction has its own. */
  get zoomKey() {
    return this.inverted ? 'up' : 'zoom';
  }

  /** The flame graph's root. It has only the stacks inside the other direction's zoom. */
  get graph() {
    const {tally, inverted, differential, functionIds} = this;
    const otherZoom = this.address.get(inverted ? 'zoom' : 'up');
    return this.memos.graph.of([tally, inverted, differential, otherZoom], () => {
      const whole =
          Box.root({tally, differential, functionIds, inverted: otherZoom ? !inverted : inverted});
      if (!otherZoom) return whole;
      const focus = whole.follow(otherZoom);
      const name = focus.parent ? `all ${inverted ? 'under' : 'in'} ${focus.label}` : 'all';
      return Box.root(
          {tally: tally.within(focus.holds()), differential, functionIds, inverted}, name);
    });
  }

  get zoomed() {
    return this.graph.follow(this.address.get(this.zoomKey));
  }

  get scopes() {
    return this.memos.scopes.of([], () => Scope.root(this.profile));
  }

  get subject() {
    const pick = this.address.get('pick');
    const graph = pick.startsWith('box:') ? this.graph : null;
    return this.memos.subject.of([pick, graph], () => findSubject(this, pick));
  }

  /** @param {number} line Its row. */
  lineId(line) {
    const {files, lines} = this.profile;
    return `${digest(files[lines.file[line]].path)}.${lines.number[line]}`;
  }

  /**
   * @param {string} id
   * @return {number} Its row, or 0.
   */
  findLine(id) {
    const number = Number(id.split('.')[1]);
    return Math.max(
        0,
        this.profile.lines.number.findIndex(
            (each, line) => each === number && this.lineId(line) === id));
  }

  /**
   * Chooses what the side panel is about. The source view then goes to that too.
   * @param {?string} pick See findSubject.
   * @param {boolean} isStep
   * @param {import('./address.js').Changes} more
   */
  choose(pick, isStep = true, more = {}) {
    this.address.set({pick, line: null, file: null, ...more}, isStep);
  }

  /** @param {number} fn */
  chooseFunction(fn, isStep = true) {
    this.choose(`function:${this.functionIds[fn]}`, isStep);
  }

  /** @param {number} line */
  showSource(line) {
    this.address.set({view: 'source', line: this.lineId(line), file: null});
  }

  invert() {
    const {address, inverted} = this;
    const zoom = address.get(inverted ? 'zoom' : 'up');
    const isZoomed = zoom || address.get(this.zoomKey);
    this.choose(
        isZoomed ? `box:${zoom}` : null, true, {inverted: inverted ? null : '1', view: null});
  }

  get hasSelection() {
    return SELECTION_KEYS.some((key) => this.address.get(key));
  }

  showAll() {
    this.address.set(Object.fromEntries(SELECTION_KEYS.map((key) => [key, null])));
  }
}
