// Names are untrusted. They reach the page only as text nodes, never as markup.

import {count} from './format.js';

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node|string)[]} children
 */
export function make(tag, className = '', ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} className
 * @param {() => void} press
 * @param {(Node|string)[]} children
 */
export function button(className, press, ...children) {
  const element = make('button', className, ...children);
  element.addEventListener('click', press);
  return element;
}

/** @param {string} id An element of page.html. */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {HTMLElement} parent
 * @param {Node[]} children More than a call could take as arguments.
 */
export function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

/**
 * @param {HTMLElement} element
 * @param {number} left
 * @param {number} top
 * @param {number} width
 * @param {number} height
 */
export function place(element, left, top, width, height) {
  element.style.cssText += `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
}

/**
 * Binds keys, named as in 'ArrowLeft' and 'Shift+ArrowLeft'. The browser keeps its own shortcuts.
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions
 * @param {AbortSignal} [signal]
 */
export function onKeys(element, actions, signal) {
  element.addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (event.target instanceof HTMLInputElement && event.target !== element) return;
    const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }, {signal});
}

/**
 * One part of a selection, with a button that takes it away.
 * @param {string} text
 * @param {() => void} remove
 */
export function tag(text, remove) {
  const element = button('tag', remove, make('span', 'name', text));
  element.title = `${text}: remove`;
  return element;
}

/** @param {string} text What a view shows when it has nothing to show. */
export function emptyNote(text) {
  return make('p', 'empty', text);
}

/** @param {string} text For screen readers. */
export function announce(text) {
  byId('announcer').textContent = text;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/**
 * Appends some items, and a button for the next as many.
 * @template Item
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {number} pageSize
 * @param {string} noun
 * @param {(item: Item) => Node} render
 */
export function appendInPages(list, items, pageSize, noun, render) {
  list.append(...items.slice(0, pageSize).map((item) => render(item)));
  if (items.length <= pageSize) return;
  const more = button('link more', () => {
    more.remove();
    appendInPages(list, items.slice(pageSize), pageSize, noun, render);
  }, count(items.length - pageSize, `more ${noun}`));
  list.append(more);
}
