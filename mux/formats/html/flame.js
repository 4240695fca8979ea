// Lays out the flame graph, root at the top, and handles its pointer and keys. The canvas is only as large as
// the window onto the graph, however deep the stacks.
/* global byId, element, baseName, describeAmount, formatLine, formatShare, joinFacts, hasModifier, splitName, ROW_PX,
   BoxPainter */
/* exported FlameGraph */
"use strict";

const NARROWEST_BOX_PX = 0.75;
const GROUPS_ACROSS = 8; // Into which boxes are divided when not one of them is wide enough.
const TRUNK_SHARE = 0.8;
const LINES_IN_TOOLTIP = 4;
const KIND_WORDS = {
  kernel: "kernel",
  jit: "JIT",
  interpreted: "interpreted",
  incomplete: "the outer frames of these stacks are missing",
};

function describeWeight(box) {
  const { sum, unit, comparison } = box.tree.selection;
  const self = box.self ? `, self ${formatShare(box.self, sum)}` : "";
  return joinFacts(`${formatShare(box.weight, sum)} (${describeAmount(box.weight, unit)})${self}`,
    comparison && comparison.describe(box.weight, box.reference));
}

function describeOrigin(box) {
  return joinFacts(box.func.module, KIND_WORDS[box.func.kind], box.isInlined && "inlined");
}

function describeBox(box) {
  const [[line] = []] = box.lines;
  return joinFacts(describeWeight(box), splitName(box.func.name).join(""),
    line && formatLine(baseName(line.file), line.number), describeOrigin(box));
}

function describeGraph(root) {
  const { selection: { comparison }, isInverted, focus } = root.tree;
  if (!root.weight)
    return "No samples here.";
  if (comparison && !focus && !isInverted)
    return `In all: ${comparison.describe(root.weight, root.reference)}.`;
  if (focus)
    return `Every call of this function, with its ${isInverted ? "callers" : "callees"} below by total weight.`;
  return isInverted ? "The top row is where the time is spent; callers are below."
    : "Click a box to zoom. Width is share of the profile; callees are below their callers.";
}

class FlameGraph {
  // onZoom(box) is called when the user asks to zoom.
  constructor(onZoom) {
    this.view = byId("flame");
    this.canvas = byId("flame-canvas");
    this.tooltip = byId("tooltip");
    this.onZoom = onZoom;
    this.root = this.zoomed = null;
    this.current = null; // The box under the pointer or the keyboard's cursor.
    this.marks = null; // From SampleSelection.mark.
    this.palette = null;
    this.rows = []; // By depth: { box, left, width }.

    this.view.addEventListener("scroll", () => this.draw());
    this.view.addEventListener("keydown", event => this.handleKey(event));
    this.canvas.addEventListener("mousemove", event => this.hover(event));
    this.canvas.addEventListener("mouseleave", () => this.setCurrent(null));
    this.canvas.addEventListener("click", event => this.zoom(this.boxAt(event)));
  }

  show(root, zoomed) {
    if (root === this.root && zoomed === this.zoomed)
      return;
    const isSameShape = this.root && ["isInverted", "focus"].every(key => this.root.tree[key] === root.tree[key]);
    const staysPut = isSameShape && (zoomed === this.current || zoomed.depth === this.zoomed.depth);
    this.root = root;
    this.zoomed = zoomed;
    this.layOut();
    if (!staysPut)
      this.scrollToFirstFork();
    if (this.current !== zoomed)
      this.current = null;
    this.describeCurrent();
  }

  // The frames that nearly every stack begins with say little, and can fill the window.
  scrollToFirstFork() {
    let box = this.zoomed;
    while (box.children.length && box.children[0].weight > TRUNK_SHARE * this.zoomed.weight)
      box = box.children[0];
    const top = box.depth * ROW_PX;
    this.view.scrollTop = top > this.view.clientHeight * 0.6 ? top - 2 * ROW_PX : 0;
  }

  zoom(box) {
    if (!box)
      return;
    this.current = box;
    this.onZoom(box);
    this.scrollTo(box);
    this.setCurrent(box);
  }

  // Returns the boxes to draw under one: its children, with groups in place of those that are too narrow.
  boxesUnder(box, leastWeight) {
    if (box.members && box !== this.zoomed)
      return [];
    const { children } = box, boxes = children.filter(child => child.weight >= leastWeight);
    const size = !boxes.length && box === this.zoomed ? Math.ceil(children.length / GROUPS_ACROSS) : children.length;
    for (let first = boxes.length; first < children.length; first += size)
      boxes.push(box.group(first, Math.min(first + size, children.length)));
    return boxes;
  }

