// The strip that shows weight over time, on which a range of slices is selected.
/* global byId, formatDuration, hasModifier, prepareCanvas */
/* exported Timeline */
"use strict";

const KEY_STEPS = 20; // Arrow presses from one end to the other.
const NS_PER_MS = 1e6;

class Timeline {
  // onSelect(time) gets the range as text for rangeOf, which is empty for all. It must call `draw`.
  constructor(profile, onSelect) {
    this.profile = profile;
    this.onSelect = onSelect;
    this.canvas = byId("strip");
    this.weights = [];
    this.range = null;
    this.drag = null; // { x, slice } where it began.
    this.palette = null;

    byId("duration").textContent = formatDuration(profile.durationNs);
    byId("all-time").addEventListener("click", () => this.select(null));
    this.canvas.addEventListener("keydown", event => this.handleKey(event));
    this.canvas.addEventListener("pointerdown", event => {
      this.drag = event.button ? null : { x: event.clientX, slice: this.sliceAt(event) };
    });
    addEventListener("pointermove", event => this.drag && this.preview(this.draggedRange(event)));
    addEventListener("pointerup", event => this.endDrag(this.drag && this.draggedRange(event)));
    addEventListener("pointercancel", () => this.endDrag(null));
  }

  // Returns the first slice and the one past the last of "FROM-TO" in milliseconds, or null for all.
  rangeOf(time) {
    const { sliceCount, sliceNs } = this.profile, [from, to] = time.split("-").map(ms => ms * NS_PER_MS / sliceNs);
    const range = [Math.floor(from), Math.min(Math.ceil(to), sliceCount)];
    return range[0] < range[1] ? range : null;
  }

  sliceAt({ clientX }) {
    const { left, width } = this.canvas.getBoundingClientRect(), count = this.profile.sliceCount;
    return Math.max(0, Math.min(count - 1, Math.floor((clientX - left) / width * count)));
  }

  // A plain click selects everything again.
  draggedRange(event) {
    const ends = [this.drag.slice, this.sliceAt(event)];
    return Math.abs(event.clientX - this.drag.x) < 3 ? null : [Math.min(...ends), Math.max(...ends) + 1];
  }

  endDrag(range) {
    if (this.drag)
      this.select(range);
    this.drag = null;
  }

  preview(range) {
    this.range = range;
    this.draw();
  }

  select(range) {
    this.range = range;
    this.onSelect(range ? range.map(slice => slice * this.profile.sliceNs / NS_PER_MS).join("-") : "");
  }

  handleKey(event) {
    const count = this.profile.sliceCount, step = Math.ceil(count / KEY_STEPS);
    const move = { ArrowLeft: -step, ArrowRight: step }[event.key];
    if (!move || hasModifier(event))
      return;
    event.preventDefault();
    if (!this.range) {
      this.select(move > 0 ? [0, step] : [count - step, count]);
      return;
    }
    const [first, end] = this.range;
    const shift = Math.max(-first, Math.min(count - end, move));
    this.select(event.shiftKey ? [first, Math.max(first + 1, Math.min(count, end + move))]
      : [first + shift, end + shift]);
  }

  draw() {
    const context = prepareCanvas(this.canvas), { clientWidth, clientHeight } = this.canvas;
    const { sliceCount, sliceNs, durationNs } = this.profile;
    const [first, end] = this.range || [0, sliceCount];
    const width = clientWidth / sliceCount, scale = (clientHeight - 3) / Math.max(1, ...this.weights);
    if (this.range) {
      context.fillStyle = this.palette.bar;
      context.fillRect(first * width, 0, (end - first) * width, clientHeight);
    }
    context.globalAlpha = 0.7;
    this.weights.forEach((weight, slice) => {
      const height = weight && Math.max(1, weight * scale);
      const left = Math.round(slice * width), right = Math.round((slice + 1) * width);
      context.fillStyle = slice >= first && slice < end ? this.palette.accent : this.palette.rule;
      context.fillRect(left, clientHeight - height, Math.max(1, right - left - 1), height);
    });
    const time = slice => slice ? formatDuration(Math.min(slice * sliceNs, durationNs)) : "0";
    byId("range").textContent = this.range ? `${time(first)} to ${time(end)}` : "Drag to select a range of time";
    byId("all-time").hidden = !this.range;
  }
}
