// The side panel: the chosen subject's time, who called it and woke it, and the stacks behind it.

import {Memo} from './address.js';
import {WAIT} from './data.js';
import {appendInPages, button, byId, fill, make} from './dom.js';
import {baseName, count} from './format.js';
import {breakdown, inWords} from './paint.js';
import {callersOf, causesOf, wakersOf} from './relations.js';
import {mainState} from './times.js';
import {heading} from './tooltip.js';

const PAGE_STACKS = 10;
const PAGE_FRAMES = 200;

export class Details {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    /** @type {Memo<void>} */
    const drawn = new Memo();
    const update = () => drawn.of([model.tally, model.subject], () => this.draw());
    model.onChange(update);
    update();
  }

  /** @private */
  draw() {
    const {model} = this;
    const {subject, tally} = model;
    const behind = tally.stacksWhere(subject?.holds ?? (() => true));
    const stacks = behind.filter((stack) => tally.self.total(stack) > 0);
    stacks.sort((a, b) => tally.self.total(b) - tally.self.total(a));
    const title = subject ? heading(subject.name, subject.note) :
                            heading('All selected time', 'Choose a box, a row or a line.');
    const times = tally.self.sum(behind);
    const change = subject?.fn ? tally.change(times, subject.fn, subject.measure ?? 'total') : null;
    const isWhole = !subject && !tally.filter.rangeNs && tally.filter.threads.size === 0;
    const list = make('div', 'stacks');
    appendInPages(
        list, stacks, PAGE_STACKS, 'stack',
        (stack) => this.stackElement(stack, stack === stacks[0]));
    fill(byId('details'), [
      title,
      breakdown(tally, times, change),
      ...(isWhole ? causesOf(model) : wakersOf(model, stacks)),
      ...(subject?.fn ? callersOf(model, subject.fn, stacks) : []),
      make('h2', '', `${count(stacks.length, 'stack')}, costliest first`),
      list,
    ]);
    byId('details').scrollTop = 0;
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
      if (element.children.length === 1) element.append(this.framesOf(stack));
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
}
