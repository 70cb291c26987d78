// The timeline's lanes, and how each is drawn: states for threads, memory for a process.

import {count, size} from './format.js';
import {STATES} from './times.js';

/** @typedef {import('./data.js').Profile} Profile */
/** @typedef {import('./data.js').Thread} Thread */
/** @typedef {[number, number]} Span From and to, in nanoseconds. */

/**
 * @typedef {object} Lane
 * @property {'all'|'process'|'thread'} kind
 * @property {string} name
 * @property {string} note
 * @property {Thread[]} threads
 * @property {[number, number][]} memory
 */

/** @param {Lane['memory']} memory */
function peakBytes(memory) {
  return memory.reduce((peak, [, bytes]) => Math.max(peak, bytes), 0);
}

/**
 * @param {Profile} profile
 * @param {(thread: Thread) => boolean} isShown
 * @return {Lane[]}
 */
export function lanesOf(profile, isShown) {
  /** @type {Lane[]} */
  const lanes = [];
  const processes =
      profile.processes.map((process) => ({...process, threads: process.threads.filter(isShown)}))
          .filter(({threads}) => threads.length > 0);
  const all = processes.flatMap(({threads}) => threads);
  if (all.length > 1) {
    lanes.push(
        {kind: 'all', name: count(all.length, 'thread'), note: '', threads: all, memory: []});
  }
  for (const {name, threads, memory} of processes) {
    const note = peakBytes(memory) > 0 ? size(peakBytes(memory)) : '';
    lanes.push({kind: 'process', name, note, threads, memory});
    for (const thread of threads) {
      lanes.push({
        kind: 'thread',
        name: thread.name,
        note: String(thread.tid),
        threads: [thread],
        memory: []
      });
    }
  }
  return lanes;
}

/**
 * The mean number of threads in each state, in each of `columns` equal parts of the span.
 * @param {Profile} profile
 * @param {Thread[]} threads
 * @param {Span} span
 * @param {number} columns
 */
function occupancy({samples, sites}, threads, [beginNs, endNs], columns) {
  // Differences from the column before, so that a long sample costs no more than a short one.
  const steps = STATES.map(() => new Float64Array(columns + 2));
  const scale = columns / (endNs - beginNs);
  for (const {first, end} of threads) {
    for (let at = first; at < end; at++) {
      const from = Math.max(0, (samples.timeNs[at] - beginNs) * scale);
      const to = Math.min(columns, (samples.timeNs[at] + samples.weightNs[at] - beginNs) * scale);
      if (from >= to) continue;
      const step = steps[sites.state[samples.site[at]]];
      const left = Math.floor(from);
      const right = Math.floor(to);
      step[left] += 1 - (from - left);
      step[left + 1] += from - left;
      step[right] -= 1 - (to - right);
      step[right + 1] -= to - right;
    }
  }
  for (const step of steps) {
    for (let column = 1; column < step.length; column++) step[column] += step[column - 1];
  }
  return steps;
}

/**
 * Stacks the levels, a column of pixels for each step.
 * @param {CanvasRenderingContext2D} context
 * @param {(Float64Array|number[])[]} levels By state.
 * @param {{leastPeak?: number, single?: boolean}} options `single` is for those of one thread,
 *     whose samples may overlap a little.
 */
export function drawLevels(context, levels, {leastPeak = 1, single = false}) {
  const {width, height} = context.canvas;
  const sums = Array.from(levels[0], (_, x) => levels.reduce((sum, level) => sum + level[x], 0));
  const peak = sums.reduce((most, sum) => Math.max(most, sum), leastPeak);
  const filled = new Float64Array(width);
  levels.forEach((level, state) => {
    context.fillStyle = getComputedStyle(document.body).getPropertyValue(`--${STATES[state]}`);
    for (let x = 0; x < width; x++) {
      const tall = height * level[x] / (single ? Math.max(1, sums[x]) : peak);
      filled[x] += tall;
      if (tall > 0.01) context.fillRect(x, height - filled[x], 1, tall);
    }
  });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Lane['memory']} memory
 * @param {Span} span
 */
function drawMemory(context, memory, [beginNs, endNs]) {
  const {width, height} = context.canvas;
  const xOf = (/** @type {number} */ ns) => Math.round(width * (ns - beginNs) / (endNs - beginNs));
  const scale = height / peakBytes(memory);
  context.fillStyle = getComputedStyle(document.body).getPropertyValue('--memory');
  memory.forEach(([timeNs, bytes], at) => {
    const untilNs = memory[at + 1]?.[0] ?? endNs;
    context.fillRect(xOf(timeNs), height, xOf(untilNs) - xOf(timeNs), -bytes * scale);
  });
}

/**
 * Underlines where the path is on this thread, as dark as the share of each pixel that it takes.
 * @param {CanvasRenderingContext2D} context
 * @param {Profile} profile
 * @param {Thread} thread
 * @param {Span} span
 */
function drawPath(context, {path}, {pathFirst, pathEnd}, [beginNs, endNs]) {
  const {width, height} = context.canvas;
  const scale = width / (endNs - beginNs);
  const shares = new Float64Array(width);
  for (let at = pathFirst; at < pathEnd; at++) {
    const from = Math.max(0, (path.timeNs[at] - beginNs) * scale);
    const to = Math.min(width, (path.timeNs[at] + path.lengthNs[at] - beginNs) * scale);
    for (let x = Math.floor(from); x < to; x++)
      shares[x] += Math.min(to, x + 1) - Math.max(from, x);
  }
  context.fillStyle = getComputedStyle(document.body).getPropertyValue('--text');
  shares.forEach((share, x) => {
    context.globalAlpha = Math.min(share, 1);
    if (share > 0) context.fillRect(x, 0.75 * height, 1, 0.25 * height);
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Profile} profile
 * @param {Lane} lane
 * @param {Span} span
 */
export function drawLane(canvas, profile, lane, span) {
  canvas.width = Math.max(1, canvas.clientWidth * devicePixelRatio);
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  if (lane.kind === 'process') {
    drawMemory(context, lane.memory, span);
  } else {
    drawLevels(
        context, occupancy(profile, lane.threads, span, canvas.width),
        {single: lane.kind === 'thread'});
  }
  if (lane.kind === 'thread') drawPath(context, profile, lane.threads[0], span);
}

/**
 * @param {Profile} profile
 * @param {Thread} thread
 * @param {number} timeNs
 * @return {number} The thread's sample at that instant, or -1.
 */
export function sampleAt({samples}, {first, end}, timeNs) {
  for (let at = first; at < end && samples.timeNs[at] <= timeNs; at++) {
    if (timeNs < samples.timeNs[at] + samples.weightNs[at]) return at;
  }
  return -1;
}
