// The profile as cli/web/page.cc writes it. Row 0 of every table means "none".

/** @typedef {Float64Array} Column */

/**
 * @typedef {object} Thread
 * @property {string} name
 * @property {number} tid
 * @property {number} first Its samples are those from `first` up to `end`, in time order.
 * @property {number} end
 * @property {number} pathFirst The same for its stretches of the path.
 * @property {number} pathEnd
 * @property {boolean} idle `report` folds it away.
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
 * @property {boolean} own It is the user's code.
 * @property {boolean} stale The file is newer than the recording.
 * @property {Record<number, string>} text The lines near those that were sampled, by number.
 */

/**
 * Whoever ended some waits at one place.
 * @typedef {object} Waker
 * @property {string} family
 * @property {string} who
 * @property {string} where
 * @property {{text: string, share: number}[]} meanwhile
 */

/**
 * @typedef {object} Base
 * @property {string} title
 * @property {string[]} facts
 * @property {number} lengthFactor How much longer nearly everything took than in the base.
 * @property {Record<'thread'|'idle'|'site'|'weightNs', Column>} totals `thread` counts through the
 *     profile's own threads to the one that it is paired with, or is -1.
 * @property {Record<'self'|'total', Column>} trends By function: 1, -1, or 0 within noise.
 */

/**
 * @typedef {object} Profile
 * @property {string} title
 * @property {string[]} facts
 * @property {{text: string, kind: string}} verdict
 * @property {string} causesTitle
 * @property {{text: string, ns: number, share: number, frame: number}[]} causes
 * @property {{id: string, title: string, text: string}[]} sections
 * @property {string} quality
 * @property {string[]} notices
 * @property {boolean} hasTasks
 * @property {boolean} timed Whether samples have instants. Those count from the profile's start.
 * @property {number} beginUs Unix time.
 * @property {number} durationNs
 * @property {?Base} base
 * @property {{name: string, short: string, module: string, kind: string}[]} functions
 * @property {SourceFile[]} files
 * @property {Waker[]} wakers
 * @property {Process[]} processes
 * @property {Record<'file'|'number', Column>} lines
 * @property {Record<'fn'|'line', Column>} frames
 * @property {Record<'callers'|'frame', Column>} stacks A stack comes after that of its callers.
 * @property {Record<'stack'|'state'|'waker', Column>} sites
 * @property {Record<'timeNs'|'weightNs'|'site', Column>} samples
 * @property {Record<'timeNs'|'lengthNs', Column>} path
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
  const tables =
      [profile.lines, profile.frames, profile.stacks, profile.sites, profile.samples, profile.path];
  if (profile.base) tables.push(profile.base.totals, profile.base.trends);
  await Promise.all(tables.flatMap((table) => Object.keys(table).map(async (column) => {
    table[column] = await unpack(table[column]);
  })));
  // Each time comes as the gap since the end of the sample before, which packs far smaller.
  const {timeNs, weightNs} = profile.samples;
  for (let at = 1; at < timeNs.length; at++) timeNs[at] += timeNs[at - 1] + weightNs[at - 1];
  return profile;
}
