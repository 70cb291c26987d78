// Self time as nested rectangles.

import {hierarchy, treemap} from 'd3-hierarchy';

import {announce, button, byId, clamp, emptyNote, fill, make, onKeys, place} from './dom.js';
import {breakdown, inWords, paintByState} from './paint.js';
import {Scope} from './scopes.js';
import {TimesTable} from './times.js';
import {attachTooltip, heading} from './tooltip.js';

/** @typedef {import('d3-hierarchy').Tile<Scope>} Tile */

const TITLE_HEIGHT = 20;
const SMALLEST_AREA = 24;
const NARROWEST_LABEL = 36;

/** @param {Tile} tile */
function hasTitle({depth, x0, x1, y0, y1}) {
  return depth > 0 && x1 - x0 >= NARROWEST_LABEL && y1 - y0 >= 2 * TITLE_HEIGHT;
}

export class Treemap {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.surface = byId('tiles');
    this.root = Scope.root(model.profile);
    this.zoomed = this.root;
    this.current = this.root;
    this.self = new TimesTable(0);
    /** @type {Tile[]} */
    this.tiles = [];
    /** @type {WeakMap<EventTarget, Scope>} */
    this.scopeOf = new WeakMap();
    this.bindPointer();
    this.bindKeys();
  }

  /** @private */
  bindPointer() {
    const scopeAt = (/** @type {Event} */ {target}) => target && this.scopeOf.get(target);
    this.surface.addEventListener('click', (event) => {
      const scope = scopeAt(event);
      if (!scope) return;
      if (scope.isFunction() && scope !== this.current) {
        this.moveTo(scope);
      } else {
        this.zoomTo(scope);
      }
    });
    attachTooltip(this.surface, (event) => {
      const scope = scopeAt(event);
      return scope ? [heading(...this.titles(scope)), breakdown(this.model.tally, scope.times)] :
                     [];
    });
  }

  /** @private */
  bindKeys() {
    const sibling = (/** @type {number} */ step) => {
      const scopes = this.current.parent ? this.membersOf(this.current.parent) : [];
      return scopes[clamp(scopes.indexOf(this.current) + step, 0, scopes.length - 1)];
    };
    onKeys(this.surface, {
      ArrowUp: () => this.moveTo(this.current.parent ?? this.current),
      ArrowDown: () => this.moveTo(this.membersOf(this.current)[0] ?? this.current),
      ArrowLeft: () => this.moveTo(sibling(-1) ?? this.current),
      ArrowRight: () => this.moveTo(sibling(1) ?? this.current),
      Enter: () => this.zoomTo(this.current),
      Backspace: () => this.zoomTo(this.zoomed.parent ?? this.root),
      Escape: () => this.zoomTo(this.root),
    });
  }

  /**
   * @private
   * @param {Scope} scope
   * @return {[string, string]} Its full name, and its module.
   */
  titles(scope) {
    const [, module, ...names] = scope.lineage().map(({name}) => name);
    if (scope.isFunction()) return [this.model.profile.functions[scope.functions[0]].name, module];
    return names.length > 0 ? [names.join('::'), module] : [scope.name, 'module'];
  }

  /**
   * @private
   * @param {Scope} scope
   * @param {number} lightestNs
   */
  membersOf(scope, lightestNs = Number.MIN_VALUE) {
    return Array.from(scope.members.values(), (member) => member.weigh(this.self))
        .filter(({totalNs}) => totalNs >= lightestNs)
        .sort((a, b) => b.totalNs - a.totalNs);
  }

  /**
   * @private
   * @param {Scope} scope A function stands for the scope that it is in.
   */
  zoomTo(scope) {
    this.zoomed = scope.isFunction() ? scope.parent ?? this.root : scope;
    this.layOut();
    this.moveTo(scope);
  }

  /**
   * @private
   * @param {Scope} scope
   */
  moveTo(scope) {
    if (!this.tiles.some(({data}) => data === scope)) {
      this.zoomed = scope;
      this.layOut();
    }
    this.current = scope;
    this.drawTiles();
    const {tree, tally} = this.model;
    const inside = new Set(scope.functions);
    const [name, note] = this.titles(scope);
    this.model.select(scope === this.root ? null : {
      name,
      note: `${note} · self time`,
      holds: (stack) => inside.has(tree.fn[tree.code[stack]]),
      fn: scope.isFunction() ? scope.functions[0] : undefined,
    });
    announce(`${name}, ${inWords(tally, scope.times)}`);
  }

  draw() {
    this.self = this.model.tally.byFunction().self;
    this.layOut();
    this.drawTiles();
  }

  /** @private */
  layOut() {
    while (this.zoomed.weigh(this.self).totalNs === 0 && this.zoomed.parent) {
      this.zoomed = this.zoomed.parent;
    }
    const {clientWidth, clientHeight} = this.surface;
    const lightestNs = this.zoomed.totalNs * SMALLEST_AREA / (clientWidth * clientHeight);
    const root = hierarchy(this.zoomed, (scope) => this.membersOf(scope, lightestNs));
    root.each((tile) => tile.value = tile.data.totalNs);
    const layout = /** @type {import('d3-hierarchy').Treemap<Scope>} */ (treemap());
    layout.size([clientWidth, clientHeight]).round(true).paddingInner(1).paddingOuter(2);
    layout.paddingTop((tile) => hasTitle(tile) ? TITLE_HEIGHT : 2);
    this.tiles = layout(root).descendants();
    const crumb = (/** @type {Scope} */ scope) =>
        button('link', () => this.zoomTo(scope), scope.name);
    fill(byId('crumbs'), this.zoomed.lineage().map(crumb));
  }

  /** @private */
  drawTiles() {
    const empty = this.zoomed.totalNs === 0;
    fill(
        this.surface,
        empty ? [emptyNote('No time in this selection.')] :
                this.tiles.map((tile) => this.tileElement(tile)));
  }

  /**
   * @private
   * @param {Tile} tile
   */
  tileElement(tile) {
    const {data: scope, x0, x1, y0, y1} = tile;
    const {matches, profile, tally} = this.model;
    const element = make('div', scope.isFunction() ? 'box tile' : 'scope');
    const figures = make('small', '', inWords(tally, scope.times));
    place(element, x0, y0, x1 - x0, y1 - y0);
    if (scope.isFunction()) {
      const [fn] = scope.functions;
      paintByState(element, scope.times, profile.functions[fn]);
      if (x1 - x0 >= NARROWEST_LABEL && y1 - y0 >= TITLE_HEIGHT) element.append(scope.name);
      if (hasTitle(tile)) element.append(figures);
      if (matches) element.classList.add(matches[fn] ? 'match' : 'faded');
    } else if (hasTitle(tile)) {
      element.append(scope.name, figures);
    }
    if (scope === this.current && scope.parent) element.classList.add('current');
    this.scopeOf.set(element, scope);
    return element;
  }
}
