// The timeline's axis, and the range of time that is selected on it.

import {announce, byId, clamp, fill, make, onKeys} from './dom.js';
import {duration, instant} from './format.js';

/** @typedef {import('./lanes.js').Span} Span */

const TICK_SPACING = 110;
const TICK_WIDTH = 45;
const SHORTEST_DRAG = 3;
const KEY_STEPS = 20;
const SHORTEST_RANGE_NS = 1000;

/** @param {number} roughNs */
function roundStep(roughNs) {
  const power = 10 ** Math.floor(Math.log10(roughNs));
  return power * ([1, 2, 5].find((factor) => factor * power >= roughNs) ?? 10);
}

export class RangePicker {
  /**
   * @param {import('./model.js').Model} model
   * @param {() => void} zoomed Called when `span` changes.
   */
  constructor(model, zoomed) {
    this.model = model;
    this.zoomed = zoomed;
    this.axis = byId('axis');
    /** @type {Span} */
    this.whole = [0, Math.max(SHORTEST_RANGE_NS, model.profile.durationNs)];
    /** What the lanes show. */
    this.span = this.whole;
    byId('timeline').addEventListener('pointerdown', (event) => this.drag(event));
    byId('zoom-range').addEventListener('click', () => this.zoom(model.filter.rangeNs));
    onKeys(byId('lanes'), {
      'ArrowLeft': () => this.nudge(-1, -1),
      'ArrowRight': () => this.nudge(1, 1),
      'Shift+ArrowLeft': () => this.nudge(0, -1),
      'Shift+ArrowRight': () => this.nudge(0, 1),
      'Enter': () => this.zoom(model.filter.rangeNs),
      'Backspace': () => this.zoom(null),
    });
  }

  /** @param {?Span} span Null for all the time. */
  zoom(span) {
    this.span = span ?? this.whole;
    this.zoomed();
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    const {left, width} = this.axis.getBoundingClientRect();
    const [beginNs, endNs] = this.span;
    return Math.round(beginNs + clamp((clientX - left) / width, 0, 1) * (endNs - beginNs));
  }

  /** @param {number} ns */
  label(ns) {
    return instant(ns, (this.span[1] - this.span[0]) / 500);
  }

  /**
   * A drag selects a range, and a click clears it.
   * @private
   * @param {PointerEvent} down
   */
  drag(down) {
    const {left, right} = this.axis.getBoundingClientRect();
    if (down.button !== 0 || down.clientX < left || down.clientX > right) return;
    /** @type {(event: PointerEvent) => ?Span} */
    const rangeTo = ({clientX}) => {
      const [from, to] = [down.clientX, clientX].map((x) => this.timeAt(x)).sort((a, b) => a - b);
      const dragged = Math.abs(clientX - down.clientX) >= SHORTEST_DRAG;
      return dragged && to - from >= SHORTEST_RANGE_NS ? [from, to] : null;
    };
    const done = new AbortController();
    const options = {signal: done.signal};
    addEventListener('pointermove', (event) => this.drawRange(rangeTo(event)), options);
    addEventListener('pointercancel', () => {
      done.abort();
      this.drawRange(this.model.filter.rangeNs);
    }, options);
    addEventListener('pointerup', (event) => {
      done.abort();
      this.model.refilter({rangeNs: rangeTo(event)});
    }, options);
  }

  /**
   * Moves the range's ends by steps. With no range, selects the first two steps.
   * @private
   * @param {number} beginSteps
   * @param {number} endSteps
   */
  nudge(beginSteps, endSteps) {
    const [firstNs, lastNs] = this.span;
    const stepNs = (lastNs - firstNs) / KEY_STEPS;
    const range = this.model.filter.rangeNs;
    const beginNs =
        range ? clamp(range[0] + beginSteps * stepNs, firstNs, lastNs - stepNs) : firstNs;
    const endNs = range ? clamp(range[1] + endSteps * stepNs, beginNs + stepNs, lastNs) :
                          firstNs + 2 * stepNs;
    this.model.refilter({rangeNs: [beginNs, endNs]});
    announce(`${this.label(beginNs)} to ${this.label(endNs)}`);
  }

  draw() {
    const [beginNs, endNs] = this.span;
    const pixelNs = (endNs - beginNs) / Math.max(1, this.axis.clientWidth);
    const stepNs = roundStep(TICK_SPACING * pixelNs);
    const lastNs = endNs - TICK_WIDTH * pixelNs;
    const ticks = [];
    for (let step = Math.ceil(beginNs / stepNs); step * stepNs < lastNs; step++) {
      const tick = make('span', '', instant(step * stepNs, stepNs));
      tick.style.left = this.position(step * stepNs);
      ticks.push(tick);
    }
    fill(this.axis, ticks);
    this.drawRange(this.model.filter.rangeNs);
  }

  /**
   * @private
   * @param {number} ns
   */
  position(ns) {
    return `${clamp(100 * (ns - this.span[0]) / (this.span[1] - this.span[0]), 0, 100)}%`;
  }

  /**
   * @private
   * @param {?Span} range
   */
  drawRange(range) {
    const brush = byId('brush');
    brush.hidden = !range;
    byId('zoom-range').hidden = !range || String(range) === String(this.span);
    byId('range').textContent = range ?
        `${this.label(range[0])} to ${this.label(range[1])} (${duration(range[1] - range[0])})` :
        'Drag to select a range. Click a name to select threads.';
    if (!range) return;
    brush.style.left = this.position(range[0]);
    brush.style.right = `calc(100% - ${this.position(range[1])})`;
  }
}
