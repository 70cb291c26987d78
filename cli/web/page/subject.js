// What the side panel is about: a box, a tile, a row or a line.

import {digest} from './address.js';
import {baseName} from './format.js';

/** @typedef {import('./model.js').Model} Model */

/**
 * @typedef {object} Subject
 * @property {string} name
 * @property {string} note
 * @property {import('./stacks.js').StackTest} holds The stacks that it stands for.
 * @property {number} [fn]
 * @property {'self'|'total'} [measure] Of that function.
 */

/** @type {Record<string, (model: Model, id: string) => ?Subject>} */
const KINDS = {
  box(model, path) {
    const box = model.graph.follow(path);
    if (box.path() !== path) return null;
    const note = model.profile.functions[box.fn].module;
    return {name: box.name, note, holds: box.holds(), fn: box.fn || undefined, measure: 'total'};
  },

  function({profile, tree, functionIds}, id) {
    const fn = functionIds.indexOf(id);
    if (fn <= 0) return null;
    const {name, module} = profile.functions[fn];
    return {
      name,
      note: module,
      holds: tree.beneath((stack) => tree.fn[stack] === fn),
      fn,
      measure: 'total'
    };
  },

  module({tree}, id) {
    const module = tree.modules.findIndex((name) => digest(name) === id);
    if (module <= 0) return null;
    return {
      name: tree.modules[module],
      note: 'module',
      holds: tree.beneath((stack) => tree.module[stack] === module)
    };
  },

  scope({profile, tree, scopes}, path) {
    const scope = scopes.follow(path);
    if (scope.path() !== path) return null;
    const inside = new Set(scope.functions);
    const [name, note] = scope.titles(profile);
    return {
      name,
      note: `${note} · self time`,
      holds: (stack) => inside.has(tree.fn[tree.code[stack]]),
      fn: scope.isFunction() ? scope.functions[0] : undefined,
      measure: 'self',
    };
  },

  line(model, id) {
    const {profile: {files, lines}, tree} = model;
    const line = model.findLine(id);
    if (line === 0) return null;
    const {path, text} = files[lines.file[line]];
    return {
      name: `${baseName(path)}:${lines.number[line]}`,
      note: text[lines.number[line]]?.trim() ?? '',
      holds: tree.beneath((stack) => tree.line[stack] === line),
    };
  },
};

/**
 * @param {Model} model
 * @param {string} pick A kind, a colon and an id.
 */
export function findSubject(model, pick) {
  const [kind, id = ''] = pick.split(':');
  return Object.keys(KINDS).includes(kind) ? KINDS[kind](model, id) : null;
}
