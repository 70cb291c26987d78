// The side panel: the chosen subject's time, and the sampled stacks behind it.

import {WAIT} from './data.js';
import {button, byId, fill, make} from './dom.js';
import {baseName, count} from './format.js';
import {breakdown, inWords} from './paint.js';
import {mainState} from './times.js';
import {heading} from './tooltip.js';

const PAGE_STACKS = 10;
const PAGE_FRAMES = 200;

export class Details {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    model.on(['filter', 'subject'], () => this.draw());
    this.draw();
  }

  /** @private */
  draw() {
    const {subject, tally} = this.model;
    const behind = tally.stacksWhere(subject?.holds ?? (() => true));
    const stacks = behind.filter((stack) => tally.self.total(stack) > 0);
    stacks.sort((a, b) => tally.self.total(b) - tally.self.total(a));
    const title = subject ? heading(subject.name, subject.note) :
                            heading('All selected time', 'Choose a box, a row or a line.');
    const list = make('div', 'stacks');
    appendInPages(
        list, stacks, PAGE_STACKS, 'stack',
        (stack) => this.stackElement(stack, stack === stacks[0]));
    fill(byId('details'), [
      title, breakdown(tally, tally.self.sum(behind)),
      make('h2', '', `${count(stacks.length, 'stack')}, costliest first`), list
    ]);
  }

  /**
   * @private
   * @param {number} stack
   * @param {boolean} open
   */
  stackElement(stack, open) {
    const {profile, tree, tally} = this.model;
    const times = tally.self.at(stack);
    const summary = make(
        'summary', '', make('span', `key ${mainState(times)}`, inWords(tally, times)),
        make('span', 'name', profile.functions[tree.fn[tree.code[stack]]].short));
    const element = make('details', '', summary);
    const expand = () => {
      if (element.children.length === 1)
        element.append(this.framesOf(stack), ...this.wakerOf(stack));
    };
    summary.addEventListener('click', expand);
    element.open = open;
    if (open) expand();
    return element;
  }

  /**
   * @private
   * @param {number} stack
   */
  framesOf(stack) {
    const list = make('div', 'frames');
    const chain = this.model.tree.chain(stack);
    appendInPages(list, chain, PAGE_FRAMES, 'frame', (each) => this.frameElement(each));
    return list;
  }

  /**
   * @private
   * @param {number} stack The one that ends in the frame.
   */
  frameElement(stack) {
    const {model} = this;
    const {functions, files, lines} = model.profile;
    const fn = model.tree.fn[stack];
    const {name, short, module, kind} = functions[fn];
    const line = model.tree.line[stack];
    const file = files[lines.file[line]];
    const number = lines.number[line];
    const where = line ?
        button('link', () => model.showSource(line), `${baseName(file.path)}:${number}`) :
        make('span', 'muted', module);
    const label = make('span', kind === 'kernel' || kind === WAIT ? 'name muted' : 'name', short);
    label.title = name;
    const element = make('div', fn === model.subject?.fn ? 'frame chosen' : 'frame', label, where);
    if (file.text[number]) element.append(make('code', '', file.text[number].trim()));
    return element;
  }

  /**
   * Whoever ended the most of this stack's waiting.
   * @private
   * @param {number} stack
   */
  wakerOf(stack) {
    const {profile: {sites, wakers}, tally: {siteNs}} = this.model;
    let main = -1;
    for (let site = 0; site < siteNs.length; site++) {
      if (sites.stack[site] !== stack || sites.waker[site] === 0) continue;
      if (siteNs[site] > (siteNs[main] ?? 0)) main = site;
    }
    if (main < 0) return [];
    return [
      make('h3', '', `woken by ${wakers[sites.waker[main]]}`), this.framesOf(sites.wakerStack[main])
    ];
  }
}

/**
 * Appends some items, and a button for the next as many.
 * @param {HTMLElement} list
 * @param {number[]} items
 * @param {number} pageSize
 * @param {string} noun
 * @param {(item: number) => Node} render
 */
function appendInPages(list, items, pageSize, noun, render) {
  list.append(...items.slice(0, pageSize).map((item) => render(item)));
  if (items.length <= pageSize) return;
  const more = button('link more', () => {
    more.remove();
    appendInPages(list, items.slice(pageSize), pageSize, noun, render);
  }, count(items.length - pageSize, `more ${noun}`));
  list.append(more);
}
