// The tree that the flame graph draws. A box joins the nodes that are the same function reached the same way.
// Children are worked out when first asked for, so only what is wide enough to see is ever built.
/* exported Box */
"use strict";

class Box {
  // In an inverted tree the root's children are the running functions, and theirs are their callers.
  static root(selection, isInverted) {
    const root = new Box({ selection, isInverted }, null, selection.frameOf(0));
    root.add(0, selection.sum);
    return root;
  }

  constructor(tree, parent, frame) {
    this.tree = tree;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.func = frame.func;
    this.isInlined = frame.isInlined;
    this.key = Box.keyOf(frame);
    this.nodes = [];
    this.weights = []; // What each of the nodes brings.
    this.weight = 0;
    this.start = 0; // The weight to its left in the whole graph.
    this.knownChildren = null;
  }

  static keyOf(frame) {
    return frame.func.id * 2 + frame.isInlined;
  }

  add(node, weight) {
    this.nodes.push(node);
    this.weights.push(weight);
    this.weight += weight;
  }

  // Calls visit(node, weight) for each part of the next level.
  eachStep(visit) {
    const { selection, isInverted } = this.tree, { parent, firstChild, nextSibling } = selection.profile.nodes;
    if (!isInverted) {
      for (const node of this.nodes)
        for (let child = firstChild[node]; child; child = nextSibling[child])
          visit(child, selection.total[child]);
    } else if (!this.parent) {
      selection.self.forEach((weight, node) => visit(node, weight));
    } else {
      this.nodes.forEach((node, i) => visit(parent[node], this.weights[i]));
    }
  }

  // The heaviest comes first.
  get children() {
    if (this.knownChildren)
      return this.knownChildren;
    const byKey = new Map();
    this.eachStep((node, weight) => {
      if (!node || !weight)
        return;
      const frame = this.tree.selection.frameOf(node), key = Box.keyOf(frame);
      if (!byKey.has(key))
        byKey.set(key, new Box(this.tree, this, frame));
      byKey.get(key).add(node, weight);
    });
    this.knownChildren = [...byKey.values()].sort((a, b) => b.weight - a.weight || a.key - b.key);
    let start = this.start;
    for (const child of this.knownChildren) {
      child.start = start;
      start += child.weight;
    }
    return this.knownChildren;
  }

  // The weight of the samples that were taken in this very box.
  get self() {
    if (this.tree.isInverted)
      return this.depth === 1 ? this.weight : 0;
    return this.nodes.reduce((sum, node) => sum + this.tree.selection.self[node], 0);
  }

  // Returns [line, weight] for the lines of the function that its samples pass through, the heaviest first.
  get lines() {
    const weights = new Map();
    this.nodes.forEach((node, i) => {
      const { line } = this.tree.selection.frameOf(node);
      weights.set(line, (weights.get(line) || 0) + this.weights[i]);
    });
    return [...weights].sort((a, b) => b[1] - a[1]);
  }

  // Returns the box under another root that lies on the same path, or as far along it as there is one.
  counterpartIn(root) {
    const keys = [];
    for (let box = this; box.parent; box = box.parent)
      keys.push(box.key);
    let found = root;
    for (const key of keys.reverse()) {
      const child = found.children.find(box => box.key === key);
      if (!child)
        break;
      found = child;
    }
    return found;
  }
}
