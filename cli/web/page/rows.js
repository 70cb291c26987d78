// Rows of a table that can be chosen, with one tab stop for them all.

import {onKeys} from './dom.js';

/** @param {HTMLElement} body Its rows that have a tabindex are chosen by a click. */
export function bindRowKeys(body) {
  const move = (/** @type {number} */ step) => {
    const rows = /** @type {HTMLElement[]} */ ([...body.querySelectorAll('[tabindex]')]);
    rows[rows.findIndex((row) => row === document.activeElement) + step]?.click();
  };
  onKeys(body, {ArrowUp: () => move(-1), ArrowDown: () => move(1), Enter: () => move(0)});
}

/** @param {HTMLElement} row */
export function markRow(row) {
  for (const other of row.parentElement?.querySelectorAll('[tabindex="0"]') ?? []) {
    other.setAttribute('tabindex', '-1');
    other.classList.remove('current');
  }
  row.tabIndex = 0;
  row.classList.add('current');
}

/**
 * @param {HTMLElement} row
 * @param {boolean} first Whether it is the tab stop until a row is chosen.
 * @param {() => void} choose
 */
export function makeChoosable(row, first, choose) {
  row.tabIndex = first ? 0 : -1;
  row.addEventListener('click', () => {
    markRow(row);
    row.focus();
    choose();
  });
}
