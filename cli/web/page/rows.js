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

/**
 * With no row chosen, the first is the tab stop.
 * @param {HTMLElement} body
 * @param {HTMLElement|undefined} row
 */
export function markRow(body, row) {
  for (const other of body.querySelectorAll('[tabindex="0"]')) {
    other.setAttribute('tabindex', '-1');
    other.classList.remove('current');
  }
  (row ?? body.querySelector('[tabindex]'))?.setAttribute('tabindex', '0');
  row?.classList.add('current');
}

/**
 * @param {HTMLElement} row
 * @param {(isStep: boolean) => void} choose Not a step for Back if an arrow key did it.
 */
export function makeChoosable(row, choose) {
  row.tabIndex = -1;
  row.addEventListener('click', ({isTrusted}) => {
    row.focus();
    choose(isTrusted);
  });
}
