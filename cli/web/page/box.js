// The flame graph's tree. A box's children are worked out only when it is wide enough to need them.

/** @typedef {import('./tally.js').Tally} Tally */

export class Box {
  /**
   * @param {Tally} tally
   * @param {boolean} inverted Whether children are callers rather than callees.
   * @param {?Box} parent
   * @param {number[]} stacks Those that end in this box's function.
   * @param {number[]} leaves If inverted: for each of `stacks`, the sampled stack it is part of.
   */
  constructor(tally, inverted, parent, stacks, leaves) {
    this.tally = tally;
    this.inverted = inverted;
    this.parent = parent;
    this.stacks = stacks;
    this.leaves = leaves;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.fn = parent ? tally.tree.fn[stacks[0]] : 0;
    this.name = parent ? tally.profile.functions[this.fn].name : 'all';
    this.times = inverted ? tally.self.sum(leaves) : tally.inclusive.sum(stacks);
    /** @private @type {?Box[]} */
    this.expanded = null;
  }

  /**
   * @param {Tally} tally
   * @param {boolean} inverted
   */
  static root(tally, inverted) {
    const leaves = inverted ? tally.stacksWhere(() => true) : [];
    return new Box(tally, inverted, null, inverted ? leaves : [0], leaves);
  }

  /** @return {Box[]} */
  children() {
    if (!this.expanded) {
      const {tally, inverted} = this;
      /** @type {Map<number, [number[], number[]]>} */
      const groups = new Map();
      this.eachStep((stack, leaf) => {
        const group = groups.get(tally.tree.fn[stack]) ?? [[], []];
        if (group[0].push(stack) === 1) groups.set(tally.tree.fn[stack], group);
        if (inverted) group[1].push(leaf);
      });
      this.expanded =
          Array.from(groups.values(), (group) => new Box(tally, inverted, this, ...group));
    }
    return this.expanded;
  }

  /**
   * Visits the stacks one frame further from the root.
   * @private
   * @param {(stack: number, leaf: number) => void} visit
   */
  eachStep(visit) {
    const {tree, inclusive} = this.tally;
    this.stacks.forEach((stack, at) => {
      if (this.inverted) {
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

  /** The functions that lead here. Unlike a box, they mean the same in another tally. */
  path() {
    return this.lineage().slice(1).map((box) => box.fn);
  }

  /**
   * @param {number[]} path
   * @return {Box} The box that far along the path as there is time.
   */
  follow(path) {
    let box = /** @type {Box} */ (this);
    for (const fn of path) {
      const next = box.children().find((child) => child.fn === fn);
      if (!next) break;
      box = next;
    }
    return box;
  }

  /** The test for the stacks behind this box. */
  holds() {
    const {tree} = this.tally;
    return this.inverted ? tree.endsWith(this.path()) : tree.startsWith(this.path());
  }
}
