// The views, one at a time: four that are drawn here, and those of `report` as it prints them.

import {button, byId, make, onKeys} from './dom.js';
import {FlameGraph} from './flame.js';
import {SourceView} from './source.js';
import {FunctionTable} from './table.js';
import {Treemap} from './treemap.js';

/** Each has a panel and an element for the keyboard, and is made when first shown. */
const VIEWS = [
  {id: 'flame', title: 'Flame graph', View: FlameGraph, keys: '#flame-scroller'},
  {id: 'treemap', title: 'Treemap', View: Treemap, keys: '#tiles'},
  {id: 'table', title: 'Table', View: FunctionTable, keys: '#table-rows [tabindex="0"]'},
  {id: 'source', title: 'Source', View: SourceView, keys: '#code-rows [tabindex="0"]'},
];

export class Tabs {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    /** @type {{draw: () => void}[]} */
    this.views = [];
    this.tabs = [...VIEWS, ...model.profile.sections];
    for (const {id, text} of model.profile.sections) {
      const panel = make(
          'section', 'printed', make('p', 'muted', 'Of the whole profile, whatever is selected.'),
          make('pre', '', text));
      Object.assign(panel, {id, tabIndex: 0}).setAttribute('role', 'tabpanel');
      byId('views').append(panel);
    }
    this.tabs.forEach(({id, title}, at) => {
      const tab = button('', () => this.show(at), title);
      Object.assign(tab, {id: `${id}-tab`}).setAttribute('role', 'tab');
      byId('tabs').append(tab);
      byId(id).setAttribute('aria-labelledby', tab.id);
      onKeys(document.body, {[(at + 1) % 10]: () => this.enter(at)}, model.replaced);
    });
    const step = (/** @type {number} */ by) => {
      this.show((this.shown + by + this.tabs.length) % this.tabs.length);
      byId(`${this.tabs[this.shown].id}-tab`).focus();
    };
    onKeys(byId('tabs'), {ArrowLeft: () => step(-1), ArrowRight: () => step(1)});
    model.onChange(() => this.draw());
  }

  get shown() {
    return Math.max(0, this.tabs.findIndex(({id}) => id === this.model.view));
  }

  /** @param {number} at */
  show(at) {
    this.model.address.set({view: at === 0 ? null : this.tabs[at].id});
  }

  /** @param {number} at The view to show, and to give the keyboard. */
  enter(at) {
    this.show(at);
    /** @type {?HTMLElement} */ (document.querySelector(VIEWS[at]?.keys ?? `#${this.tabs[at].id}`))
        ?.focus();
  }

  draw() {
    const {shown} = this;
    this.tabs.forEach(({id}, at) => {
      byId(id).hidden = at !== shown;
      byId(`${id}-tab`).ariaSelected = String(at === shown);
      byId(`${id}-tab`).tabIndex = at === shown ? 0 : -1;
    });
    if (shown < VIEWS.length) (this.views[shown] ??= new VIEWS[shown].View(this.model)).draw();
  }
}
