// The page's whole state lives after the '#' of its address, so that reloading, going back and
// sharing the address all give the same view. It names things by what they are, and not by their
// rows, so it also fits the next profile that a server sends.

/** @typedef {Record<string, null|string|string[]>} Changes Null or an empty text removes a key. */

/**
 * A short stand-in for a long name.
 * @param {string} text
 */
export function digest(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x1000193);
  return (hash >>> 0).toString(36);
}

export class Address extends EventTarget {
  constructor() {
    super();
    /** @private */
    this.state = new URLSearchParams(location.hash.slice(1));
    addEventListener('popstate', () => {
      this.state = new URLSearchParams(location.hash.slice(1));
      this.dispatchEvent(new Event('change'));
    });
  }

  /** @param {string} key */
  get(key) {
    return this.state.get(key) ?? '';
  }

  /** @param {string} key */
  all(key) {
    return this.state.getAll(key);
  }

  /**
   * @param {string} key
   * @return {?[number, number]} Two rising numbers, as `spanText` writes them.
   */
  span(key) {
    const [from, to] = this.get(key).split('_').map(Number);
    return Number.isFinite(from) && Number.isFinite(to) && from < to ? [from, to] : null;
  }

  /**
   * @param {string[]} keys
   * @return {string} It changes only if one of them does.
   */
  summary(keys) {
    return JSON.stringify(keys.map((key) => this.all(key)));
  }

  /**
   * @param {Changes} changes
   * @param {boolean} isStep Whether Back should undo it, which is not so for each key typed.
   */
  set(changes, isStep = true) {
    const before = this.state.toString();
    for (const [key, values] of Object.entries(changes)) {
      this.state.delete(key);
      for (const value of [values ?? []].flat()) {
        if (value) this.state.append(key, value);
      }
    }
    this.state.sort();
    if (this.state.toString() === before) return;
    this.dispatchEvent(new Event('change'));
    // Last, since a browser refuses this when a key is held down for long.
    history[isStep ? 'pushState' : 'replaceState'](null, '', `#${this.state}`);
  }
}

/** @param {?[number, number]} span */
export function spanText(span) {
  return span && span.map(Math.round).join('_');
}

/**
 * @param {string[]} values
 * @param {string[]} members
 * @return {string[]} The values without the members if they had them all, or else with them.
 */
export function toggled(values, members) {
  const [had, toggling] = [new Set(values), new Set(members)];
  if (members.every((member) => had.has(member)))
    return values.filter((each) => !toggling.has(each));
  return [...new Set([...values, ...members])];
}

/**
 * Remembers a result for as long as what it was made from stays the same.
 * @template Result
 */
export class Memo {
  constructor() {
    /** @private @type {?{inputs: unknown[], result: Result}} */
    this.kept = null;
  }

  /**
   * @param {unknown[]} inputs
   * @param {() => Result} make
   */
  of(inputs, make) {
    const {kept} = this;
    if (kept && inputs.every((input, at) => input === kept.inputs[at])) return kept.result;
    this.kept = {inputs, result: make()};
    return this.kept.result;
  }
}
