// The flame graph, root at the top. Only the rows in sight are in the document.

import {hierarchy, partition} from 'd3-hierarchy';

import {Box} from './box.js';
import {announce, byId, clamp, emptyNote, fill, make, onKeys, place} from './dom.js';
import {breakdown, inWords, paintByChange, paintByState} from './paint.js';
import {BASE, total} from './times.js';
import {attachTooltip, heading} from './tooltip.js';

const ROW_HEIGHT = 21;
const NARROWEST_BOX = 2;
const NARROWEST_LABEL = 28;
const CHARACTER_WIDTH = 6.5;
const OUTER_SCOPE = /^(\w+(<…>)?|\(anonymous namespace\))::/;
/** Rows laid out below the zoomed box. Zooming to a deep box shows those below it. */
const MAX_ROWS = 2000;

/**
 * Drops namespaces from the front while the name is too wide, since its end says the most.
 * @param {string} name
 * @param {number} width
 */
function fitted(name, width) {
  let rest = name;
  while (rest.length * CHARACTER_WIDTH > width && OUTER_SCOPE.test(rest)) {
    rest = rest.replace(OUTER_SCOPE, '');
  }
  return rest;
}

export class FlameGraph {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.scroller = byId('flame-scroller');
    this.surface = byId('flame-boxes');
    this.inverted = false;
    this.differential = model.profile.base !== null;
    this.root = Box.root(model.tally, this.inverted);
    this.zoomed = this.root;
    this.current = this.root;
    /** @type {{box: Box, left: number, width: number}[]} */
    this.placed = [];
    /** @type {WeakMap<EventTarget, Box>} */
    this.boxOf = new WeakMap();
    this.bindOptions();
    this.bindPointer();
    this.bindKeys();
  }

  /** @private */
  bindOptions() {
    for (const option of /** @type {const} */ (['inverted', 'differential'])) {
      const toggle = byId(option);
      toggle.ariaPressed = String(this[option]);
      toggle.addEventListener('click', () => {
        this[option] = !this[option];
        toggle.ariaPressed = String(this[option]);
        this.draw();
      });
    }
    byId('differential').hidden = !this.differential;
    byId('unzoom').addEventListener('click', () => this.zoomTo(this.root));
  }

  /** @private */
  bindPointer() {
    const boxAt = (/** @type {Event} */ {target}) => target && this.boxOf.get(target);
    this.scroller.addEventListener('scroll', () => this.drawRows());
    this.surface.addEventListener('click', (event) => {
      const box = boxAt(event);
      if (box) this.zoomTo(box);
    });
    attachTooltip(this.scroller, (event) => {
      const box = boxAt(event);
      if (!box) return [];
      const {module} = this.model.profile.functions[box.fn];
      return [heading(box.name, module), breakdown(box.tally, box.times)];
    });
  }

  /** @private */
  bindKeys() {
    const sibling = (/** @type {number} */ step) => {
      const boxes = this.current.parent ? this.childrenOf(this.current.parent) : [this.current];
      return boxes[clamp(boxes.indexOf(this.current) + step, 0, boxes.length - 1)];
    };
    onKeys(this.scroller, {
      ArrowUp: () => this.moveTo(this.current.parent ?? this.current),
      ArrowDown: () => this.moveTo(this.childrenOf(this.current)[0] ?? this.current),
      ArrowLeft: () => this.moveTo(sibling(-1)),
      ArrowRight: () => this.moveTo(sibling(1)),
      Enter: () => this.zoomTo(this.current),
      Backspace: () => this.zoomTo(this.zoomed.parent ?? this.root),
      Escape: () => this.zoomTo(this.root),
    });
  }

  /**
   * A comparison gives each profile half the width, so that code which is gone still shows.
   * @private
   * @param {Box} box
   */
  weight({times, tally}) {
    return total(times) + (this.differential ? times[BASE] * tally.baseScale : 0);
  }

  /**
   * @private
   * @param {Box} box
   * @param {number} lightest
   */
  childrenOf(box, lightest = Number.MIN_VALUE) {
    return box.children()
        .filter((child) => this.weight(child) >= lightest)
        .sort((a, b) => this.weight(b) - this.weight(a) || a.fn - b.fn);
  }

  /**
   * @private
   * @param {Box} box
   */
  zoomTo(box) {
    this.zoomed = box;
    this.layOut();
    this.moveTo(box);
  }

  /**
   * @private
   * @param {Box} box
   */
  moveTo(box) {
    if (!this.placed.some((each) => each.box === box)) {
      this.zoomed = box;
      this.layOut();
    }
    this.current = box;
    const top = box.depth * ROW_HEIGHT;
    const {scrollTop, clientHeight} = this.scroller;
    this.scroller.scrollTop = clamp(scrollTop, top + 3 * ROW_HEIGHT - clientHeight, top);
    this.drawRows();
    if (box.parent) {
      this.model.selectFunction(box.fn, box.holds());
    } else {
      this.model.select(null);
    }
    announce(`${box.name}, ${inWords(box.tally, box.times)}`);
  }

  draw() {
    if (this.root.tally !== this.model.tally || this.root.inverted !== this.inverted) {
      const sameWay = this.root.inverted === this.inverted;
      this.root = Box.root(this.model.tally, this.inverted);
      this.zoomed = this.root.follow(sameWay ? this.zoomed.path() : []);
      this.current = this.root.follow(sameWay ? this.current.path() : []);
    }
    while (this.zoomed.parent && this.weight(this.zoomed) === 0) this.zoomed = this.zoomed.parent;
    byId('change-legend').hidden = !this.differential;
    this.layOut();
    this.drawRows();
  }

  /** @private */
  layOut() {
    const {zoomed} = this;
    const width = this.surface.clientWidth;
    const lightest = this.weight(zoomed) * NARROWEST_BOX / width;
    const tiles = hierarchy(
        zoomed, (box) => box.depth - zoomed.depth < MAX_ROWS ? this.childrenOf(box, lightest) : []);
    tiles.each((tile) => tile.value = this.weight(tile.data));
    partition().size([width, 1])(tiles);
    this.placed = [
      ...zoomed.lineage().slice(0, -1).map((box) => ({box, left: 0, width})),
      ...tiles.descendants().map(({data, x0, x1}) => ({box: data, left: x0, width: x1 - x0})),
    ];
    const deepest = this.placed[this.placed.length - 1].box;
    this.surface.style.height = `${(deepest.depth + 1) * ROW_HEIGHT}px`;
    byId('unzoom').hidden = zoomed === this.root;
  }

  /** @private */
  drawRows() {
    if (this.root.tally.totalNs === 0) {
      this.surface.replaceChildren(emptyNote('No time in this selection.'));
      return;
    }
    const firstRow = this.scroller.scrollTop / ROW_HEIGHT - 4;
    const lastRow = firstRow + this.scroller.clientHeight / ROW_HEIGHT + 8;
    const inSight = this.placed.filter(({box}) => box.depth >= firstRow && box.depth <= lastRow);
    fill(this.surface, inSight.map(({box, left, width}) => this.boxElement(box, left, width)));
  }

  /**
   * @private
   * @param {Box} box
   * @param {number} left
   * @param {number} width
   */
  boxElement(box, left, width) {
    const {matches, profile} = this.model;
    const name = box.parent ? profile.functions[box.fn].short : box.name;
    const element = make('div', 'box', width >= NARROWEST_LABEL ? fitted(name, width) : '');
    place(element, left, box.depth * ROW_HEIGHT, width - 1, ROW_HEIGHT - 1);
    if (this.differential) {
      paintByChange(element, box.tally.change(box.times));
    } else {
      paintByState(element, box.times, profile.functions[box.fn]);
    }
    if (matches) element.classList.add(matches[box.fn] && box.parent ? 'match' : 'faded');
    if (box.depth < this.zoomed.depth) element.classList.add('faded');
    if (box === this.current) element.classList.add('current');
    this.boxOf.set(element, box);
    return element;
  }
}
