// Self time as nested rectangles.

import {hierarchy, treemap} from 'd3-hierarchy';

import {announce, button, byId, clamp, emptyNote, fill, make, onKeys, place} from './dom.js';
import {breakdown, changeLabel, inWords, paintByChange, paintByState} from './paint.js';
import {TimesTable} from './times.js';
import {attachTooltip, heading} from './tooltip.js';

/** @typedef {import('./scopes.js').Scope} Scope */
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
    this.root = model.scopes;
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
      if (!scope) return [];
      return [
        heading(...scope.titles(this.model.profile)),
        breakdown(this.model.tally, scope.times, this.changeOf(scope))
      ];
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
    });
  }

  /**
   * @private
   * @param {Scope} scope
   */
  changeOf(scope) {
    return scope.isFunction() ? this.model.tally.change(scope.times, scope.functions[0], 'self') :
                                null;
  }

  /**
   * @private
   * @param {Scope} scope
   */
  weigh(scope) {
    return scope.weigh(this.self, this.model.differential ? this.model.tally.baseScale : 0);
  }

  /**
   * @private
   * @param {Scope} scope
   * @param {number} lightestNs
   */
  membersOf(scope, lightestNs = Number.MIN_VALUE) {
    return Array.from(scope.members.values(), (member) => this.weigh(member))
        .filter(({weight}) => weight >= lightestNs)
        .sort((a, b) => b.weight - a.weight);
  }

  /**
   * @private
   * @param {Scope} scope A function stands for the scope that it is in.
   */
  zoomTo(scope) {
    this.moveTo(scope, scope.isFunction() ? scope.parent ?? this.root : scope);
  }

  /**
   * @private
   * @param {Scope} scope
   * @param {Scope} zoomed
   */
  moveTo(scope, zoomed = this.tiles.some(({data}) => data === scope) ? this.zoomed : scope) {
    const {model} = this;
    model.choose(
        scope.parent && `scope:${scope.path()}`, zoomed !== this.zoomed, {scope: zoomed.path()});
    announce(`${scope.titles(model.profile)[0]}, ${inWords(model.tally, scope.times)}`);
  }

  draw() {
    const {address, tally} = this.model;
    const [kind, path = ''] = address.get('pick').split(':');
    this.self = tally.byFunction().self;
    this.zoomed = this.root.follow(address.get('scope'));
    this.current = kind === 'scope' ? this.root.follow(path) : this.root;
    this.layOut();
    this.drawTiles();
  }

  /** @private */
  layOut() {
    while (this.weigh(this.zoomed).weight === 0 && this.zoomed.parent)
      this.zoomed = this.zoomed.parent;
    const {clientWidth, clientHeight} = this.surface;
    const lightestNs = this.zoomed.weight * SMALLEST_AREA / (clientWidth * clientHeight);
    const root = hierarchy(this.zoomed, (scope) => this.membersOf(scope, lightestNs));
    root.each((tile) => tile.value = tile.data.weight);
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
    const empty = this.zoomed.weight === 0;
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
    const {matches, profile, tally, differential} = this.model;
    const element = make('div', scope.isFunction() ? 'box tile' : 'scope');
    const figures = make(
        'small', '',
        differential ? changeLabel(scope.times, null).textContent ?? '' :
                       inWords(tally, scope.times));
    place(element, x0, y0, x1 - x0, y1 - y0);
    if (scope.isFunction()) {
      const [fn] = scope.functions;
      if (differential) {
        paintByChange(element, this.changeOf(scope) ?? 0);
      } else {
        paintByState(element, scope.times, profile.functions[fn]);
      }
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
