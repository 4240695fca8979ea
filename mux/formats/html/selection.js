// Adds up the samples of one event, some threads and a range of time.
/* exported SampleSelection */
"use strict";

class SampleSelection {
  // `threads` is a Set of thread ids and `range` holds the first slice and the one past the last.
  // Either is null for all.
  constructor(profile, { event, threads, range }) {
    const { cells, nodes } = profile;
    const [first, end] = range || [0, profile.sliceCount];
    this.profile = profile;
    this.unit = profile.events[event].unit;
    this.bySlice = new Float64Array(profile.sliceCount); // Also outside the range.
    this.self = new Float64Array(nodes.length);
    for (let i = 0; i < cells.length; i++) {
      if (cells.event[i] !== event || (threads && !threads.has(cells.thread[i])))
        continue;
      this.bySlice[cells.slice[i]] += cells.weight[i];
      if (cells.slice[i] >= first && cells.slice[i] < end)
        this.self[cells.node[i]] += cells.weight[i];
    }
    this.total = this.self.slice();
    for (let node = nodes.length - 1; node > 0; node--)
      this.total[nodes.parent[node]] += this.total[node];
    this.sum = this.total[0];
    this.charged = profile.events[event].isChargedToUserCode ? this.chargeToUserCode() : this.self;
  }

  // Returns `self` with the weight of kernel frames moved to the user code that they were called from.
  chargeToUserCode() {
    const { parent } = this.profile.nodes, charged = new Float64Array(parent.length);
    this.self.forEach((weight, leaf) => {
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

  // Returns { item, self, total } for each function or line that has weight. `kind` is "func" or "line".
  // A recursive stack counts once.
  totalsBy(kind) {
    const { nodes, frames } = this.profile;
    const items = kind === "func" ? this.profile.functions : this.profile.lines;
    const idOfFrame = Uint32Array.from(frames, frame => frame[kind].id);
    const self = new Float64Array(items.length), total = new Float64Array(items.length);
    const timesOnStack = new Uint32Array(items.length);
    const due = [0]; // A node to enter, or ~id of an item to leave.
    while (due.length) {
      const node = due.pop();
      if (node < 0) {
        timesOnStack[~node]--;
        continue;
      }
      const id = idOfFrame[nodes.frame[node]];
      self[id] += this.charged[node];
      if (!timesOnStack[id]++)
        total[id] += this.total[node];
      due.push(~id);
      for (let child = nodes.firstChild[node]; child; child = nodes.nextSibling[child])
        if (this.total[child])
          due.push(child);
    }
    return items.filter(item => total[item.id]).map(item => ({ item, self: self[item.id], total: total[item.id] }));
  }

  // Returns the weight of the stacks that hold any function of the Set.
  weightThrough(functions) {
    const { nodes, frames } = this.profile;
    const isFrameInSet = Uint8Array.from(frames, frame => functions.has(frame.func));
    const isUnder = new Uint8Array(nodes.length);
    let weight = 0;
    for (let node = 1; node < nodes.length; node++) {
      isUnder[node] = isUnder[nodes.parent[node]] | isFrameInSet[nodes.frame[node]];
      weight += isUnder[node] * this.self[node];
    }
    return weight;
  }
}
