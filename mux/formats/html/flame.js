// Draws the flame graph, root at the top, and handles its pointer and keys. The canvas is only as large as
// the window onto the graph, however deep the stacks.
/* global byId, element, baseName, describeAmount, formatLine, formatShare, prepareCanvas */
/* exported FlameGraph */
"use strict";

const ROW_PX = 19;
const NARROWEST_BOX_PX = 0.75;
const NARROWEST_LABEL_PX = 28;
const TRUNK_SHARE = 0.8;
const LINES_IN_TOOLTIP = 4;
const KIND_WORDS = { kernel: "kernel", jit: "JIT", incomplete: "the outer frames of these stacks are missing" };

function describeWeight(box) {
  const { sum, unit } = box.tree.selection;
  const self = box.self ? `, self ${formatShare(box.self, sum)}` : "";
  return `${formatShare(box.weight, sum)} (${describeAmount(box.weight, unit)})${self}`;
}

function describeOrigin(box) {
  return [box.func.module, KIND_WORDS[box.func.kind], box.isInlined && "inlined"].filter(Boolean).join(" \u00b7 ");
}

// Returns about as much of the text as fits; fillText squeezes what is left over.
function shorten(context, text, width) {
  const start = text.slice(0, width / 4), needed = context.measureText(start).width;
  if (needed <= width && start.length === text.length)
    return text;
  return `${start.slice(0, Math.max(1, Math.min(1, width / needed) * start.length - 2))}\u2026`;
}

class FlameGraph {
  // onZoom(box) is called when the user has zoomed.
  constructor(onZoom) {
    this.view = byId("flame");
    this.canvas = byId("flame-canvas");
    this.tooltip = byId("tooltip");
    this.onZoom = onZoom;
    this.root = this.zoomed = null;
    this.current = null; // The box under the pointer or the keyboard's cursor.
    this.highlighted = null; // A Set of functions.
    this.palette = null;
    this.rows = []; // By depth: { box, left, width } for what is wide enough.
    this.slivers = []; // By depth: { count, left, width } for the children of one box that are not.

    this.view.addEventListener("scroll", () => this.draw());
    this.view.addEventListener("keydown", event => this.handleKey(event));
    this.canvas.addEventListener("mousemove", event => this.hover(event));
    this.canvas.addEventListener("mouseleave", () => this.setCurrent(null));
    this.canvas.addEventListener("click", event => this.zoom(this.boxAt(event)));
  }

  // Keeps the zoom as far as the new tree has the same path.
  show(root) {
    const isComparable = this.root && this.root.tree.isInverted === root.tree.isInverted;
    this.zoomed = isComparable ? this.zoomed.counterpartIn(root) : root;
    this.root = root;
    this.layOut();
    if (!isComparable)
      this.scrollToFirstFork();
    this.setCurrent(null);
  }

  // The frames that nearly every stack begins with say little, and can fill the window.
  scrollToFirstFork() {
    let box = this.root;
    while (box.children.length && box.children[0].weight > TRUNK_SHARE * this.root.weight)
      box = box.children[0];
    const top = box.depth * ROW_PX;
    this.view.scrollTop = top > this.view.clientHeight * 0.6 ? top - 2 * ROW_PX : 0;
  }

  zoom(box) {
    if (!box)
      return;
    this.zoomed = box;
    this.layOut();
    this.scrollTo(box);
    this.setCurrent(box);
    this.onZoom(box);
  }

  layOut() {
    const width = this.view.clientWidth, scale = width / this.zoomed.weight;
    this.rows = [];
    this.slivers = [];
    const isWide = box => box.weight * scale >= NARROWEST_BOX_PX;
    const leftOf = box => (box.start - this.zoomed.start) * scale;
    for (let box = this.zoomed; box; box = box.parent)
      this.rows[box.depth] = [{ box, left: 0, width }];
    for (let row = this.rows[this.zoomed.depth]; row.length;) {
      this.slivers[this.rows.length] = row.map(({ box }) => box.children.filter(child => !isWide(child)))
        .filter(boxes => boxes.length).map(boxes => ({
          count: boxes.length, left: leftOf(boxes[0]), width: boxes.reduce((sum, box) => sum + box.weight, 0) * scale,
        }));
      row = row.flatMap(({ box }) => box.children.filter(isWide))
        .map(box => ({ box, left: leftOf(box), width: box.weight * scale }));
      this.rows.push(row);
    }
    byId("flame-extent").style.height = `${Math.max((this.rows.length - 1) * ROW_PX, this.view.clientHeight)}px`;
    this.canvas.style.height = `${this.view.clientHeight}px`;
    byId("reset").disabled = this.zoomed === this.root;
  }

