// Source files, with each line's own time and its time in callees.

import {digest, Memo} from './address.js';
import {byId, emptyNote, fill, make} from './dom.js';
import {baseName, duration, percent} from './format.js';
import {changeLabel, stateBar} from './paint.js';
import {bindRowKeys, makeChoosable, markRow} from './rows.js';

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
    this.times = model.tally.byLine();
    /** @type {Map<number, number>[]} For each file, its rows of `lines` by line number. */
    this.linesOf = model.profile.files.map(() => new Map());
    const {file, number} = model.profile.lines;
    for (let line = 1; line < file.length; line++) this.linesOf[file[line]].set(number[line], line);
    /** @type {Memo<Map<number, HTMLElement>>} By file, the costliest first. */
    this.fileRows = new Memo();
    /** @type {Memo<Map<number, HTMLElement>>} By line number. */
    this.codeRows = new Memo();
    /** @type {HTMLElement|undefined} */
    this.revealed = undefined;
    bindRowKeys(byId('files'));
    bindRowKeys(byId('code-rows'));
  }

  draw() {
    const {address, tally, profile: {files, lines}} = this.model;
    const fileRows = this.fileRows.of([tally], () => this.drawFiles());
    const asked = this.model.findLine(address.get('line')) || this.lineOfSubject();
    const named = files.findIndex(({path}) => digest(path) === address.get('file'));
    const file = named > 0 ? named : lines.file[asked] || ([...fileRows.keys()][0] ?? 0);
    markRow(byId('files'), fileRows.get(file));

    const rows = this.codeRows.of([tally, file], () => this.drawFile(file));
    const line = lines.file[asked] === file ? asked : this.costliest(this.linesOf[file].values());
    const row = rows.get(lines.number[line]);
    markRow(byId('code-rows'), row);
    if (row !== this.revealed && row !== document.activeElement) {
      row?.scrollIntoView({block: 'center'});
      if (address.get('line') && document.activeElement?.closest('#details')) row?.focus();
    }
    this.revealed = row;
  }

  /**
   * @private
   * @param {Iterable<number>} lines
   */
  costliest(lines) {
    const {inclusive} = this.times;
    return [...lines].reduce(
        (best, line) => !best || inclusive.total(line) > inclusive.total(best) ? line : best, 0);
  }

  /**
   * The chosen function's costliest line, or else the line that calls it most.
   * @private
   */
  lineOfSubject() {
    const {subject, tree, tally} = this.model;
    if (!subject?.fn) return 0;
    const own = new Set();
    const calls = new Set();
    for (let stack = 1; stack < tree.size; stack++) {
      if (tree.fn[stack] !== subject.fn || tally.inclusive.total(stack) === 0) continue;
      own.add(tree.line[stack]);
      calls.add(tree.line[tree.callers[stack]]);
    }
    own.delete(0);
    calls.delete(0);
    return this.costliest(own.size > 0 ? own : calls);
  }

  /**
   * Those with time, each with that of its costliest line. The user's own come first, and then
   * others that can be read.
   * @private
   */
  drawFiles() {
    const {address, profile, tally} = this.model;
    this.times = tally.byLine();
    const ranked = profile.files
                       .map(({path, own, text}, file) => {
                         const line = this.costliest(this.linesOf[file].values());
                         return {
                           file,
                           path,
                           ns: line && this.times.inclusive.total(line),
                           rank: 2 * Number(own) + Number(Object.keys(text).length > 0)
                         };
                       })
                       .filter(({ns}) => ns > 0)
                       .sort((a, b) => b.rank - a.rank || b.ns - a.ns);
    const rows = new Map(ranked.map(({file, path, ns}) => {
      const row = make(
          'li', '', make('span', 'name', baseName(path)),
          make('span', 'muted', percent(ns, tally.totalNs)));
      row.title = path;
      makeChoosable(row, (isStep) => address.set({file: digest(path), line: null}, isStep));
      return [file, row];
    }));
    fill(byId('files'), [...rows.values()]);
    return rows;
  }

  /**
   * @private
   * @param {number} file
   */
  drawFile(file) {
    const {text} = this.model.profile.files[file];
    const lines = this.linesOf[file];
    const numbers = [...new Set([...Object.keys(text).map(Number), ...lines.keys()])];
    numbers.sort((a, b) => a - b);
    fill(byId('file-title'), this.titleOf(file));
    byId('code').hidden = file === 0;
    byId('code').classList.toggle('compares', this.model.tally.compares);

    const {self, inclusive} = this.times;
    const sampled = [...lines.values()];
    const heat = {
      own: heatScale(sampled.map((line) => self.total(line))),
      callees: heatScale(sampled.map((line) => inclusive.total(line) - self.total(line))),
    };
    const rows = new Map(numbers.map((number, at) => {
      const row = this.lineElement(lines.get(number) ?? 0, number, text[number] ?? '', heat);
      row.classList.toggle('after-gap', at > 0 && numbers[at - 1] !== number - 1);
      return [number, row];
    }));
    fill(byId('code-rows'), [...rows.values()]);
    return rows;
  }

  /**
   * @private
   * @param {number} file
   */
  titleOf(file) {
    const {path, stale, text} = this.model.profile.files[file];
    if (!path)
      return [emptyNote(
          'No source lines in this selection. They come from debug information (-g).')];
    const warnings = [
      stale && 'Newer than the recording: lines may have moved.',
      Object.keys(text).length === 0 && 'No text: name its folder with --source-path.',
      this.model.tally.compares && 'The base is matched by line number.',
    ];
    return [
      make('span', 'name', path),
      ...warnings.flatMap((warning) => warning ? make('span', 'warning', warning) : [])
    ];
  }

  /**
   * @private
   * @param {number} line Its row, or 0 if it has no samples.
   * @param {number} number
   * @param {string} text
   * @param {Record<'own'|'callees', (ns: number) => string>} heat
   */
  lineElement(line, number, text, heat) {
    const {model, times: {self, inclusive}} = this;
    const totalNs = line ? inclusive.total(line) : 0;
    const ownNs = line ? self.total(line) : 0;
    /** @type {(ns: number, grade: (ns: number) => string) => Node} */
    const cell = (ns, grade) => make('td', `number ${grade(ns)}`, ns > 0 ? duration(ns) : '');
    const bar = make('td', 'gauge');
    const change = model.tally.compares ?
        [make('td', 'change', line ? changeLabel(inclusive.at(line), null) : '')] :
        [];
    const row = make(
        'tr', '', cell(ownNs, heat.own), cell(totalNs - ownNs, heat.callees), ...change, bar,
        make('td', 'number muted', String(number)), make('td', 'text', text));
    if (!line || inclusive.isEmpty(line)) return row;

    bar.append(stateBar(inclusive.at(line), model.tally.totalNs));
    const id = model.lineId(line);
    makeChoosable(row, (isStep) => model.choose(`line:${id}`, isStep, {line: id}));
    return row;
  }
}
