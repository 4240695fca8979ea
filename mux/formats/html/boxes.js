// The tree that the flame graph draws. A box joins the nodes that are the same function reached the same way,
// inlined or not. Children are worked out when first asked for, so only what is wide enough to see is ever built.
/* global keyOf, formatCount */
/* exported Box */
"use strict";

class Box {
  // In an inverted tree a box's children are its callers. The root is the function `focus`, with its total
  // weight. Without one it is everything, and its children, if inverted, are the functions with their self.
  static root(selection, isInverted, focus) {
    const root = new Box({ selection, isInverted, focus }, null, focus || selection.frameOf(0).func);
    for (const node of focus ? selection.entriesInto(focus) : [0])
      root.add(node, selection.total[node], selection.reference ? selection.reference.total[node] : 0);
    return root;
  }

  constructor(tree, parent, func) {
    this.tree = tree;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.func = func;
    this.nodes = [];
    this.weights = []; // What each of the nodes brings.
    this.references = []; // The same in the selection's reference, if it has one.
    this.weight = this.reference = 0;
    this.start = 0; // The weight to its left in the whole graph.
    this.knownChildren = this.knownGroups = null;
  }

  add(node, weight, reference) {
    this.nodes.push(node);
    this.weights.push(weight);
    this.weight += weight;
    if (this.tree.selection.reference) {
      this.references.push(reference);
      this.reference += reference;
    }
  }

  get isInlined() {
    return this.nodes.length > 0 && this.nodes.every(node => this.tree.selection.frameOf(node).isInlined);
  }

  // Calls visit(node, weight, reference) for each part of the next level.
  eachStep(visit) {
    const { selection, isInverted, focus } = this.tree, { reference } = selection;
    const { parent, firstChild, nextSibling } = selection.profile.nodes;
    if (!isInverted) {
      for (const node of this.nodes)
        for (let child = firstChild[node]; child; child = nextSibling[child])
          visit(child, selection.total[child], reference ? reference.total[child] : 0);
    } else if (!this.parent && !focus) {
      selection.self.forEach((weight, node) => visit(node, weight, reference ? reference.self[node] : 0));
    } else {
      this.nodes.forEach((node, i) => visit(parent[node], this.weights[i], this.references[i]));
    }
  }

  findChildren() {
    const byFunction = new Map();
    this.eachStep((node, weight, reference) => {
      if (!node || !(weight || reference))
        return;
      const { func } = this.tree.selection.frameOf(node);
      if (!byFunction.has(func))
        byFunction.set(func, new Box(this.tree, this, func));
      byFunction.get(func).add(node, weight, reference);
    });
    const children = [...byFunction.values()].filter(child => child.weight)
      .sort((a, b) => b.weight - a.weight || a.func.id - b.func.id);
    let start = this.start;
    for (const child of children) {
      child.start = start;
      start += child.weight;
    }
    return children;
  }

  // The heaviest comes first.
  get children() {
    return this.knownChildren || (this.knownChildren = this.findChildren());
  }

  // Returns the box that stands for the children from `first` up to `end`.
  group(first, end) {
    const key = `${first}-${end}`, groups = this.knownGroups || (this.knownGroups = new Map());
    if (!groups.has(key))
      groups.set(key, new BoxGroup(this, key, this.children.slice(first, end)));
    return groups.get(key);
  }

  // The weight that counts as this very box's own. In an inverted tree only the first function of a stack has any.
  get self() {
    const { selection, isInverted } = this.tree;
    for (let above = this.parent; isInverted && above; above = above.parent)
      if (above.func.id)
        return 0;
    return this.nodes.reduce((sum, node) => sum + selection.self[node], 0);
  }

  // Returns [line, weight] for the lines of the function that its samples pass through, the heaviest first.
  get lines() {
    const weights = new Map();
    this.nodes.forEach((node, i) => {
      const { line } = this.tree.selection.frameOf(node);
      weights.set(line, (weights.get(line) || 0) + this.weights[i]);
    });
    return [...weights].filter(([line, weight]) => line.file && weight).sort((a, b) => b[1] - a[1]);
  }

  // Returns how much of its weight reaches a marked function in this box or below it.
  markedWeight({ isUnder, through }) {
    return this.nodes.reduce(this.tree.isInverted ? (sum, node, i) => sum + isUnder[node] * this.weights[i]
      : (sum, node) => sum + through[node], 0);
  }

  // The way from the root to this box, as text for `find`.
  get path() {
    const keys = [];
    for (let box = this; box.parent; box = box.parent)
      keys.push(keyOf(box.func));
    return keys.reverse().join(".");
  }

  // Returns the box at the end of a path, or as far along it as there is one.
  find(path) {
    let found = this;
    for (const key of path ? path.split(".") : []) {
      const [first, end] = key.split("-").map(Number);
      const next = end > first && first < found.children.length ? found.group(first, end)
        : found.children.find(box => keyOf(box.func) === key);
      if (!next)
        break;
      found = next;
    }
    return found;
  }
}

// Stands for neighbours that are too narrow to draw. Zooming into it shows them a row further down.
class BoxGroup extends Box {
  constructor(parent, key, members) {
    const name = `${formatCount(members.length)} smaller function${members.length > 1 ? "s" : ""}`;
    super(parent.tree, parent, { id: 0, name, key, kind: "label", isCode: false });
    this.members = members;
    this.weight = members.reduce((sum, box) => sum + box.weight, 0);
    this.reference = members.reduce((sum, box) => sum + box.reference, 0);
    this.start = members[0].start;
  }

  findChildren() {
    const place = { parent: this, depth: this.depth + 1, knownChildren: null, knownGroups: null };
    return this.members.map(member => Object.assign(new Box(), member, place));
  }

  markedWeight(marks) {
    return this.members.reduce((sum, box) => sum + box.markedWeight(marks), 0);
  }
}
