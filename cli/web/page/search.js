// Which functions a search finds.

/** @param {string} text */
function asPattern(text) {
  try {
    return new RegExp(text, 'i');
  } catch {
    return null;
  }
}

/**
 * Text is looked for as it stands, in names, in their short forms and in modules. Only if that
 * finds nothing is it a regular expression. Even then brackets alone do not make it one, or
 * `lock()` would find "blocked".
 * @param {import('./data.js').Profile['functions']} functions
 * @param {string} query
 * @return {?boolean[]} By function; null for an empty search.
 */
export function findFunctions(functions, query) {
  const wanted = query.trim();
  if (!wanted) return null;
  // A label that is cut on the screen ends in this.
  const text = wanted.toLowerCase().replace(/…$/, '');
  const found = functions.map(
      ({name, short, module}) => [name, short, module].some(
          (each) => each.toLowerCase().includes(text)));
  const pattern = !found.includes(true) && /[|^$*+?.{[\\]/.test(wanted) && asPattern(wanted);
  return pattern ? functions.map(({name}) => name !== '' && pattern.test(name)) : found;
}
