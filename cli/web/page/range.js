// The timeline's axis, and the range of time that is selected on it.

import {spanText} from './address.js';
import {announce, byId, fill, make, onKeys} from './dom.js';
import {Axis} from './drag.js';
import {duration, instant} from './format.js';

/** @typedef {import('./drag.js').Span} Span */

const TICK_SPACING = 110;
const TICK_WIDTH = 45;
const SHORTEST_RANGE_NS = 1000;

/** @param {number} roughNs */
function roundStep(roughNs) {
  const power = 10 ** Math.floor(Math.log10(roughNs));
  return power * ([1, 2, 5].find((factor) => factor * power >= roughNs) ?? 10);
}

export class RangePicker {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    const {address} = model;
    this.model = model;
    this.axis = new Axis(byId('axis'), byId('brush'), SHORTEST_RANGE_NS);
    byId('timeline')
        .addEventListener(
            'pointerdown',
            (event) => this.axis.drag(
                event, (range) => this.drawRange(range),
                (range) => address.set({range: spanText(range)}),
                () => this.drawRange(model.filter.rangeNs)));
    const zoom = () => address.set({span: address.get('range')});
    byId('zoom-range').addEventListener('click', zoom);
    onKeys(byId('lanes'), {
      ...this.axis.arrowKeys(
          () => model.filter.rangeNs,
          (range) => {
            address.set({range: spanText(range)}, !model.filter.rangeNs);
            announce(byId('range').textContent ?? '');
          }),
      Enter: zoom,
      Backspace: () => address.set({span: null}),
    });
  }

  /** @return {Span} What the lanes show. */
  get span() {
    return this.model.address.span('span') ??
        [0, Math.max(SHORTEST_RANGE_NS, this.model.profile.durationNs)];
  }

  /** @param {number} ns */
  label(ns) {
    return instant(ns, (this.span[1] - this.span[0]) / 500);
  }

  draw() {
    const {axis} = this;
    const [beginNs, endNs] = axis.span = this.span;
    const pixelNs = (endNs - beginNs) / Math.max(1, axis.element.clientWidth);
    const stepNs = roundStep(TICK_SPACING * pixelNs);
    const firstStep = Math.ceil(beginNs / stepNs);
    const ticks = Array.from(
        {length: Math.ceil((endNs - TICK_WIDTH * pixelNs) / stepNs) - firstStep}, (_, at) => {
          const tick = make('span', '', instant((firstStep + at) * stepNs, stepNs));
          tick.style.left = axis.position((firstStep + at) * stepNs);
          return tick;
        });
    fill(axis.element, ticks);
    this.drawRange(this.model.filter.rangeNs);
  }

  /**
   * @private
   * @param {?Span} range
   */
  drawRange(range) {
    this.axis.place(range);
    byId('zoom-range').hidden = !range || String(range) === String(this.span);
    byId('range').textContent = range ?
        `${this.label(range[0])} to ${this.label(range[1])} (${duration(range[1] - range[0])})` :
        'Drag to select a range. Click a name to select threads.';
  }
}
