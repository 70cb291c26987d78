// The whole period at a glance, on which the user chooses what the server is to make a profile of.

import {spanText, toggled} from './address.js';
import {clockTicks, clockTime, period} from './clock.js';
import {button, byId, fill, make, onKeys, tag} from './dom.js';
import {Axis} from './drag.js';
import {drawLevels} from './lanes.js';
import {attachTooltip, heading} from './tooltip.js';

/** @typedef {import('./drag.js').Span} Span In Unix microseconds. */

/**
 * The levels are the mean number of threads, in equal steps of time.
 * @typedef {object} Row
 * @property {string} name
 * @property {string} term That selects it, if any does.
 * @property {number[]} running
 * @property {number[]} runnable
 * @property {number[]} heldUp
 * @property {number[]} unusual Those steps.
 */

/**
 * As cli/serve/site.cc writes it.
 * @typedef {object} Answer
 * @property {boolean} grows
 * @property {?Span} whole Null if the source has no times.
 * @property {Span} span
 * @property {Span[]} gaps
 * @property {Row[]} rows
 * @property {string[]} terms
 */

const TICK_SPACING = 110;
const SHORTEST_US = 1000;
const SNAP_SHARE = 0.2;
const LIVE_US = 15 * 60e6;

/** @param {number} level */
function threads(level) {
  return level >= 100 ? level.toFixed(0) : level.toFixed(level >= 10 ? 1 : 2);
}

export class Overview {
  /** @param {import('./address.js').Address} address */
  constructor(address) {
    this.address = address;
    this.axis = new Axis(byId('period-axis'), byId('period-brush'), SHORTEST_US);
    /** @type {?Answer} */
    this.answer = null;
    this.bindRange();
    this.bindChoices();
    attachTooltip(byId('groups'), (event) => this.describe(event));
    address.addEventListener('change', () => this.drawChoice());
    new ResizeObserver(() => this.draw()).observe(byId('groups'));
    this.drawChoice();
  }

  /**
   * The timeline's own selection counts from the profile's start, so it cannot outlast this.
   * @param {import('./address.js').Changes} changes
   */
  select(changes) {
    this.address.set({...changes, range: null, span: null, thread: null});
  }

  /**
   * @private
   * @param {string} term It takes the place of any other of its kind.
   */
  narrowTo(term) {
    const kind = term.slice(0, term.indexOf('=') + 1);
    this.select(
        {only: [...this.address.all('only').filter((each) => !each.startsWith(kind)), term]});
  }

  /**
   * A range that is about as long as the base is made just as long, so that their times compare.
   * @private
   * @param {?Span} range
   * @return {?Span}
   */
  snapped(range) {
    const base = this.address.span('base');
    if (!range || !base) return range;
    const lengthUs = base[1] - base[0];
    return Math.abs(range[1] - range[0] - lengthUs) < SNAP_SHARE * lengthUs ?
        [range[0], range[0] + lengthUs] :
        range;
  }

  /** @private */
  bindRange() {
    const {address, axis} = this;
    const chosen = (/** @type {?Span} */ range) => this.select({time: spanText(range)});
    byId('period').addEventListener(
        'pointerdown',
        (event) => axis.drag(
            event, (range) => this.drawRange(this.snapped(range)),
            (range) => chosen(this.snapped(range)), () => this.drawRange(address.span('time'))));
    const zoomIn = () =>
        address.get('time') && this.select({window: address.get('time'), time: null, live: null});
    const zoomOut = () => {
      const [from, to] = axis.span;
      const [first, last] = this.answer?.whole ?? axis.span;
      /** @type {Span} */
      const wider = [Math.max(first, from - 2 * (to - from)), Math.min(last, to + 2 * (to - from))];
      this.select(
          {window: wider[0] > first || wider[1] < last ? spanText(wider) : null, live: null});
    };
    byId('zoom-in').addEventListener('click', zoomIn);
    byId('zoom-out').addEventListener('click', zoomOut);
    onKeys(
        byId('groups'),
        {...axis.arrowKeys(() => address.span('time'), chosen), Enter: zoomIn, Backspace: zoomOut});
    onKeys(document.body, {'o': () => byId('groups').focus()});
    byId('live').addEventListener('click', () => {
      const lengthUs = address.get('window') ? axis.span[1] - axis.span[0] : LIVE_US;
      this.select(
          address.get('live') ? {live: null, window: spanText(axis.span)} :
                                {live: String(lengthUs), window: null, time: null});
    });
  }

  /** @private */
  bindChoices() {
    const {address} = this;
    const [by, narrow] = /** @type {HTMLInputElement[]} */ ([byId('group-by'), byId('narrow')]);
    by.addEventListener('change', () => address.set({by: by.value}));
    const apply = () => {
      const text = narrow.value.trim();
      narrow.value = '';
      if (text) this.narrowTo(text.includes('=') ? text : `process=${text}`);
    };
    onKeys(narrow, {Enter: apply});
    // That is how browsers report a choice from the list.
    narrow.addEventListener('input', (event) => {
      if (!(event instanceof InputEvent) || event.inputType === 'insertReplacementText') apply();
    });
    byId('set-base').addEventListener('click', () => address.set({
      base: this.answer?.whole ? address.get('time') || spanText(this.axis.span) : 'all',
      baseOnly: address.all('only'),
    }));
    byId('tasks-switch').addEventListener('click', () => this.select({
      tasks: address.get('tasks') ? null : '1'
    }));
  }

