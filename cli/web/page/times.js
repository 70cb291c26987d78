// Nanoseconds by state, and in the base profile.

export const STATES = ['running', 'runnable', 'blocked', 'lost'];
export const BASE = STATES.length;
const WIDTH = BASE + 1;

/** @typedef {ArrayLike<number>} Times By index into STATES, then BASE. */

/** @param {Times} times */
export function total(times) {
  return times[0] + times[1] + times[2] + times[3];
}

/** @param {Times} times */
export function mainState(times) {
  let main = 0;
  for (let state = 1; state < STATES.length; state++) {
    if (times[state] > times[main]) main = state;
  }
  return STATES[main];
}

/** Times for each row of some table. */
export class TimesTable {
  /** @param {number} rows */
  constructor(rows) {
    this.cells = new Float64Array(rows * WIDTH);
  }

  /**
   * @param {number} row
   * @return {Times}
   */
  at(row) {
    return this.cells.subarray(row * WIDTH, (row + 1) * WIDTH);
  }

  /** @param {number} row */
  total(row) {
    const cell = row * WIDTH;
    return this.cells[cell] + this.cells[cell + 1] + this.cells[cell + 2] + this.cells[cell + 3];
  }

  /** @param {number} row */
  isEmpty(row) {
    return this.total(row) + this.cells[row * WIDTH + BASE] === 0;
  }

  /**
   * @param {number} row
   * @param {number} column
   * @param {number} ns
   */
  charge(row, column, ns) {
    this.cells[row * WIDTH + column] += ns;
  }

  /**
   * @param {number} row
   * @param {TimesTable} from
   * @param {number} fromRow
   */
  add(row, from, fromRow) {
    for (let column = 0; column < WIDTH; column++) {
      this.cells[row * WIDTH + column] += from.cells[fromRow * WIDTH + column];
    }
  }

  /** @param {Iterable<number>} rows */
  sum(rows) {
    const sum = new Array(WIDTH).fill(0);
    for (const row of rows) {
      for (let column = 0; column < WIDTH; column++)
        sum[column] += this.cells[row * WIDTH + column];
    }
    return /** @type {Times} */ (sum);
  }
}
