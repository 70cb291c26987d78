import {loadProfile} from './data.js';
import {Details} from './details.js';
import {byId, onKeys} from './dom.js';
import {FlameGraph} from './flame.js';
import {bindSearch, bindStates, bindTheme, drawTitle} from './header.js';
import {Model} from './model.js';
import {SourceView} from './source.js';
import {FunctionTable} from './table.js';
import {Timeline} from './timeline.js';
import {Treemap} from './treemap.js';

/** Each has a tab, a panel and an element for the keyboard, and is made when first shown. */
const VIEWS = [
  {id: 'flame', View: FlameGraph, keys: '#flame-scroller'},
  {id: 'treemap', View: Treemap, keys: '#tiles'},
  {id: 'table', View: FunctionTable, keys: '#table-rows [tabindex="0"]'},
  {id: 'source', View: SourceView, keys: '#code-rows [tabindex="0"]'},
];

class Tabs {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.shown = 0;
    /** @type {{draw: () => void}[]} */
    this.views = [];
    VIEWS.forEach(({id}, at) => {
      byId(`${id}-tab`).addEventListener('click', () => this.show(at));
      onKeys(document.body, {[at + 1]: () => this.enter(at)});
    });
    const step = (/** @type {number} */ by) => {
      this.show((this.shown + by + VIEWS.length) % VIEWS.length);
      byId(`${VIEWS[this.shown].id}-tab`).focus();
    };
    onKeys(byId('tabs'), {ArrowLeft: () => step(-1), ArrowRight: () => step(1)});
    model.on(['filter', 'search'], () => this.draw());
    model.on(['source'], () => this.enter(VIEWS.findIndex(({View}) => View === SourceView)));
  }

  /** @param {number} shown */
  show(shown) {
    this.shown = shown;
    VIEWS.forEach(({id}, at) => {
      byId(id).hidden = at !== shown;
      byId(`${id}-tab`).ariaSelected = String(at === shown);
      byId(`${id}-tab`).tabIndex = at === shown ? 0 : -1;
    });
    this.draw();
  }

  /** @param {number} at The view to show, and to give the keyboard. */
  enter(at) {
    this.show(at);
    /** @type {?HTMLElement} */ (document.querySelector(VIEWS[at].keys))?.focus();
  }

  draw() {
    (this.views[this.shown] ??= new VIEWS[this.shown].View(this.model)).draw();
  }
}

function bindShortcuts() {
  const help = /** @type {HTMLDialogElement} */ (byId('help'));
  byId('show-help').addEventListener('click', () => help.open || help.showModal());
  onKeys(document.body, {
    '/': () => byId('search').focus(),
    '?': () => byId('show-help').click(),
    'i': () => byId('inverted').click(),
    't': () => byId('lanes').focus(),
    'd': () => byId('theme').click(),
  });
}

async function main() {
  /** @type {?Timeline} */
  let timeline = null;
  bindTheme(() => timeline?.draw());
  const model = new Model(await loadProfile(byId('profile').textContent ?? ''));
  drawTitle(model.profile);
  bindStates(model);
  bindSearch(model);
  bindShortcuts();
  byId('loading').hidden = true;
  byId('app').hidden = false;
  byId('timeline-panel').hidden = !model.profile.timed;
  if (model.profile.timed) timeline = new Timeline(model);
  new Details(model);
  const tabs = new Tabs(model);
  tabs.show(0);
  // An observer also reports the first size.
  new ResizeObserver(() => timeline?.draw()).observe(byId('lanes'));
  new ResizeObserver(() => {
    tabs.draw();
    document.body.ariaBusy = 'false';
  }).observe(byId('views'));
}

main().catch((error) => {
  byId('loading').hidden = false;
  byId('loading').textContent = `This page cannot be shown: ${error}`;
  throw error;
});
