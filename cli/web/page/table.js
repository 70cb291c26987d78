// Functions or modules, in a table that sorts by any column.

import {digest, Memo} from './address.js';
import {WAIT} from './data.js';
import {button, byId, fill, make} from './dom.js';
import {count, duration, percent} from './format.js';
import {changeLabel, stateBar} from './paint.js';
import {bindRowKeys, makeChoosable, markRow} from './rows.js';
import {BASE, STATES, total} from './times.js';

/** @typedef {import('./times.js').Times} Times */
/** @typedef {import('./model.js').Model} Model */

/**
 * @typedef {object} Row
 * @property {number} fn 0 for a module.
 * @property {string} pick
 * @property {string} name
 * @property {string} module
 * @property {Times} self
 * @property {Times} total
 */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {'name'|'module'|'share'|'number'|'change'} style
 * @property {(row: Row) => number|string} key
 * @property {(row: Row) => (Node|string)[]} cell
 */

const PAGE_ROWS = 200;
const NARROWEST_NAMES = 80;

/**
 * @param {Model} model
 * @param {boolean} byModule
 * @return {Column[]}
 */
function columnsOf({tally}, byModule) {
  /** @type {(title: string, field: 'name'|'module') => Column} */
  const text = (title, field) =>
      ({title, style: field, key: (row) => row[field], cell: (row) => [row[field]]});
  /** @type {(title: string, field: 'self'|'total') => Column} */
  const share = (title, field) => ({
    title,
    style: 'share',
    key: (row) => total(row[field]),
    cell: ({[field]: times}) => total(times) === 0 ?
        [] :
        [
          make('span', '', duration(total(times))),
          make('span', 'muted', percent(total(times), tally.totalNs)),
          stateBar(times, tally.totalNs),
        ],
  });
  /** @type {(title: string, index: number) => Column} */
  const time = (title, index) => ({
    title,
    style: 'number',
    key: (row) => row.total[index],
    cell: (row) => row.total[index] > 0 ? [duration(row.total[index])] : [],
  });
  /** @type {(title: string, field: 'self'|'total') => Column} */
  const change = (title, field) => ({
    title,
    style: 'change',
    key: (row) => total(row[field]) - row[field][BASE],
    cell: (row) => [changeLabel(row[field], tally.change(row[field], row.fn, field))],
  });
  const rest = tally.compares ?
      [time('Base total', BASE), change('Δ self', 'self'), change('Δ total', 'total')] :
      ['Running', 'Runnable', 'Blocked'].map(
          (title) => time(title, STATES.indexOf(title.toLowerCase())));
  const names =
      byModule ? [text('Module', 'name')] : [text('Function', 'name'), text('Module', 'module')];
  return [...names, share('Self', 'self'), share('Total', 'total'), ...rest];
}

/**
 * A function whose short name another has too is shown with its whole name.
 * @param {Model} model
 * @return {Row[]}
 */
function functionRows({profile: {functions}, tally, matches, functionIds}) {
  const {self, inclusive} = tally.byFunction();
  /** @type {Map<string, number>} */
  const namesakes = new Map();
  for (const {short} of functions) namesakes.set(short, (namesakes.get(short) ?? 0) + 1);
  return functions.flatMap(({name, short, module, kind}, fn) => {
    if (kind === WAIT || inclusive.isEmpty(fn) || matches?.[fn] === false) return [];
    return {
      fn,
      pick: `function:${functionIds[fn]}`,
      name: namesakes.get(short) === 1 ? short : name,
      module,
      self: self.at(fn),
      total: inclusive.at(fn)
    };
  });
}

/**
 * @param {Model} model
 * @return {Row[]}
 */
function moduleRows({profile: {functions}, tally, tree, matches}) {
  const {self, inclusive} = tally.byModule();
  const matched =
      new Set(functions.filter((_, fn) => matches?.[fn] !== false).map(({module}) => module));
  return tree.modules.flatMap((name, at) => {
    if (!name || inclusive.isEmpty(at) || !matched.has(name)) return [];
    return {
      fn: 0,
      pick: `module:${digest(name)}`,
      name,
      module: name,
      self: self.at(at),
      total: inclusive.at(at)
    };
  });
}

