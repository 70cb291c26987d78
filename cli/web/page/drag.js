// Choosing a stretch of an axis of time, with the pointer or the keys.

import {clamp} from './dom.js';

/** @typedef {[number, number]} Span */

const SHORTEST_DRAG = 3;
const KEY_STEPS = 20;

export class Axis {
  /**
   * @param {HTMLElement} element It is as wide as `span`.
   * @param {HTMLElement} brush Shows the chosen stretch.
   * @param {number} shortest
   */
  constructor(element, brush, shortest) {
    this.element = element;
    this.brush = brush;
    this.shortest = shortest;
    /** @type {Span} */
    this.span = [0, 1];
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    const {left, width} = this.element.getBoundingClientRect();
    const [begin, end] = this.span;
    return Math.round(begin + clamp((clientX - left) / width, 0, 1) * (end - begin));
  }

  /** @param {number} time */
  position(time) {
    return `${clamp(100 * (time - this.span[0]) / (this.span[1] - this.span[0]), 0, 100)}%`;
  }

  /**
   * @param {?Span} range
   * @param {HTMLElement} element
   */
  place(range, element = this.brush) {
    element.hidden = !range;
    if (!range) return;
    element.style.left = this.position(range[0]);
    element.style.right = `calc(100% - ${this.position(range[1])})`;
  }

  /**
   * A drag chooses a range, and a click none.
   * @param {PointerEvent} down
   * @param {(range: ?Span) => void} moved
   * @param {(range: ?Span) => void} chosen
   * @param {() => void} ended Whether or not the browser took the pointer away.
   */
  drag(down, moved, chosen, ended) {
    const {left, right} = this.element.getBoundingClientRect();
    if (down.button !== 0 || down.clientX < left || down.clientX > right) return;
    /** @type {(event: PointerEvent) => ?Span} */
    const rangeTo = ({clientX}) => {
      const [from, to] = [down.clientX, clientX].map((x) => this.timeAt(x)).sort((a, b) => a - b);
      return Math.abs(clientX - down.clientX) >= SHORTEST_DRAG ?
          [from, Math.max(to, from + this.shortest)] :
          null;
    };
    const done = new AbortController();
    const options = {signal: done.signal};
    done.signal.addEventListener('abort', ended);
    addEventListener('pointermove', (event) => moved(rangeTo(event)), options);
    addEventListener('pointercancel', () => done.abort(), options);
    addEventListener('pointerup', (event) => {
      chosen(rangeTo(event));
      done.abort();
    }, options);
  }

  /**
   * @param {() => ?Span} current
   * @param {(range: Span) => void} chosen
   * @return {Record<string, () => void>} For onKeys. With no range, each takes the first two steps.
   */
  arrowKeys(current, chosen) {
    /** @type {(steps: number, whole: boolean) => () => void} */
    const nudge = (steps, whole) => () => {
      const [first, last] = this.span;
      const step = (last - first) / KEY_STEPS;
      const [begin, end] = current() ?? [NaN, NaN];
      const by = clamp(steps * step, whole ? first - begin : begin + step - end, last - end);
      chosen(Number.isNaN(by) ? [first, first + 2 * step] : [whole ? begin + by : begin, end + by]);
    };
    return {
      'ArrowLeft': nudge(-1, true),
      'ArrowRight': nudge(1, true),
      'Shift+ArrowLeft': nudge(-1, false),
      'Shift+ArrowRight': nudge(1, false),
    };
  }
}
