// What surrounds the views: the title, the states' totals, the search and the theme.

import {button, byId, fill, make, onKeys} from './dom.js';
import {duration} from './format.js';
import {toggled} from './model.js';
import {inWords} from './paint.js';
import {STATES} from './times.js';

/** @typedef {import('./model.js').Model} Model */

/** @param {import('./data.js').Profile} profile */
export function drawTitle({title, facts, notices, base}) {
  document.title = `${title} · perfd`;
  byId('title').textContent = title;
  byId('facts').textContent = [...facts, ...(base ? [`against ${base.title}`] : [])].join(' · ');
  byId('notices').hidden = notices.length === 0;
  byId('notice-count').textContent = `Warnings (${notices.length})`;
  fill(byId('notice-list'), notices.map((notice) => make('li', '', notice)));
}

/** @param {Model} model Each state's total is also the switch that shows or hides it. */
export function bindStates(model) {
  STATES.forEach((name, state) => {
    if (model.tally.stateNs[state] === 0) return;
    const figure = make('span', 'muted');
    const chip = button('chip', () => {
      model.refilter({hiddenStates: toggled(model.filter.hiddenStates, [state])});
    }, make('span', `key ${name}`, name), figure);
    chip.title = `Show or hide ${name} time`;
    const draw = () => {
      chip.ariaPressed = String(!model.filter.hiddenStates.has(state));
      figure.textContent = duration(model.tally.stateNs[state]);
    };
    model.on(['filter'], draw);
    draw();
    byId('states').append(chip);
  });
}

/** @param {Model} model */
export function bindSearch(model) {
  const input = /** @type {HTMLInputElement} */ (byId('search'));
  input.addEventListener('input', () => model.search(input.value));
  onKeys(input, {
    Escape: () => {
      input.value = '';
      model.search('');
      input.blur();
    },
  });
  model.on(['search', 'filter'], () => {
    const {matches, tally, tree} = model;
    const stacks = matches && tally.stacksWhere(tree.beneath((stack) => matches[tree.fn[stack]]));
    byId('matched').textContent = stacks ? inWords(tally, tally.self.sum(stacks)) : '';
  });
}

/**
 * The theme is the system's until the user chooses the other.
 * @param {() => void} changed
 */
export function bindTheme(changed) {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const {dataset} = document.documentElement;
  const apply = (/** @type {boolean} */ dark) => {
    dataset.theme = dark ? 'dark' : 'light';
    changed();
  };
  system.addEventListener('change', () => apply(system.matches));
  byId('theme').addEventListener('click', () => apply(dataset.theme !== 'dark'));
  dataset.theme = system.matches ? 'dark' : 'light';
}
