// The flame graph's tree. A box's children are worked out only when it is wide enough to need them.

import {WAIT} from './data.js';
import {BASE, total} from './times.js';

/**
 * What all the boxes of one graph share.
 * @typedef {object} Graph
 * @property {import('./tally.js').Tally} tally
 * @property {boolean} inverted Whether children are callers rather than callees.
 * @property {boolean} differential
 * @property {string[]} functionIds
 */

export class Box {
  /**
   * @param {Graph} graph
   * @param {?Box} parent
   * @param {number[]} stacks Those that end in this box's function.
   * @param {number[]} leaves If inverted: for each of `stacks`, the sampled stack it is part of.
   */
  constructor(graph, parent, stacks, leaves) {
    const {tally, inverted} = graph;
    this.graph = graph;
    this.parent = parent;
    this.stacks = stacks;
    this.leaves = leaves;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** 0 if it is no one function's. */
    this.fn = parent ? tally.tree.fn[stacks[0]] : 0;
    this.id = graph.functionIds[this.fn];
    this.name = tally.profile.functions[this.fn].name;
    this.label = tally.profile.functions[this.fn].short;
    this.times = inverted ? tally.self.sum(leaves) : tally.inclusive.sum(stacks);
    /** A comparison gives the base its width too, so that code which is gone still shows. */
    this.weight = total(this.times) + (graph.differential ? this.times[BASE] * tally.baseScale : 0);
    /** @private @type {?Box[]} */
    this.expanded = null;
  }

  /** @param {Graph} graph */
  static root(graph, name = 'all') {
    const leaves = graph.inverted ? graph.tally.stacksWhere(() => true) : [];
    const root = new Box(graph, null, graph.inverted ? leaves : [0], leaves);
    root.name = root.label = name;
    return root;
  }

  /** @return {Box[]} The widest first. */
  children() {
    if (!this.expanded) {
      const {tally, inverted} = this.graph;
      /** @type {Map<number, [number[], number[]]>} */
      const groups = new Map();
      this.eachStep((stack, leaf) => {
        const group = groups.get(tally.tree.fn[stack]) ?? [[], []];
        if (group[0].push(stack) === 1) groups.set(tally.tree.fn[stack], group);
        if (inverted) group[1].push(leaf);
      });
      this.expanded = Array.from(groups.values(), (group) => new Box(this.graph, this, ...group))
                          .filter(({weight}) => weight > 0)
                          .sort((a, b) => b.weight - a.weight || a.fn - b.fn);
    }
    return this.expanded;
  }

  /**
   * One box for the children from this rank on. They are its own children.
   * @param {number} rank
   */
  smaller(rank) {
    const members = this.children().slice(rank);
    const box = new Box(
        this.graph, this, members.flatMap(({stacks}) => stacks),
        members.flatMap(({leaves}) => leaves));
    box.fn = 0;
    box.id = `~${rank}`;
    box.name = box.label = `${members.length.toLocaleString('en')} smaller`;
    box.expanded = members.map(({stacks, leaves}) => new Box(this.graph, box, stacks, leaves));
    return box;
  }

  isSmaller() {
    return this.id.startsWith('~');
  }

  /**
   * Visits the stacks one frame further from the root.
   * @private
   * @param {(stack: number, leaf: number) => void} visit
   */
  eachStep(visit) {
    const {tally: {tree, inclusive}, inverted} = this.graph;
    this.stacks.forEach((stack, at) => {
      if (inverted) {
        const next = this.parent ? tree.callers[stack] : stack;
        if (next !== 0) visit(next, this.leaves[at]);
        return;
      }
      for (let callee = tree.firstCallee[stack]; callee !== 0; callee = tree.nextSibling[callee]) {
        if (!inclusive.isEmpty(callee)) visit(callee, 0);
      }
    });
  }

  /** The boxes from the root to this one. */
  lineage() {
    const boxes = [];
    for (let box = /** @type {?Box} */ (this); box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }

  /** The way here. Unlike a box, it means the same in another tally. */
  path() {
    return this.lineage().slice(1).map(({id}) => id).join('.');
  }

  /**
   * @param {string} path
   * @return {Box} The box that far along the path as there is time.
   */
  follow(path) {
    let box = /** @type {Box} */ (this);
    for (const id of path.split('.')) {
      const rank = id.startsWith('~') ? Number(id.slice(1)) : NaN;
      const next = box.children()[rank] ? box.smaller(rank) :
                                          box.children().find((child) => child.id === id);
      if (!next) break;
      box = next;
    }
    return box;
  }

  /** @return {import('./stacks.js').StackTest} Of the sampled stacks behind this box. */
  holds() {
    const {tally, inverted} = this.graph;
    const own = new Set(inverted ? this.leaves : this.stacks);
    if (inverted) return (stack) => own.has(stack);
    const isBeneath = this.parent ? tally.tree.beneath((stack) => own.has(stack)) : () => true;
    return (stack) => isBeneath(stack) && !tally.self.isEmpty(stack);
  }

  /** See Tally.change. What a function waited for changes as the function does. */
  change() {
    const {tally} = this.graph;
    const isWait = tally.profile.functions[this.fn].kind === WAIT;
    return tally.change(
        this.times, isWait ? tally.tree.fn[tally.tree.code[this.stacks[0]]] : this.fn, 'total');
  }
}
