// Adds up the samples of one metric, some threads and a range of time.
/* exported SampleSelection */
"use strict";

class SampleSelection {
  // `threads` is a Set of thread ids and `range` holds the first slice and the one past the last.
  // Either is null for all.
  constructor(profile, metric, threads, range) {
    const { cells, nodes } = profile;
    const [first, end] = range || [0, profile.sliceCount];
    this.profile = profile;
    this.unit = metric.unit;
    this.bySlice = new Float64Array(profile.sliceCount); // Also outside the range.
    this.ending = new Float64Array(nodes.length); // The weight of the stacks that end at each node.
    this.wokenCells = [];
    for (let i = 0; i < cells.length; i++) {
      if (!metric.series.has(cells.series[i]) || (threads && !threads.has(cells.thread[i])))
        continue;
      this.bySlice[cells.slice[i]] += cells.weight[i];
      if (cells.slice[i] < first || cells.slice[i] >= end)
        continue;
      this.ending[cells.node[i]] += cells.weight[i];
      if (cells.waker[i])
        this.wokenCells.push(i);
    }
    this.total = this.ending.slice();
    for (let node = nodes.length - 1; node > 0; node--)
      this.total[nodes.parent[node]] += this.total[node];
    this.sum = this.total[0];
    this.self = metric.isChargedToUserCode ? this.chargeToUserCode() : this.ending;
    this.comparison = metric.comparison || null;
    this.reference = null;
  }

  // As the constructor, but with the same selection of the metric's reference if it has one.
  static of(profile, metric, threads, range) {
    const selection = new SampleSelection(profile, metric, threads, range);
    if (metric.reference)
      selection.reference = new SampleSelection(profile, metric.reference, threads, range);
    return selection;
  }

  // Returns `ending` with the weight of kernel frames moved to the user code that they were called from.
  chargeToUserCode() {
    const { parent } = this.profile.nodes, charged = new Float64Array(parent.length);
    this.ending.forEach((weight, leaf) => {
      let node = leaf;
      while (weight && this.frameOf(node).func.kind === "kernel")
        node = parent[node];
      charged[this.frameOf(node).func.isCode ? node : leaf] += weight;
    });
    return charged;
  }

  frameOf(node) {
    return this.profile.frames[this.profile.nodes.frame[node]];
  }

  // Returns { self, total }, both by id, for `count` things of which `ids` has the one at each node.
  // A stack that passes a thing more than once counts once in its total.
  weigh(count, ids) {
    const { firstChild, nextSibling } = this.profile.nodes;
    const self = new Float64Array(count), total = new Float64Array(count), timesOnStack = new Uint32Array(count);
    const due = [0]; // A node to enter, or ~id of a thing to leave.
    while (due.length) {
      const node = due.pop();
      if (node < 0) {
        timesOnStack[~node]--;
        continue;
      }
      const id = ids[node];
      self[id] += this.self[node];
      if (!timesOnStack[id]++)
        total[id] += this.total[node];
      due.push(~id);
      for (let child = firstChild[node]; child; child = nextSibling[child])
        if (this.total[child])
          due.push(child);
    }
    return { self, total };
  }

  // Returns { item, self, total, reference } for the items that have weight. `reference` is { self, total }.
  rows(items, ids) {
    const own = this.weigh(items.length, ids), other = this.reference && this.reference.weigh(items.length, ids);
    return items.filter(({ id }) => id && (own.total[id] || (other && other.total[id]))).map(item => ({
      item,
      self: own.self[item.id],
      total: own.total[item.id],
      reference: other && { self: other.self[item.id], total: other.total[item.id] },
    }));
  }

  // Returns for each node the id of its "func" or its "line".
  idsOf(kind) {
    const ids = this.profile.nodes.frame.slice(), byFrame = Uint32Array.from(this.profile.frames, one => one[kind].id);
    for (let node = 0; node < ids.length; node++)
      ids[node] = byFrame[ids[node]];
    return ids;
  }

  functionRows() {
    return this.rows(this.profile.functions, this.idsOf("func")).filter(row => row.item.isCode);
  }

  lineRows() {
    return this.rows(this.profile.lines, this.idsOf("line")).filter(row => row.total && row.item.func.isCode);
  }

  // The total of a row is the weight of the stacks in which it calls the function, or is called by it.
  callRows(func) {
    const { functions, nodes: { parent } } = this.profile, ids = this.idsOf("func");
    return {
      callers: this.rows(functions, ids.map((id, node) => id === func.id ? ids[parent[node]] : 0)),
      callees: this.rows(functions, ids.map((id, node) => ids[parent[node]] === func.id ? id : 0)),
    };
  }

  // Returns { item, total } for those who ended the waits: of all, or of the stacks that hold the function.
  wakerRows(func) {
    const { cells, wakers } = this.profile, totals = new Float64Array(wakers.length);
    const marks = func && this.mark(new Set([func]));
    for (const i of this.wokenCells)
      if (!marks || marks.isUnder[cells.node[i]])
        totals[cells.waker[i]] += cells.weight[i];
    return wakers.filter(({ id }) => totals[id]).map(item => ({ item, total: totals[item.id] }));
  }

  // Finds the stacks that hold any function of the Set. For each node, `isUnder` tells whether it or a caller is
  // one of them, and `through` gives the weight of the stacks that pass it and then reach one.
  mark(functions) {
    const { frames, nodes: { parent, frame, length } } = this.profile;
    const isFrameInSet = Uint8Array.from(frames, ({ func }) => functions.has(func));
    const isUnder = new Uint8Array(length), through = new Float64Array(length);
    for (let node = 1; node < length; node++)
      isUnder[node] = isUnder[parent[node]] | isFrameInSet[frame[node]];
    for (let node = length - 1; node > 0; node--) {
      if (isFrameInSet[frame[node]])
        through[node] = this.total[node];
      through[parent[node]] += through[node];
    }
    return { functions, isUnder, through, weight: through[0] };
  }

  // Returns the nodes at which stacks first enter the function.
  entriesInto(func) {
    const { parent } = this.profile.nodes, { isUnder } = this.mark(new Set([func])), entries = [];
    isUnder.forEach((is, node) => is && !isUnder[parent[node]] && entries.push(node));
    return entries;
  }
}