/** @return {HTMLElement} What the column of names is dragged wider by. */
function makeGrip() {
  const grip = make('span', 'grip');
  grip.title = 'Drag to widen';
  grip.addEventListener('pointerdown', ({pointerId}) => grip.setPointerCapture(pointerId));
  grip.addEventListener('pointermove', ({pointerId, clientX}) => {
    if (!grip.hasPointerCapture(pointerId)) return;
    const left = grip.parentElement?.getBoundingClientRect().left ?? 0;
    byId('table').style.setProperty('--names', `${Math.max(NARROWEST_NAMES, clientX - left)}px`);
  });
  return grip;
}

export class FunctionTable {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.shownRows = PAGE_ROWS;
    /** @type {Model['subject']} */
    this.shownSubject = null;
    /** @type {Memo<Map<string, HTMLElement>>} By their picks. */
    this.rows = new Memo();
    bindRowKeys(byId('table-rows'));
    byId('by-module').addEventListener('click', () => model.address.set({
      modules: this.byModule ? null : '1'
    }));
    byId('more-rows').addEventListener('click', () => {
      const {scrollTop} = byId('table-scroller');
      this.shownRows *= 4;
      this.draw();
      byId('table-scroller').scrollTop = scrollTop;
    });
  }

  get byModule() {
    return this.model.address.get('modules') === '1';
  }

  draw() {
    const {address, tally, matches, subject, functionIds} = this.model;
    byId('by-module').ariaPressed = String(this.byModule);
    const rows = this.rows.of(
        [tally, matches, address.summary(['modules', 'sort']), this.shownRows],
        () => this.drawRows());
    const chosen =
        rows.get(subject?.fn ? `function:${functionIds[subject.fn]}` : address.get('pick'));
    if (subject !== this.shownSubject) chosen?.scrollIntoView({block: 'nearest'});
    this.shownSubject = subject;
    markRow(byId('table-rows'), chosen);
  }

  /**
   * @private
   * @param {Column[]} columns
   * @return {{sortedBy: Column, sign: number}}
   */
  drawHeadings(columns) {
    const {address} = this.model;
    const sort = address.get('sort');
    const sortedBy =
        columns.find(({title}) => title === sort.slice(1)) ?? columns[this.byModule ? 1 : 2];
    const sign = sort.startsWith('+') ? 1 : -1;
    const headings = columns.map((column) => {
      const rises =
          column === sortedBy ? sign < 0 : column.style === 'name' || column.style === 'module';
      const sortBy =
          button('', () => address.set({sort: (rises ? '+' : '-') + column.title}), column.title);
      const cell = make('th', column.style, sortBy);
      cell.ariaSort = column !== sortedBy ? 'none' : sign < 0 ? 'descending' : 'ascending';
      return cell;
    });
    headings[0].append(makeGrip());
    const focused = [...byId('table-head').querySelectorAll('button')].findIndex(
        (each) => each === document.activeElement);
    fill(byId('table-head'), headings);
    headings[focused]?.querySelector('button')?.focus();
    return {sortedBy, sign};
  }

  /** @private */
  drawRows() {
    const {model, byModule} = this;
    const columns = columnsOf(model, byModule);
    const {sortedBy, sign} = this.drawHeadings(columns);
    const keyed =
        (byModule ? moduleRows : functionRows)(model).map((row) => ({row, key: sortedBy.key(row)}));
    keyed.sort(
        (a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)) ||
            total(b.row.total) - total(a.row.total));
    const elements = new Map(keyed.slice(0, this.shownRows).map(({row}) => {
      const element =
          make('tr', '', ...columns.map(({style, cell}) => make('td', style, ...cell(row))));
      element.title = model.profile.functions[row.fn].name;
      makeChoosable(element, (isStep) => model.choose(row.pick, isStep));
      return [row.pick, element];
    }));
    fill(byId('table-rows'), [...elements.values()]);
    byId('table-scroller').scrollTop = 0;
    byId('no-rows').hidden = keyed.length > 0;
    byId('more-rows').hidden = keyed.length <= this.shownRows;
    byId('more-rows').textContent =
        `Show more of ${count(keyed.length, byModule ? 'module' : 'function')}`;
    return elements;
  }
}
