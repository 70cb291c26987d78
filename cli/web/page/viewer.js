// Shows one profile at a time.

import {Details} from './details.js';
import {byId, onKeys} from './dom.js';
import {bindSearch, bindSelection, bindSwitches, drawTitle} from './header.js';
import {Model} from './model.js';
import {Tabs} from './tabs.js';
import {Timeline} from './timeline.js';

export class Viewer {
  /** @param {import('./address.js').Address} address */
  constructor(address) {
    this.address = address;
    this.shown = new AbortController();
    /** @type {?Timeline} */
    this.timeline = null;
  }

  /** @param {Node[]} instead */
  clear(...instead) {
    this.shown.abort();
    this.shown = new AbortController();
    this.timeline = null;
    byId('states').replaceChildren();
    byId('viewer').replaceChildren(...instead);
  }

  /** @param {import('./data.js').Profile} profile */
  show(profile) {
    const focused = document.activeElement?.id;
    this.clear(/** @type {HTMLTemplateElement} */ (byId('viewer-parts')).content.cloneNode(true));
    const {signal} = this.shown;
    const model = new Model(profile, this.address, signal);
    drawTitle(profile);
    bindSwitches(model);
    bindSelection(model);
    bindSearch(model);
    onKeys(
        document.body, {
          '/': () => byId('search').focus(),
          'i': () => model.invert(),
          't': () => byId('lanes').focus(),
          'Escape': () => model.showAll(),
        },
        signal);
    byId('timeline-panel').hidden = !profile.timed;
    if (profile.timed) this.timeline = new Timeline(model);
    new Details(model);
    const tabs = new Tabs(model);
    tabs.draw();
    // An observer also reports the first size.
    const resized = new ResizeObserver(() => {
      this.timeline?.draw();
      tabs.draw();
    });
    resized.observe(byId('views'));
    signal.addEventListener('abort', () => resized.disconnect());
    if (focused) document.getElementById(focused)?.focus();
  }
}
