// Shows one profile at a time.

import {Details} from './details.js';
import {byId, onKeys} from './dom.js';
import {bindSearch, bindSelection, bindSwitches, drawTitle} from './header.js';
import {Model} from './model.js';
import {Tabs} from './tabs.js';
import {Timeline} from './timeline.js';

/** @return {() => void} What scrolls and unfolds a new profile's parts as the present one's are. */
function notePlaces() {
  const scrolled =
      [...byId('viewer').querySelectorAll('[id]')].filter(({scrollTop}) => scrollTop > 0);
  const places = scrolled.map(({id, scrollTop}) => ({id, scrollTop}));
  const isUnfolded = document.getElementById('notices')?.hasAttribute('open') ?? false;
  return () => {
    byId('notices').toggleAttribute('open', isUnfolded);
    for (const {id, scrollTop} of places) document.getElementById(id)?.scrollTo(0, scrollTop);
  };
}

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

  /**
   * @param {import('./data.js').Profile} profile
   * @param {boolean} isRefresh It is only a later state of the one that is shown.
   */
  show(profile, isRefresh = false) {
    const focused = document.activeElement?.id;
    const restore = isRefresh ? notePlaces() : null;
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
    restore?.();
    if (focused) document.getElementById(focused)?.focus();
  }
}
