// The treemap's tree: modules, then namespaces and classes, then functions.

import {WAIT} from './data.js';
import {total} from './times.js';

/**
 * Splits `ns::Class<a::b>::method` or `package.Type.Method` at its outermost separators.
 * @param {{name: string, module: string}} fn
 */
function nameParts({name, module}) {
  if (name.startsWith(`${module}+0x`)) return [name];
  const parts = [];
  let start = 0;
  let nesting = 0;
  for (const {0: token, index = 0} of name.matchAll(
           /\boperator\b.*|::|\.(?=[(A-Z_a-z])|[<([{}\])>]/g)) {
    if ('<([{'.includes(token)) nesting++;
    if ('>)]}'.includes(token)) nesting--;
    const suffix = /^\.(cold|part|isra|constprop|llvm|lto_priv)\b/.test(name.slice(index));
    if (nesting === 0 && index > start && (token === '::' || (token === '.' && !suffix))) {
      parts.push(name.slice(start, index));
      start = index + token.length;
    }
  }
  return [...parts, name.slice(start)];
}

export class Scope {
  /**
   * @param {string} name
   * @param {?Scope} parent
   */
  constructor(name, parent) {
    this.name = name;
    this.parent = parent;
    /** @type {Map<string|number, Scope>} Scopes by name, and functions by row. */
    this.members = new Map();
    /** @type {number[]} Every function inside. */
    this.functions = [];
    /** @type {import('./times.js').Times} Their self time. */
    this.times = [];
    this.totalNs = 0;
  }

  /** @param {import('./data.js').Profile} profile */
  static root(profile) {
    const root = new Scope('all', null);
    profile.functions.forEach((each, fn) => {
      if (each.kind === WAIT) return;
      const names = [each.module || '[no module]', ...nameParts(each)];
      let scope = root;
      root.functions.push(fn);
      names.forEach((name, at) => {
        const key = at === names.length - 1 ? fn : name;
        const member = scope.members.get(key) ?? new Scope(name, scope);
        scope.members.set(key, member);
        member.functions.push(fn);
        scope = member;
      });
    });
    return root;
  }

  isFunction() {
    return this.members.size === 0;
  }

  /** @param {import('./times.js').TimesTable} self By function. */
  weigh(self) {
    this.times = self.sum(this.functions);
    this.totalNs = total(this.times);
    return this;
  }

  /** @return {Scope[]} From the root to here. */
  lineage() {
    return [...(this.parent?.lineage() ?? []), this];
  }
}
