// What the parts of the page share in showing things: wording, colours, elements and canvases.
// Names only ever reach the page as text nodes or canvas text.
/* exported byId, element, baseName, formatDuration, formatShare, formatCount, formatAmount, describeAmount,
   formatLine, joinFacts, hasModifier, Palette, prepareCanvas */
"use strict";

function byId(id) {
  return document.getElementById(id);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

function formatDuration(ns) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["\u00b5s", 1e3]].find(entry => ns >= entry[1]) || ["ns", 1];
  const amount = ns / size;
  return `${amount.toFixed(size === 1 || amount >= 1000 ? 0 : amount >= 100 ? 1 : 2)} ${unit}`;
}

function formatShare(weight, sum) {
  return `${(sum ? 100 * weight / sum : 0).toFixed(1)}%`;
}

// toLocaleString would first load the browser's locale data, which holds up the opening of the page.
function formatCount(count) {
  return count.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ",");
}

// The unit is "samples", "events" or "ns".
function formatAmount(weight, unit) {
  return unit === "ns" ? formatDuration(weight) : formatCount(weight);
}

function describeAmount(weight, unit) {
  const noun = unit === "ns" ? "" : ` ${weight === 1 ? unit.slice(0, -1) : unit}`;
  return formatAmount(weight, unit) + noun;
}

function formatLine(file, number) {
  return number ? `${file}:${number}` : file;
}

function joinFacts(...facts) {
  return facts.filter(Boolean).join(" \u00b7 ");
}

// Keys that are pressed with these belong to the browser.
function hasModifier(event) {
  return event.altKey || event.ctrlKey || event.metaKey;
}

const HUE_SPREAD = 22;
const WORSE_HUE = 4, BETTER_HUE = 212;

// The colours of the current theme.
class Palette {
  constructor() {
    const style = getComputedStyle(document.documentElement);
    const variable = name => style.getPropertyValue(`--${name}`).trim();
    this.text = variable("text");
    this.faint = variable("faint");
    this.accent = variable("accent");
    this.rule = variable("rule");
    this.bar = variable("bar");
    this.frameText = variable("frame-text");
    this.plain = variable("frame-plain");
    this.match = variable("frame-match");
    this.hues = { user: Number(variable("user-hue")), kernel: 208, jit: 125, interpreted: 172, incomplete: 262 };
    this.saturation = Number(variable("frame-saturation"));
    this.lightness = Number(variable("frame-lightness"));
    this.inlinedLightness = Number(variable("inlined-lightness"));
  }

  // The hue tells the kind, and varies a little with the name so that neighbours differ.
  frame({ kind, name }, isInlined) {
    if (kind === "label")
      return this.plain;
    let hash = 0;
    for (let i = 0; i < Math.min(name.length, 48); i++)
      hash = (hash * 31 + name.charCodeAt(i)) % 1009;
    const shift = name && kind !== "incomplete" ? HUE_SPREAD * (hash / 1009 - 0.5) : 0;
    const saturation = kind === "jit" || kind === "interpreted" ? this.saturation * 0.6 : this.saturation;
    const lightness = isInlined ? this.inlinedLightness : this.lightness;
    return `hsl(${this.hues[kind] + shift}, ${saturation}%, ${lightness}%)`;
  }

  // The colour for a comparison's verdict, from blue at -1 through grey at 0 to red at 1.
  shade(verdict) {
    if (!verdict)
      return this.plain;
    const lightness = this.inlinedLightness + Math.abs(verdict) * (this.lightness - this.inlinedLightness);
    return `hsl(${verdict > 0 ? WORSE_HUE : BETTER_HUE}, ${this.saturation}%, ${lightness}%)`;
  }
}

// Clears the canvas and returns a context that draws in CSS pixels, sharply on any screen.
function prepareCanvas(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
