// The page under `perfd-ctl serve`. It asks the server for the overview and for the chosen profile,
// again whenever the address changes what those are of.

import {spanText} from './address.js';
import {loadProfile} from './data.js';
import {byId, emptyNote} from './dom.js';
import {Overview} from './overview.js';

/** @typedef {[number, number]} Span From and to, in Unix microseconds. */

const LIVE_PAUSE_MS = 5000;

/**
 * @param {string} prefix
 * @param {?Span} span
 */
function timeParameters(prefix, span) {
  return span ? [[`${prefix}since`, String(span[0])], [`${prefix}until`, String(span[1])]] : [];
}

/**
 * @param {string} prefix
 * @param {string[]} terms
 */
function termParameters(prefix, terms) {
  return terms.map((term) => [`${prefix}only`, term]);
}

/** One kind of question. A new one gives up the last. */
class Question {
  /**
   * @param {string} path
   * @param {(json: string, signal: AbortSignal) => Promise<void>|void} answered
   * @param {(problem: string) => void} failed
   */
  constructor(path, answered, failed) {
    this.path = path;
    this.answered = answered;
    this.failed = failed;
    this.asked = '?';
    this.repeats = false;
    this.latest = new AbortController();
    this.pending = false;
  }

  /**
   * @param {string[][]} parameters
   * @param {boolean} again Even if they are the same as before.
   */
  async ask(parameters, again) {
    const query = new URLSearchParams(parameters).toString();
    if (query === this.asked && !again) return;
    this.repeats = query === this.asked;
    this.asked = query;
    this.latest.abort();
    const {signal} = this.latest = new AbortController();
    this.pending = true;
    try {
      const response = await fetch(`${this.path}?${query}`, {signal});
      const text = await response.text();
      await (response.ok ? this.answered(text, signal) : this.failed(text));
    } catch (error) {
      if (!signal.aborted) this.failed(`No answer: ${error}. Is perfd-ctl serve still running?`);
    }
    if (!signal.aborted) this.pending = false;
  }
}

export class Served {
  /**
   * @param {import('./address.js').Address} address
   * @param {import('./viewer.js').Viewer} viewer
   */
  constructor(address, viewer) {
    this.address = address;
    this.viewer = viewer;
    this.overview = new Overview(address);
    this.overviewQuestion = new Question(
        'overview', (json) => this.overview.show(JSON.parse(json)),
        (problem) => this.overview.fail(problem));
    this.profileQuestion = new Question('profile', async (json, signal) => {
      const profile = await loadProfile(json);
      if (!signal.aborted) this.show(profile);
    }, (problem) => viewer.clear(emptyNote(problem)));
    byId('app').classList.add('served');
    byId('overview-panel').hidden = false;
    address.addEventListener('change', () => this.update(false));
    this.update(false);
    setInterval(() => {
      if (address.get('live') && document.body.ariaBusy === 'false' && !document.hidden)
        this.update(true);
    }, LIVE_PAUSE_MS);
  }

  /**
   * @private
   * @param {import('./data.js').Profile} profile
   */
  show(profile) {
    const {address} = this;
    this.viewer.show(profile, this.profileQuestion.repeats);
    byId('tasks-switch').hidden = !profile.hasTasks;
    byId('judge-range').addEventListener('click', () => {
      const [from, to] = (address.span('range') ?? [0, 0]).map((ns) => profile.beginUs + ns / 1000);
      address.set({time: spanText([from, to]), range: null, span: null});
    });
    const offer = () => byId('judge-range').hidden = !address.span('range');
    address.addEventListener('change', offer, {signal: this.viewer.shown.signal});
    offer();
  }

  /**
   * @private
   * @param {boolean} again
   */
  async update(again) {
    const {address} = this;
    const latest = address.get('live') ? [['last', address.get('live')]] : null;
    const shown = latest ?? timeParameters('', address.span('window'));
    const chosen = address.span('time') ? timeParameters('', address.span('time')) : shown;
    const terms = termParameters('', address.all('only'));
    const base = address.get('base') ?
        [
          ['base', '1'], ...timeParameters('base_', address.span('base')),
          ...termParameters('base_', address.all('baseOnly'))
        ] :
        [];
    // These count from the profile's start, so they would slide.
    const isHeld = address.get('range') || address.get('span');
    const answers = [
      this.overviewQuestion.ask(
          [['by', address.get('by') || 'process'], ...shown, ...terms], again),
      this.profileQuestion.ask(
          [...chosen, ...terms, ['tasks', address.get('tasks')], ...base],
          again && chosen === shown && !isHeld),
    ];
    this.showProgress();
    await Promise.all(answers.map((answer) => answer.then(() => this.showProgress())));
  }

  /** @private */
  showProgress() {
    byId('overview-panel').ariaBusy = String(this.overviewQuestion.pending);
    byId('viewer').ariaBusy = String(this.profileQuestion.pending);
    document.body.ariaBusy = String(this.overviewQuestion.pending || this.profileQuestion.pending);
  }
}
