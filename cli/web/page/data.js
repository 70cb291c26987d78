// The profile as cli/web/page.cc embeds it. Row 0 of every table means "none".

/** @typedef {Float64Array} Column */

/**
 * @typedef {object} Thread
 * @property {string} name
 * @property {number} tid
 * @property {number} first Its samples are those from `first` up to `end`, in time order.
 * @property {number} end
 */

/**
 * @typedef {object} Process
 * @property {string} name
 * @property {Thread[]} threads
 * @property {[number, number][]} memory Each reading's time, and the resident bytes.
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {boolean} stale The file is newer than the recording.
 * @property {Record<number, string>} text The lines near those that were sampled, by number.
 */

/**
 * @typedef {object} Profile
 * @property {string} title
 * @property {string[]} facts
 * @property {string[]} notices
 * @property {boolean} timed Whether samples have instants. Those count from the profile's start.
 * @property {number} durationNs
 * @property {number} periodNs The weight of a typical sample, or 0 if it is unknown.
 * @property {?{title: string, periodNs: number}} base
 * @property {{name: string, short: string, module: string, kind: string}[]} functions
 * @property {SourceFile[]} files
 * @property {string[]} wakers
 * @property {Process[]} processes
 * @property {Record<'file'|'number', Column>} lines
 * @property {Record<'fn'|'line', Column>} frames
 * @property {Record<'callers'|'frame', Column>} stacks A stack comes after that of its callers.
 * @property {Record<'stack'|'state'|'waker'|'wakerStack'|'baseNs', Column>} sites
 * @property {Record<'timeNs'|'weightNs'|'site', Column>} samples
 */

/** The kind of the frame that ends a waiting stack, and says what it waited for. */
export const WAIT = 'wait';

/**
 * Undoes PageColumn::Json (cli/web/column.h).
 * @param {string} packed
 * @return {Promise<Column>}
 */
async function unpack(packed) {
  const text = atob(packed);
  const deflated = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) deflated[at] = text.charCodeAt(at);
  const inflated = new Response(deflated).body?.pipeThrough(new DecompressionStream('deflate'));
  const bytes = new Uint8Array(await new Response(inflated).arrayBuffer());
  const values = new Float64Array(bytes.length);
  let count = 0;
  let value = 0;
  for (let at = 0; at < bytes.length; at++) {
    // Arithmetic, because shifts stop at 32 bits.
    const negative = bytes[at] & 1;
    let step = (bytes[at] & 127) >> 1;
    for (let scale = 64; bytes[at] & 128; scale *= 128) step += (bytes[++at] & 127) * scale;
    value += negative ? -step : step;
    values[count++] = value;
  }
  return values.slice(0, count);
}

/**
 * @param {string} json
 * @return {Promise<Profile>}
 */
export async function loadProfile(json) {
  const profile = JSON.parse(json);
  const tables = [profile.lines, profile.frames, profile.stacks, profile.sites, profile.samples];
  await Promise.all(tables.flatMap((table) => Object.keys(table).map(async (column) => {
    table[column] = await unpack(table[column]);
  })));
  // Each time comes as the gap since the end of the sample before, which packs far smaller.
  const {timeNs, weightNs} = profile.samples;
  for (let at = 1; at < timeNs.length; at++) timeNs[at] += timeNs[at - 1] + weightNs[at - 1];
  return profile;
}
