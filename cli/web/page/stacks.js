// The shape of the stacks, which no selection changes. They can be 100,000 deep, so every walk is
// a loop.

import {WAIT} from './data.js';

/** @typedef {(stack: number) => boolean} StackTest */

export class StackTree {
  /** @param {import('./data.js').Profile} profile */
  constructor({stacks, frames, functions, lines}) {
    this.size = stacks.frame.length;
    this.callers = new Int32Array(stacks.callers);
    this.fn = new Int32Array(this.size);
    this.line = new Int32Array(this.size);
    this.modules = [...new Set(functions.map(({module}) => module))];
    const moduleRows = new Map(this.modules.map((name, row) => [name, row]));
    const moduleOf = functions.map(({module}) => moduleRows.get(module) ?? 0);
    this.module = new Int32Array(this.size);
    /** The stack without its wait frame, if it ends in one. */
    this.code = new Int32Array(this.size);
    this.firstCallee = new Int32Array(this.size);
    this.nextSibling = new Int32Array(this.size);
    for (let stack = this.size - 1; stack > 0; stack--) {
      const callers = this.callers[stack];
      this.fn[stack] = frames.fn[stacks.frame[stack]];
      this.module[stack] = moduleOf[this.fn[stack]];
      this.line[stack] = frames.line[stacks.frame[stack]];
      this.code[stack] = functions[this.fn[stack]].kind === WAIT ? callers : stack;
      this.nextSibling[stack] = this.firstCallee[callers];
      this.firstCallee[callers] = stack;
    }
    this.opensFunction = this.firstOccurrences(this.fn, functions.length);
    this.opensModule = this.firstOccurrences(this.module, this.modules.length);
    this.opensLine = this.firstOccurrences(this.line, lines.file.length);
  }

  /**
   * Marks the stacks whose key none of their callers has, so that recursion counts once.
   * @private
   * @param {Int32Array} keys
   * @param {number} keyCount
   */
  firstOccurrences(keys, keyCount) {
    const first = new Uint8Array(this.size);
    const open = new Int32Array(keyCount);
    let stack = this.firstCallee[0];
    while (stack !== 0) {
      first[stack] = Number(open[keys[stack]]++ === 0);
      let next = this.firstCallee[stack];
      for (; next === 0 && stack !== 0; stack = this.callers[stack]) {
        open[keys[stack]]--;
        next = this.nextSibling[stack];
      }
      stack = next;
    }
    return first;
  }

  /**
   * @param {StackTest} test
   * @return {StackTest} Whether a stack, or any of its callers, passes the test.
   */
  beneath(test) {
    const marks = new Uint8Array(this.size);
    for (let stack = 1; stack < this.size; stack++) {
      marks[stack] = marks[this.callers[stack]] || Number(test(stack));
    }
    return (stack) => marks[stack] === 1;
  }

  /**
   * @param {number} stack
   * @return {number[]} The stack and those of its callers, innermost first.
   */
  chain(stack) {
    const chain = [];
    for (let rest = stack; rest !== 0; rest = this.callers[rest]) chain.push(rest);
    return chain;
  }
}
