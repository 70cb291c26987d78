// Source files, with each line's own time and its time in callees.

import {byId, emptyNote, fill, make} from './dom.js';
import {baseName, duration, percent} from './format.js';
import {stateBar} from './paint.js';
import {bindRowKeys, makeChoosable, markRow} from './rows.js';
import {TimesTable} from './times.js';

/** @param {number[]} values */
function median(values) {
  return Float64Array.from(values).sort()[values.length >> 1];
}

/**
 * Grades a time by how many median absolute deviations it lies above the median.
 * @param {number[]} timesNs
 * @return {(ns: number) => string} The class to give it.
 */
function heatScale(timesNs) {
  const sampled = timesNs.filter((ns) => ns > 0);
  const middle = median(sampled);
  const deviation = median(sampled.map((ns) => Math.abs(ns - middle))) || middle;
  return (ns) => `heat${[0.5, 1, 2].filter((grade) => ns - middle > grade * deviation).length}`;
}

export class SourceView {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.file = 0;
    this.shownLine = 0;
    this.times = {self: new TimesTable(0), inclusive: new TimesTable(0)};
    /** @type {Map<number, number>[]} For each file, its rows of `lines` by line number. */
    this.linesOf = model.profile.files.map(() => new Map());
    const {file, number} = model.profile.lines;
    for (let line = 1; line < file.length; line++) this.linesOf[file[line]].set(number[line], line);
    bindRowKeys(byId('files'));
    bindRowKeys(byId('code-rows'));
  }

  draw() {
    const {model} = this;
    this.times = model.tally.byLine();
    const files = this.rankedFiles();
    const asked = model.sourceLine !== this.shownLine;
    this.shownLine = model.sourceLine;
    const before = this.file;
    if (asked) this.file = model.profile.lines.file[this.shownLine];
    if (!files.some(({file}) => file === this.file)) this.file = files[0]?.file ?? 0;

    const elements = files.map(({file, ns}) => this.fileElement(file, ns));
    fill(byId('files'), elements);
    const chosen = elements[files.findIndex(({file}) => file === this.file)];
    if (chosen) markRow(chosen);
    this.drawFile(asked || this.file !== before);
  }

  /**
   * Files with time, each with that of its costliest line. Those that can be read come first.
   * @private
   */
  rankedFiles() {
    const ranked = this.linesOf.map((lines, file) => {
      let ns = 0;
      for (const line of lines.values()) ns = Math.max(ns, this.times.inclusive.total(line));
      const {text} = this.model.profile.files[file];
      return {file, ns, readable: Number(Object.keys(text).length > 0)};
    });
    return ranked.filter(({ns}) => ns > 0).sort((a, b) => b.readable - a.readable || b.ns - a.ns);
  }

  /**
   * @private
   * @param {number} file
   * @param {number} ns
   */
  fileElement(file, ns) {
    const {path} = this.model.profile.files[file];
    const element = make(
        'li', '', make('span', 'name', baseName(path)),
        make('span', 'muted', percent(ns, this.model.tally.totalNs)));
    element.title = path;
    makeChoosable(element, false, () => {
      this.file = file;
      this.drawFile(true);
    });
    return element;
  }

  /**
   * @private
   * @param {boolean} reveal Whether to scroll to the line asked for, or else to the costliest.
   */
  drawFile(reveal) {
    const {path, stale, text} = this.model.profile.files[this.file];
    const lines = this.linesOf[this.file];
    const numbers = [...new Set([...Object.keys(text).map(Number), ...lines.keys()])];
    numbers.sort((a, b) => a - b);
    fill(byId('file-title'), this.titleOf(path, stale, Object.keys(text).length > 0));
    byId('code').hidden = this.file === 0;

    const {self, inclusive} = this.times;
    const sampled = [...lines.values()];
    const heat = {
      own: heatScale(sampled.map((line) => self.total(line))),
      callees: heatScale(sampled.map((line) => inclusive.total(line) - self.total(line))),
    };
    const rows = numbers.map((number, at) => {
      const row = this.lineElement(number, text[number] ?? '', heat);
      row.classList.toggle('after-gap', at > 0 && numbers[at - 1] !== number - 1);
      return row;
    });
    fill(byId('code-rows'), rows);

    sampled.sort((a, b) => inclusive.total(b) - inclusive.total(a));
    const line = sampled.includes(this.shownLine) ? this.shownLine : sampled[0];
    const row = rows[numbers.indexOf(this.model.profile.lines.number[line])];
    if (row) markRow(row);
    if (row && reveal) row.scrollIntoView({block: 'center'});
  }

  /**
   * @private
   * @param {string} path
   * @param {boolean} stale
   * @param {boolean} readable
   */
  titleOf(path, stale, readable) {
    if (!path)
      return [emptyNote(
          'No source lines in this selection. They come from debug information (-g).')];
    const title = [make('span', 'name', path)];
    if (stale)
      title.push(make('span', 'warning', 'Newer than the recording: lines may have moved.'));
    if (!readable)
      title.push(make('span', 'warning', 'No text: export with --source-path to find it.'));
    return title;
  }

  /**
   * @private
   * @param {number} number
   * @param {string} text
   * @param {Record<'own'|'callees', (ns: number) => string>} heat
   */
  lineElement(number, text, heat) {
    const {model} = this;
    const line = this.linesOf[this.file].get(number);
    const totalNs = line ? this.times.inclusive.total(line) : 0;
    const ownNs = line ? this.times.self.total(line) : 0;
    /** @type {(ns: number, grade: (ns: number) => string) => Node} */
    const cell = (ns, grade) => make('td', `number ${grade(ns)}`, ns > 0 ? duration(ns) : '');
    const bar = make('td', 'gauge');
    const row = make(
        'tr', '', cell(ownNs, heat.own), cell(totalNs - ownNs, heat.callees), bar,
        make('td', 'number muted', String(number)), make('td', 'text', text));
    if (!line || totalNs === 0) return row;

    bar.append(stateBar(this.times.inclusive.at(line), model.tally.totalNs));
    makeChoosable(row, false, () => {
      this.shownLine = model.sourceLine = line;
      model.select({
        name: `${baseName(model.profile.files[this.file].path)}:${number}`,
        note: text.trim(),
        holds: model.tree.beneath((stack) => model.tree.line[stack] === line),
      });
    });
    return row;
  }
}