  layOut() {
    const width = this.view.clientWidth, scale = width / this.zoomed.weight;
    this.rows = [];
    for (let box = this.zoomed; box; box = box.parent)
      this.rows[box.depth] = [{ box, left: 0, width }];
    for (let row = this.rows[this.zoomed.depth]; row.length; this.rows.push(row)) {
      row = row.flatMap(({ box }) => this.boxesUnder(box, NARROWEST_BOX_PX / scale))
        .map(box => ({ box, left: (box.start - this.zoomed.start) * scale, width: box.weight * scale }));
    }
    byId("flame-extent").style.height = `${Math.max((this.rows.length - 1) * ROW_PX, this.view.clientHeight)}px`;
    this.canvas.style.height = `${this.view.clientHeight}px`;
  }

  draw() {
    const painter = new BoxPainter(this.canvas, this.palette), { scrollTop, clientHeight } = this.view;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PX)), end = Math.ceil((scrollTop + clientHeight) / ROW_PX);
    this.rows.slice(first, end).forEach((row, i) => {
      const top = (first + i) * ROW_PX - scrollTop;
      for (const place of row.filter(({ width }) => width >= NARROWEST_BOX_PX))
        painter.fill(place, top, this.marks || first + i < this.zoomed.depth);
      for (const place of this.marks ? row : [])
        this.drawMark(painter, place, top);
      for (const place of row) {
        painter.label(place, top);
        if (place.box === this.current)
          painter.outline(place, top);
      }
    });
  }

  // A group is marked for the functions that it hides, and a box that only leads to some has a trail.
  drawMark(painter, place, top) {
    const { box, left, width } = place;
    if (place.marks !== this.marks)
      Object.assign(place, { marks: this.marks, markedShare: box.markedWeight(this.marks) / box.weight });
    const isMarked = this.marks.functions.has(box.func) || (box.members && box.depth > this.zoomed.depth);
    if (place.markedShare)
      painter.mark(left, width * place.markedShare, top, !isMarked);
  }

  boxAt({ clientX, clientY }) {
    const bounds = this.canvas.getBoundingClientRect(), x = clientX - bounds.left;
    const row = this.rows[Math.floor((clientY - bounds.top + this.view.scrollTop) / ROW_PX)] || [];
    const hit = row.find(({ left, width }) => x >= left && x < left + width);
    return hit ? hit.box : null;
  }

  describeCurrent() {
    this.tooltip.hidden = true;
    this.canvas.style.cursor = this.current ? "pointer" : "";
    byId("current").textContent = this.current ? describeBox(this.current) : describeGraph(this.root);
  }

  setCurrent(box) {
    this.current = box;
    this.describeCurrent();
    this.draw();
  }

  hover(event) {
    const box = this.boxAt(event);
    if (box !== this.current)
      this.setCurrent(box);
    if (!box)
      return;
    if (this.tooltip.hidden)
      this.fillTooltip(box);
    const { offsetWidth, offsetHeight, style } = this.tooltip;
    const below = event.clientY + 18;
    style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - offsetWidth - 8))}px`;
    style.top = `${below + offsetHeight < innerHeight ? below : event.clientY - offsetHeight - 8}px`;
  }

  fillTooltip(box) {
    const { sum } = box.tree.selection;
    const lines = box.lines.slice(0, LINES_IN_TOOLTIP)
      .map(([line, weight]) => `${formatLine(line.file, line.number)} \u2014 ${formatShare(weight, sum)}`);
    this.tooltip.replaceChildren(element("strong", {}, box.func.name), element("p", {}, describeWeight(box)),
      ...[describeOrigin(box), ...lines].map(text => element("p", { className: "place" }, text)));
    this.tooltip.style.left = "0"; // So that the window's edge does not squeeze it while it is measured.
    this.tooltip.hidden = false;
  }

  scrollTo(box) {
    const top = box.depth * ROW_PX, { scrollTop, clientHeight } = this.view;
    this.view.scrollTop = Math.min(Math.max(scrollTop, top + 4 * ROW_PX - clientHeight), top);
  }

  boxesAt(depth) {
    return (this.rows[depth] || []).map(place => place.box);
  }

  neighbour(box, key) {
    const row = this.boxesAt(box.depth);
    return {
      ArrowUp: box.parent,
      ArrowDown: this.boxesAt(box.depth + 1).find(child => child.parent === box),
      ArrowLeft: row[row.indexOf(box) - 1],
      ArrowRight: row[row.indexOf(box) + 1],
    }[key];
  }

  // The cursor appears on the first box in sight, so that the graph does not move.
  get firstInSight() {
    return this.boxesAt(Math.max(this.zoomed.depth, Math.ceil(this.view.scrollTop / ROW_PX)))[0] || this.zoomed;
  }

  handleKey(event) {
    if (hasModifier(event))
      return;
    if (event.key.startsWith("Arrow")) {
      const to = this.current ? this.neighbour(this.current, event.key) || this.current : this.firstInSight;
      this.scrollTo(to);
      this.setCurrent(to);
    } else if (event.key === "Enter" || event.key === " ") {
      this.zoom(this.current);
    } else if (event.key === "Backspace") {
      this.zoom(this.zoomed.parent);
    } else {
      return;
    }
    event.preventDefault();
  }
}
