// Functions, in a table that sorts by any column.

import {WAIT} from './data.js';
import {button, byId, fill, make} from './dom.js';
import {count, duration, percent} from './format.js';
import {changeLabel, stateBar} from './paint.js';
import {bindRowKeys, makeChoosable, markRow} from './rows.js';
import {BASE, STATES, total} from './times.js';

/** @typedef {import('./times.js').Times} Times */
/** @typedef {{fn: number, name: string, module: string, self: Times, inclusive: Times}} Row */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {'name'|'module'|'share'|'number'} style
 * @property {(row: Row) => number|string} key
 * @property {(row: Row) => (Node|string)[]} cell
 */

const PAGE_ROWS = 200;

/**
 * @param {import('./model.js').Model} model
 * @return {Column[]}
 */
function columnsOf(model) {
  /** @type {(title: string, field: 'name'|'module') => Column} */
  const text = (title, field) =>
      ({title, style: field, key: (row) => row[field], cell: (row) => [row[field]]});
  /** @type {(title: string, field: 'self'|'inclusive') => Column} */
  const share = (title, field) => ({
    title,
    style: 'share',
    key: (row) => total(row[field]),
    cell: ({[field]: times}) => total(times) === 0 ?
        [] :
        [
          make('span', '', duration(total(times))),
          make('span', 'muted', percent(total(times), model.tally.totalNs)),
          stateBar(times, model.tally.totalNs),
        ],
  });
  /** @type {(title: string, index: number) => Column} */
  const time = (title, index) => ({
    title,
    style: 'number',
    key: (row) => row.inclusive[index],
    cell: (row) => row.inclusive[index] > 0 ? [duration(row.inclusive[index])] : [],
  });
  /** @type {(title: string, field: 'self'|'inclusive') => Column} */
  const change = (title, field) => ({
    title,
    style: 'number',
    key: (row) => model.tally.points(row[field]),
    cell: (row) => [changeLabel(model.tally, row[field])],
  });
  const rest = model.profile.base ?
      [time('Base total', BASE), change('Δ self', 'self'), change('Δ total', 'inclusive')] :
      ['Running', 'Runnable', 'Blocked'].map(
          (title) => time(title, STATES.indexOf(title.toLowerCase())));
  return [
    text('Function', 'name'), text('Module', 'module'), share('Self', 'self'),
    share('Total', 'inclusive'), ...rest
  ];
}

export class FunctionTable {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.columns = columnsOf(model);
    this.sortedBy = this.columns[2];
    this.descending = true;
    this.shownRows = PAGE_ROWS;
    this.headers = this.columns.map(
        (column) => make('th', column.style, button('', () => this.sortBy(column), column.title)));
    fill(byId('table-head'), this.headers);
    bindRowKeys(byId('table-rows'));
    byId('more-rows').addEventListener('click', () => {
      this.shownRows *= 4;
      this.draw();
    });
  }

  /**
   * @private
   * @param {Column} column
   */
  sortBy(column) {
    const isNumber = column.style === 'share' || column.style === 'number';
    this.descending = column === this.sortedBy ? !this.descending : isNumber;
    this.sortedBy = column;
    this.draw();
  }

  /** @private */
  sortedRows() {
    const {profile, tally, matches} = this.model;
    const {self, inclusive} = tally.byFunction();
    const keyed = profile.functions.flatMap(({short: name, module, kind}, fn) => {
      if (kind === WAIT || inclusive.isEmpty(fn) || matches?.[fn] === false) return [];
      const row = {fn, name, module, self: self.at(fn), inclusive: inclusive.at(fn)};
      return {row, key: this.sortedBy.key(row), totalNs: inclusive.total(fn)};
    });
    const sign = this.descending ? -1 : 1;
    keyed.sort(
        (a, b) => sign * (Number(a.key > b.key) - Number(a.key < b.key)) || b.totalNs - a.totalNs);
    return keyed.map(({row}) => row);
  }

  draw() {
    const order = this.descending ? 'descending' : 'ascending';
    this.headers.forEach((header, at) => {
      header.ariaSort = this.columns[at] === this.sortedBy ? order : 'none';
    });
    const rows = this.sortedRows();
    const shown = rows.slice(0, this.shownRows);
    const elements = shown.map((row, at) => this.rowElement(row, at === 0));
    fill(byId('table-rows'), elements);
    const chosen = elements[shown.findIndex(({fn}) => fn === this.model.subject?.fn)];
    if (chosen) markRow(chosen);
    byId('no-rows').hidden = rows.length > 0;
    byId('more-rows').hidden = rows.length === shown.length;
    byId('more-rows').textContent = `Show more of ${count(rows.length, 'function')}`;
  }

  /**
   * @private
   * @param {Row} row
   * @param {boolean} first
   */
  rowElement(row, first) {
    const {model} = this;
    const element =
        make('tr', '', ...this.columns.map(({style, cell}) => make('td', style, ...cell(row))));
    element.title = model.profile.functions[row.fn].name;
    makeChoosable(element, first, () => {
      model.selectFunction(row.fn, model.tree.beneath((stack) => model.tree.fn[stack] === row.fn));
    });
    return element;
  }
}
