// Paints the boxes of the flame graph, and the legend of their colours.
/* global element, describeAmount, fitName, prepareCanvas */
/* exported ROW_PX, BoxPainter, legendOf */
"use strict";

const ROW_PX = 19;
const NARROWEST_LABEL_PX = 28;
const NARROWEST_MARK_PX = 2;
const TRAIL_PX = 4;

function colourOf(box, palette) {
  const { selection } = box.tree, { comparison } = selection;
  if (comparison && comparison.verdict)
    return palette.shade(comparison.verdict(box.weight, box.reference, selection));
  return palette.frame(box.func, box.isInlined);
}

// Returns the items of the legend.
function legendOf({ comparison }, palette) {
  const kind = name => palette.frame({ kind: name, name: "" }, false);
  const colours = comparison && comparison.legend ? comparison.legend.map((word, i) => [word, palette.shade(i - 1)]) : [
    ["user", kind("user")],
    [element("em", {}, "inlined"), palette.frame({ kind: "user", name: "" }, true)],
    ["kernel", kind("kernel")],
    ["JIT", kind("jit")],
    ["interpreted", kind("interpreted")],
    ["incomplete", kind("incomplete")],
  ];
  return colours.map(([word, colour]) => element("li", {}, element("i", { style: `background: ${colour}` }), word));
}

// Lasts for one picture. A place is { box, left, width }, and `top` is in pixels from the canvas's edge.
class BoxPainter {
  constructor(canvas, palette) {
    this.context = prepareCanvas(canvas);
    this.context.textBaseline = "middle";
    this.palette = palette;
  }

  fill({ box, left, width }, top, isFaded) {
    this.context.globalAlpha = isFaded ? 0.45 : 1;
    this.context.fillStyle = colourOf(box, this.palette);
    this.context.fillRect(left, top, width > 3 ? width - 1 : width * 0.8, ROW_PX - 1);
    this.context.globalAlpha = 1;
  }

  // A mark is never too narrow to see. A trail is its lower edge alone, and leads to marks further down.
  mark(left, width, top, isTrail) {
    const height = isTrail ? TRAIL_PX : ROW_PX - 1;
    this.context.fillStyle = this.palette.match;
    this.context.fillRect(left, top + ROW_PX - 1 - height, Math.max(width - 1, NARROWEST_MARK_PX), height);
  }

  outline({ left, width }, top) {
    this.context.strokeStyle = this.palette.text;
    this.context.lineWidth = 1.5;
    this.context.strokeRect(left + 0.75, top + 0.75, Math.max(width - 2.5, 0.5), ROW_PX - 2.5);
  }

  label({ box, left, width }, top) {
    if (width < NARROWEST_LABEL_PX)
      return;
    const { context } = this, amount = box.parent ? "" : `: ${describeAmount(box.weight, box.tree.selection.unit)}`;
    context.font = `${box.isInlined ? "italic " : ""}12px system-ui, sans-serif`;
    context.fillStyle = box.members ? this.palette.faint : this.palette.frameText;
    context.fillText(fitName(context, box.func.name + amount, width - 8), left + 4, top + ROW_PX / 2, width - 8);
  }
}
