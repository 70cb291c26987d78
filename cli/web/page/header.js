// What surrounds a profile's views: the title, the verdict, the selection in words and the search.

import {toggled} from './address.js';
import {period} from './clock.js';
import {button, byId, fill, make, onKeys, tag} from './dom.js';
import {count, duration, instant} from './format.js';
import {inWords} from './paint.js';
import {STATES} from './times.js';

/** @typedef {import('./model.js').Model} Model */

/** @param {import('./data.js').Profile} profile */
export function drawTitle({title, facts, verdict, quality, notices, base}) {
  document.title = `${title} · perfd`;
  byId('title').textContent = title;
  const against = base ? [`against ${[base.title, ...base.facts].join(' · ')}`] : [];
  byId('facts').textContent = byId('facts').title = [...facts, quality, ...against].join(' · ');
  byId('verdict-text').textContent = verdict.text;
  byId('notices').hidden = notices.length === 0;
  byId('notice-count').textContent = count(notices.length, 'warning');
  byId('first-notice').textContent = notices[0] ?? '';
  fill(byId('notice-list'), notices.map((notice) => make('li', '', notice)));
}

/** @param {Model} model Each state's total is also the switch that shows or hides it. */
export function bindSwitches(model) {
  const {address} = model;
  /** @type {(chip: HTMLElement, draw: () => void) => void} */
  const add = (chip, draw) => {
    byId('states').append(chip);
    model.onChange(draw);
    draw();
  };
  STATES.forEach((name, state) => {
    if (!model.profile.sites.state.includes(state)) return;
    const figure = make('span', 'muted');
    const chip = button(
        'chip state', () => address.set({hide: toggled(address.all('hide'), [name])}),
        make('span', `key ${name}`, name), figure);
    chip.title = `Show or hide ${name} time`;
    add(chip, () => {
      chip.ariaPressed = String(!model.filter.hiddenStates.has(state));
      figure.textContent = duration(model.tally.stateNs[state]);
    });
  });
  const idle = model.threads.filter((thread) => thread.idle).length;
  if (idle === 0) return;
  const chip = button(
      'chip', () => address.set({idle: model.filter.withIdle ? null : '1'}),
      model.profile.timed ? count(idle, 'idle thread') : 'idle threads');
  chip.id = 'idle';
  chip.title = 'Show or hide the threads that only waited for work';
  add(chip, () => chip.ariaPressed = String(model.filter.withIdle));
}

/**
 * @param {Model} model
 * @return {[string, string[]][]} Each part of the selection in words, and its keys in the address.
 */
function selectionParts(model) {
  const {address, filter: {rangeNs, threads}, subject, profile} = model;
  const stepNs = rangeNs ? (rangeNs[1] - rangeNs[0]) / 100 : 0;
  const names = [...threads].slice(0, 3).map(({name, tid}) => `${name} ${tid}`);
  const chosenTime = address.span('time');  // only a server's page has one
  const isZoomed = address.get('zoom') || address.get('up');
  /** @type {[unknown, () => string, string[]][]} */
  const parts = [
    [chosenTime, () => period(chosenTime ?? [0, 0]), ['time', 'range', 'span']],
    [address.get('only'), () => address.all('only').join(', '), ['only']],
    [
      rangeNs,
      () => `${rangeNs?.map((ns) => instant(ns, stepNs)).join(' to ')}${
          profile.base ? ', without the base' : ''}`,
      ['range', 'span']
    ],
    [
      threads.size, () => threads.size > 3 ? count(threads.size, 'thread') : names.join(', '),
      ['thread']
    ],
    [address.get('hide'), () => `no ${address.all('hide').join(' or ')} time`, ['hide']],
    [isZoomed, () => `graph zoomed to ${model.zoomed.label}`, ['zoom', 'up', 'pick']],
    [
      address.get('scope'),
      () => `treemap zoomed to ${model.scopes.follow(address.get('scope')).name}`, ['scope']
    ],
    [model.matches, () => `search for ${address.get('q').trim()}`, ['q']],
    [subject, () => `chosen: ${subject?.name}`, ['pick']],
  ];
  return parts.filter(([applies]) => applies).map(([, words, keys]) => [words(), keys]);
}

/** @param {Model} model */
export function bindSelection(model) {
  byId('clear-selection').addEventListener('click', () => model.showAll());
  const draw = () => {
    const tags = selectionParts(model).map(
        ([words, keys]) => tag(
            words, () => model.address.set(Object.fromEntries(keys.map((key) => [key, null])))));
    const hidesIdle = !model.filter.withIdle && model.threads.some(({idle}) => idle);
    fill(byId('selection-tags'), tags.length > 0 ? tags : [
      make('span', '', hidesIdle ? 'all but the idle threads' : 'everything')
    ]);
    byId('clear-selection').hidden = !model.hasSelection;
    byId('verdict-scope').hidden = !model.filter.rangeNs && model.filter.threads.size === 0;
  };
  model.onChange(draw);
  draw();
}

/**
 * @param {Model} model
 * @return {import('./stacks.js').StackTest} Of those that the search counts: the ones in sight.
 */
function searchedStacks(model) {
  const {address} = model;
  return model.view === 'flame' && (address.get('zoom') || address.get('up')) ?
      model.zoomed.holds() :
      () => true;
}

/** @param {Model} model Goes on to the next function that matches, the costliest first. */
function chooseNextMatch(model) {
  const {inclusive} = model.tally.within(searchedStacks(model)).byFunction();
  const found =
      (model.matches ?? []).flatMap((matches, fn) => matches && inclusive.total(fn) > 0 ? fn : []);
  found.sort((a, b) => inclusive.total(b) - inclusive.total(a));
  if (found.length > 0)
    model.chooseFunction(found[(found.indexOf(model.subject?.fn ?? 0) + 1) % found.length]);
}

/** @param {Model} model */
export function bindSearch(model) {
  const {address} = model;
  const input = /** @type {HTMLInputElement} */ (byId('search'));
  input.addEventListener('input', () => address.set({q: input.value}, !address.get('q')));
  onKeys(input, {
    Enter: () => chooseNextMatch(model),
    Escape: () => {
      address.set({q: null});
      input.blur();
    },
  });
  const draw = () => {
    const {matches, tally, tree} = model;
    if (input.value !== address.get('q')) input.value = address.get('q');
    byId('matched').textContent = '';
    if (!matches) return;
    const [isSearched, hasMatch] =
        [searchedStacks(model), tree.beneath((stack) => matches[tree.fn[stack]])];
    const stacks = tally.stacksWhere((stack) => hasMatch(stack) && isSearched(stack));
    byId('matched').textContent =
        stacks.length > 0 ? inWords(tally, tally.self.sum(stacks)) : 'no match';
  };
  model.onChange(draw);
  draw();
}