  /** @param {Answer} answer */
  show(answer) {
    this.answer = answer;
    this.axis.span = answer.span;
    byId('period').hidden = byId('group-by').hidden = !answer.whole;
    byId('period-problem').hidden = true;
    byId('live').hidden = !answer.grows;
    fill(byId('terms'), answer.terms.map((term) => new Option(term)));
    fill(byId('groups'), answer.rows.map((row) => this.rowElement(row)));
    fill(byId('gaps'), answer.gaps.map((gap) => {
      const element = make('div', 'gap');
      this.axis.place(gap, element);
      return element;
    }));
    this.draw();
    this.drawChoice();
  }

  /** @param {string} problem */
  fail(problem) {
    byId('period').hidden = true;
    Object.assign(byId('period-problem'), {hidden: false, textContent: problem});
  }

  /**
   * @private
   * @param {Row} row
   */
  rowElement(row) {
    const peak =
        Math.max(...row.running.map((level, at) => level + row.runnable[at] + row.heldUp[at]));
    const label = button(
        'label', () => this.select({only: toggled(this.address.all('only'), [row.term])}),
        make('span', 'name', row.name), make('span', 'muted', threads(peak)));
    label.title = `${row.name}: at most ${threads(peak)} threads`;
    label.disabled = !row.term;
    label.tabIndex = -1;
    return make('div', row.unusual.length > 0 ? 'lane unusual' : 'lane', label, make('canvas'));
  }

  /** Again, for another width or theme. */
  draw() {
    const {answer, axis} = this;
    const groups = byId('groups');
    if (!answer?.whole) return;
    byId('period').style.setProperty('--track-end', `${groups.offsetWidth - groups.clientWidth}px`);
    groups.querySelectorAll('canvas').forEach((canvas, at) => {
      const {running, runnable, heldUp, unusual} = answer.rows[at];
      Object.assign(
          canvas, {width: running.length, height: canvas.clientHeight * devicePixelRatio});
      const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
      drawLevels(context, [running, runnable, heldUp], {leastPeak: 0.1});
      context.fillStyle = getComputedStyle(document.body).getPropertyValue('--worse');
      for (const step of unusual) context.fillRect(step, 0, 1, 3 * devicePixelRatio);
    });
    fill(
        axis.element,
        clockTicks(axis.span, Math.max(1, axis.element.clientWidth / TICK_SPACING))
            .map(([us, text]) => {
              const tick = make('span', '', text);
              tick.style.left = axis.position(us);
              return tick;
            }));
  }

  /** @private */
  drawChoice() {
    const {address} = this;
    const terms = address.all('only');
    const tags = terms.map((term) => tag(term, () => this.select({only: toggled(terms, [term])})));
    const base = address.span('base');
    if (address.get('base')) {
      const words =
          [...(base ? [period(base)] : []), ...address.all('baseOnly')].join(', ') || 'everything';
      tags.push(tag(`against ${words}`, () => address.set({base: null, baseOnly: null})));
    }
    fill(byId('choice-tags'), tags);
    this.axis.place(base, byId('base-brush'));
    /** @type {HTMLSelectElement} */ (byId('group-by')).value = address.get('by') || 'process';
    byId('live').ariaPressed = String(Boolean(address.get('live')));
    byId('tasks-switch').ariaPressed = String(Boolean(address.get('tasks')));
    byId('zoom-out').hidden = !address.get('window') && !address.get('live');
    this.drawRange(address.span('time'));
  }

  /**
   * @private
   * @param {?Span} range
   */
  drawRange(range) {
    this.axis.place(range);
    byId('zoom-in').hidden = !range;
    byId('period-text').textContent = range ? period(range) :
        this.answer?.whole                  ? `${period(this.axis.span)}. Drag to choose a range.` :
                         this.answer ? 'This source has no times.' :
                                       '';
  }

  /**
   * @private
   * @param {PointerEvent} event
   * @return {Node[]}
   */
  describe({target, clientX}) {
    const at =
        [...byId('groups').querySelectorAll('canvas')].findIndex((canvas) => canvas === target);
    const row = this.answer?.rows[at];
    if (!row) return [];
    const [from, to] = this.axis.span;
    const us = this.axis.timeAt(clientX);
    const step = Math.min(
        row.running.length - 1, Math.floor(row.running.length * (us - from) / (to - from)));
    const title = heading(row.name, clockTime(us, (to - from) / row.running.length));
    if (this.answer?.gaps.some(([begin, end]) => us >= begin && us < end))
      return [title, make('div', '', 'Nothing was kept of this time.')];
    return [
      title,
      make('div', 'key running', `${threads(row.running[step])} threads running`),
      make('div', 'key runnable', `${threads(row.runnable[step])} waiting for a CPU`),
      make('div', 'key blocked', `${threads(row.heldUp[step])} held up`),
      ...(row.unusual.includes(step) ?
              [make('div', 'worse', 'Far above what is usual in this period.')] :
              []),
    ];
  }
}
