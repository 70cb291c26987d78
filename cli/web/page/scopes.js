// The treemap's tree: modules, then namespaces and classes, then functions.

import {digest} from './address.js';
import {WAIT} from './data.js';
import {BASE, total} from './times.js';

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
    /** With the base's, in a comparison. */
    this.weight = 0;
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

  /**
   * @param {import('./times.js').TimesTable} self By function.
   * @param {number} baseScale
   */
  weigh(self, baseScale) {
    this.times = self.sum(this.functions);
    this.weight = total(this.times) + baseScale * this.times[BASE];
    return this;
  }

  /** The way here, for the address. */
  path() {
    return this.lineage().slice(1).map((scope) => scope.id()).join('.');
  }

  id() {
    return digest(this.isFunction() ? `${this.name}()` : this.name);
  }

  /**
   * @param {string} path
   * @return {Scope} As far along it as there is one.
   */
  follow(path) {
    let scope = /** @type {Scope} */ (this);
    for (const id of path.split('.')) {
      const next = [...scope.members.values()].find((member) => member.id() === id);
      if (!next) break;
      scope = next;
    }
    return scope;
  }

  /**
   * @param {import('./data.js').Profile} profile
   * @return {[string, string]} Its full name, and its module.
   */
  titles({functions}) {
    const [, module, ...names] = this.lineage().map(({name}) => name);
    if (this.isFunction()) return [functions[this.functions[0]].name, module];
    return names.length > 0 ? [names.join('::'), module] : [this.name, 'module'];
  }

  /** @return {Scope[]} From the root to here. */
  lineage() {
    return [...(this.parent?.lineage() ?? []), this];
  }
}