  draw() {
    const context = prepareCanvas(this.canvas), top = this.view.scrollTop;
    context.textBaseline = "middle";
    const first = Math.max(0, Math.floor(top / ROW_PX)), end = Math.ceil((top + this.view.clientHeight) / ROW_PX);
    for (const row of this.rows.slice(first, end))
      for (const { box, left, width } of row)
        this.drawBox(context, box, left, box.depth * ROW_PX - top, width);
    this.slivers.slice(first, end).forEach((row, i) => {
      for (const slivers of row.filter(({ width }) => width >= NARROWEST_LABEL_PX))
        this.drawSlivers(context, slivers, (first + i) * ROW_PX - top);
    });
  }

  drawSlivers(context, { count, left, width }, top) {
    context.fillStyle = this.palette.rule;
    context.fillRect(left, top, width - 1, ROW_PX - 1);
    context.font = "12px system-ui, sans-serif";
    context.fillStyle = this.palette.faint;
    context.fillText(shorten(context, `${count.toLocaleString("en-US")} smaller functions`, width - 8),
      left + 4, top + ROW_PX / 2, width - 8);
  }

  drawBox(context, box, left, top, width) {
    const isMatch = this.highlighted && this.highlighted.has(box.func);
    const isFaded = !isMatch && (this.highlighted || box.depth < this.zoomed.depth);
    context.globalAlpha = isFaded ? 0.45 : 1;
    context.fillStyle = isMatch ? this.palette.match : this.palette.frame(box.func, box.isInlined);
    context.fillRect(left, top, width > 3 ? width - 1 : width * 0.8, ROW_PX - 1);
    context.globalAlpha = 1;
    if (box === this.current) {
      context.strokeStyle = this.palette.text;
      context.lineWidth = 1.5;
      context.strokeRect(left + 0.75, top + 0.75, Math.max(width - 2.5, 0.5), ROW_PX - 2.5);
    }
    if (width < NARROWEST_LABEL_PX)
      return;
    const label = box.parent ? box.func.name : `all: ${describeAmount(box.weight, box.tree.selection.unit)}`;
    context.font = `${box.isInlined ? "italic " : ""}12px system-ui, sans-serif`;
    context.fillStyle = this.palette.frameText;
    context.fillText(shorten(context, label, width - 8), left + 4, top + ROW_PX / 2, width - 8);
  }

  boxAt({ clientX, clientY }) {
    const bounds = this.canvas.getBoundingClientRect(), x = clientX - bounds.left;
    const row = this.rows[Math.floor((clientY - bounds.top + this.view.scrollTop) / ROW_PX)] || [];
    const hit = row.find(({ left, width }) => x >= left && x < left + width);
    return hit ? hit.box : null;
  }

  setCurrent(box) {
    this.current = box;
    this.tooltip.hidden = true;
    this.canvas.style.cursor = box ? "pointer" : "";
    let text = "Click a box to zoom. Width is share of the profile; callees are below their callers.";
    if (box) {
      const [line] = box.lines[0];
      const place = formatLine(baseName(line.file), line.number);
      text = [describeWeight(box), box.func.name, place, describeOrigin(box)].filter(Boolean).join(" \u00b7 ");
    } else if (!this.root.weight) {
      text = "No samples here.";
    } else if (this.root.tree.isInverted) {
      text = "The top row is where the time is spent; callers are below.";
    }
    byId("current").textContent = text;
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
    const lines = box.lines.filter(([line]) => line.file).slice(0, LINES_IN_TOOLTIP)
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

  neighbour(box, key) {
    const boxesAt = depth => (this.rows[depth] || []).map(entry => entry.box);
    const row = boxesAt(box.depth);
    return {
      ArrowUp: box.parent,
      ArrowDown: boxesAt(box.depth + 1).find(child => child.parent === box),
      ArrowLeft: row[row.indexOf(box) - 1],
      ArrowRight: row[row.indexOf(box) + 1],
    }[key];
  }

  handleKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey)
      return;
    const from = this.current || this.zoomed;
    if (event.key.startsWith("Arrow")) {
      const to = this.neighbour(from, event.key) || from;
      this.scrollTo(to);
      this.setCurrent(to);
    } else if (event.key === "Enter" || event.key === " ") {
      this.zoom(from);
    } else if (event.key === "Backspace") {
      this.zoom(this.zoomed.parent);
    } else {
      return;
    }
    event.preventDefault();
  }
}
