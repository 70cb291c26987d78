// The flame graph, root at the top. Only the rows in sight are in the document.

import {hierarchy, partition} from 'd3-hierarchy';

import {Memo} from './address.js';
import {announce, byId, clamp, emptyNote, fill, make, onKeys, place} from './dom.js';
import {breakdown, inWords, paintByChange, paintByState} from './paint.js';
import {attachTooltip, heading} from './tooltip.js';

/** @typedef {import('./box.js').Box} Box */
/** @typedef {{box: Box, left: number, width: number}} Placed */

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

/**
 * @param {Box} box
 * @param {number} lightest
 * @param {number} least How many children to show however narrow they are.
 * @return {Box[]} Its children, with one box for all that would be too narrow to see.
 */
function visibleChildren(box, lightest, least) {
  const children = box.children();
  const rank = children.findIndex(({weight}, at) => weight < lightest && at >= least);
  if (rank < 0) return children;
  const rest = children.slice(rank).reduce((sum, {weight}) => sum + weight, 0);
  return [...children.slice(0, rank), ...(rest >= lightest ? [box.smaller(rank)] : [])];
}

/**
 * @param {Box} zoomed
 * @param {number} width
 * @return {Placed[]} Row by row.
 */
function layOut(zoomed, width) {
  const lightest = zoomed.weight * NARROWEST_BOX / width;
  const tiles = hierarchy(zoomed, (box) => {
    if (box === zoomed)
      return visibleChildren(box, lightest, box.isSmaller() ? width / NARROWEST_BOX : 0);
    return box.isSmaller() || box.depth - zoomed.depth >= MAX_ROWS ?
        [] :
        visibleChildren(box, lightest, 0);
  });
  tiles.each((tile) => tile.value = tile.data.weight);
  partition().size([width, 1])(tiles);
  return [
    ...zoomed.lineage().slice(0, -1).map((box) => ({box, left: 0, width})),
    ...tiles.descendants().map(({data, x0, x1}) => ({box: data, left: x0, width: x1 - x0})),
  ];
}

export class FlameGraph {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.scroller = byId('flame-scroller');
    this.surface = byId('flame-boxes');
    /** @type {Memo<Placed[]>} */
    this.layout = new Memo();
    /** @type {Placed[]} */
    this.placed = [];
    this.zoomed = model.graph;
    this.current = model.graph;
    /** @type {WeakMap<EventTarget, Box>} */
    this.boxOf = new WeakMap();
    byId('inverted').addEventListener('click', () => model.invert());
    byId('differential').addEventListener('click', () => model.address.set({
      plain: model.differential ? '1' : null
    }));
    byId('unzoom').addEventListener(
        'click', () => model.choose(null, true, {zoom: null, up: null}));
    this.bindPointer();
    this.bindKeys();
  }

  /** @private */
  bindPointer() {
    const boxAt = (/** @type {Event} */ {target}) => target && this.boxOf.get(target);
    this.scroller.addEventListener('scroll', () => this.drawRows());
    this.surface.addEventListener('click', (event) => {
      const box = boxAt(event);
      if (box) this.moveTo(box, true);
    });
    attachTooltip(this.scroller, (event) => {
      const box = boxAt(event);
      if (!box) return [];
      const {module} = this.model.profile.functions[box.fn];
      return [
        heading(box.name, module),
        breakdown(this.model.tally, box.times, box.fn ? box.change() : null)
      ];
    });
  }

  /** @private */
  bindKeys() {
    const childrenOf = (/** @type {?Box} */ parent) =>
        this.placed.map(({box}) => box).filter((box) => box.parent === parent);
    const sibling = (/** @type {number} */ step) => {
      const boxes = childrenOf(this.current.parent);
      return boxes[clamp(boxes.indexOf(this.current) + step, 0, boxes.length - 1)];
    };
    onKeys(this.scroller, {
      ArrowUp: () => this.moveTo(this.current.parent ?? this.current, false),
      ArrowDown: () => this.moveTo(childrenOf(this.current)[0] ?? this.current, false),
      ArrowLeft: () => this.moveTo(sibling(-1), false),
      ArrowRight: () => this.moveTo(sibling(1), false),
      Enter: () => this.moveTo(this.current, true),
      Backspace: () => this.moveTo(this.zoomed.parent ?? this.zoomed, true),
    });
  }

  /**
   * @private
   * @param {Box} box
   * @param {boolean} zooms
   */
  moveTo(box, zooms) {
    const {model} = this;
    const isAll = !box.parent && box.graph.tally === model.tally;
    model.choose(
        isAll ? null : `box:${box.path()}`, zooms, zooms ? {[model.zoomKey]: box.path()} : {});
    announce(`${box.name}, ${inWords(model.tally, box.times)}`);
  }

  draw() {
    const {model} = this;
    const {address, graph} = model;
    byId('inverted').ariaPressed = String(model.inverted);
    byId('differential').ariaPressed = String(model.differential);
    byId('differential').hidden = !model.tally.compares;
    byId('change-legend').hidden = !model.differential;
    byId('unzoom').hidden = !address.get('zoom') && !address.get('up');
    const width = this.surface.clientWidth;
    this.placed = this.layout.of([graph, address.get(model.zoomKey), width], () => {
      this.zoomed = model.zoomed;
      return layOut(this.zoomed, width);
    });
    this.surface.style.height =
        `${(this.placed[this.placed.length - 1].box.depth + 1) * ROW_HEIGHT}px`;
    this.findCurrent();
    this.drawRows();
  }

  /** @private */
  findCurrent() {
    const [kind, path = ''] = this.model.address.get('pick').split(':');
    const ids = kind === 'box' ? path.split('.') : [];
    const before = this.current;
    this.current = this.model.graph;
    for (const {box} of this.placed) {
      if (box.parent === this.current && box.id === ids[box.depth - 1]) this.current = box;
    }
    if (this.current === before) return;
    const top = this.current.depth * ROW_HEIGHT;
    const {scrollTop, clientHeight} = this.scroller;
    this.scroller.scrollTop = clamp(scrollTop, top + 3 * ROW_HEIGHT - clientHeight, top);
  }

  /** @private */
  drawRows() {
    if (this.zoomed.weight === 0) {
      this.surface.replaceChildren(emptyNote('No time in this selection.'));
      return;
    }
    const firstRow = this.scroller.scrollTop / ROW_HEIGHT - 4;
    const lastRow = firstRow + this.scroller.clientHeight / ROW_HEIGHT + 8;
    const inSight = this.placed.filter(({box}) => box.depth >= firstRow && box.depth <= lastRow);
    const {matches, subject} = this.model;
    fill(this.surface, inSight.map((placed) => {
      const {box} = placed;
      const element = this.boxElement(placed);
      if (matches) element.classList.add(matches[box.fn] && box.fn ? 'match' : 'faded');
      if (box.depth < this.zoomed.depth) element.classList.add('faded');
      if (box === this.current || (!this.current.parent && box.fn === subject?.fn))
        element.classList.add('current');
      return element;
    }));
  }

  /**
   * @private
   * @param {Placed} placed
   */
  boxElement({box, left, width}) {
    const element = make('div', 'box', width >= NARROWEST_LABEL ? fitted(box.label, width) : '');
    place(element, left, box.depth * ROW_HEIGHT, width - 1, ROW_HEIGHT - 1);
    if (box.graph.differential) {
      paintByChange(element, box.change());
    } else {
      paintByState(element, box.times, this.model.profile.functions[box.fn]);
    }
    element.classList.toggle('smaller', box.isSmaller());
    this.boxOf.set(element, box);
    return element;
  }
}
