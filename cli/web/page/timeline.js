// Lanes of threads and memory, on which the user selects what the other views show. Only the lanes
// in sight are in the document.

import {toggled} from './address.js';
import {announce, byId, clamp, make, onKeys} from './dom.js';
import {duration, size} from './format.js';
import {drawLane, lanesOf, sampleAt} from './lanes.js';
import {RangePicker} from './range.js';
import {STATES} from './times.js';
import {attachTooltip, heading} from './tooltip.js';

/** @typedef {import('./lanes.js').Lane} Lane */

const LANE_HEIGHT = 20;
const TOOLTIP_FRAMES = 8;
const LAYOUT_KEYS = ['span', 'idle'];

export class Timeline {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    /** @type {Lane[]} */
    this.lanes = [];
    this.scroller = byId('lanes');
    this.surface = byId('lane-rows');
    this.cursor = 0;
    /** @type {Map<number, HTMLElement>} */
    this.rows = new Map();
    this.picker = new RangePicker(model);
    this.drawnFor = '';
    model.onChange(
        () => this.drawnFor === model.address.summary(LAYOUT_KEYS) ? this.drawSelection() :
                                                                     this.draw());
    this.scroller.addEventListener('scroll', () => this.drawRows());
    attachTooltip(this.scroller, (event) => this.describe(event));
    onKeys(this.scroller, {
      'ArrowUp': () => this.moveCursor(-1),
      'ArrowDown': () => this.moveCursor(1),
      ' ': () => this.lanes.length > 0 && this.toggle(this.lanes[this.cursor]),
    });
    byId('path-key').hidden = model.profile.path.timeNs.length === 0;
    this.draw();
  }

  /**
   * @private
   * @param {Lane} lane
   */
  toggle({kind, threads}) {
    const {address, threadIds} = this.model;
    const ids = threads.map((thread) => threadIds.get(thread) ?? '');
    address.set({thread: kind === 'all' ? null : toggled(address.all('thread'), ids)});
  }

  /**
   * @private
   * @param {number} step
   */
  moveCursor(step) {
    this.cursor = clamp(this.cursor + step, 0, this.lanes.length - 1);
    const top = this.cursor * LANE_HEIGHT;
    const {scrollTop, clientHeight} = this.scroller;
    this.scroller.scrollTop = clamp(scrollTop, top + LANE_HEIGHT - clientHeight, top);
    this.drawRows();
    announce(this.lanes[this.cursor]?.name ?? '');
  }

  /** Redraws all, for another width, theme or span. */
  draw() {
    const {address, profile, filter} = this.model;
    this.drawnFor = address.summary(LAYOUT_KEYS);
    const leastPathNs = profile.durationNs / 100;
    const pathNs = (/** @type {import('./data.js').Thread} */ {pathFirst, pathEnd}) =>
        profile.path.lengthNs.subarray(pathFirst, pathEnd).reduce((sum, ns) => sum + ns, 0);
    this.lanes = lanesOf(
        profile,
        (thread) => filter.withIdle || !thread.idle || filter.threads.has(thread) ||
            pathNs(thread) > leastPathNs);
    this.cursor = clamp(this.cursor, 0, this.lanes.length - 1);
    this.surface.style.height = `${this.lanes.length * LANE_HEIGHT}px`;
    this.rows.clear();
    this.surface.replaceChildren();
    byId('timeline')
        .style.setProperty(
            '--track-end', `${this.scroller.offsetWidth - this.scroller.clientWidth}px`);
    this.drawRows();
  }

  /** @private */
  drawRows() {
    const first = Math.floor(this.scroller.scrollTop / LANE_HEIGHT);
    const end = Math.min(this.lanes.length, first + 1 + this.scroller.clientHeight / LANE_HEIGHT);
    for (const [at, row] of this.rows) {
      if (at >= first && at < end) continue;
      row.remove();
      this.rows.delete(at);
    }
    for (let at = first; at < end; at++) {
      if (!this.rows.has(at)) this.addRow(at);
    }
    this.drawSelection();
  }

  /**
   * @private
   * @param {number} at
   */
  addRow(at) {
    const lane = this.lanes[at];
    const label =
        make('div', 'label', make('span', 'name', lane.name), make('span', 'muted', lane.note));
    label.title = lane.name;
    label.addEventListener('click', () => this.toggle(lane));
    const canvas = make('canvas');
    const row = make('div', `lane ${lane.kind}`, label, canvas);
    row.style.top = `${at * LANE_HEIGHT}px`;
    this.surface.append(row);
    this.rows.set(at, row);
    drawLane(canvas, this.model.profile, lane, this.picker.span);
  }

  /** @private */
  drawSelection() {
    const {threads} = this.model.filter;
    for (const [at, row] of this.rows) {
      const chosen = this.lanes[at].threads.some((thread) => threads.has(thread));
      row.classList.toggle('faded', threads.size > 0 && !chosen);
      row.classList.toggle('cursor', at === this.cursor);
    }
    this.picker.draw();
  }

  /**
   * @private
   * @param {PointerEvent} event
   * @return {Node[]}
   */
  describe({target, clientX, clientY}) {
    const at = Math.floor((clientY - this.surface.getBoundingClientRect().top) / LANE_HEIGHT);
    const lane = this.lanes[at];
    if (!lane || !(target instanceof HTMLCanvasElement)) return [];
    const timeNs = this.picker.axis.timeAt(clientX);
    const title = heading(lane.name, `at ${this.picker.label(timeNs)}`);
    const reading = lane.memory.filter(([sinceNs]) => sinceNs <= timeNs).pop();
    if (reading) return [title, make('div', '', `${size(reading[1])} resident`)];

    const {profile, tree} = this.model;
    const sample = lane.kind === 'thread' ? sampleAt(profile, lane.threads[0], timeNs) : -1;
    if (sample < 0) return [title];
    const site = profile.samples.site[sample];
    const state = STATES[profile.sites.state[site]];
    const frames = tree.chain(profile.sites.stack[site])
                       .map((stack) => profile.functions[tree.fn[stack]])
                       .filter(({kind}) => kind !== 'kernel');
    return [
      title,
      make('div', `key ${state}`, `${state} for ${duration(profile.samples.weightNs[sample])}`),
      ...frames.slice(0, TOOLTIP_FRAMES).map(({short}) => make('div', 'name line', short)),
    ];
  }
}
