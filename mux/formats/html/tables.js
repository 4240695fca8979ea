// The tables under the graph: functions, the callers and callees of the chosen one, lines, and wakers.
/* global SortableTable, byId, element, baseName, formatAmount, formatLine, splitName */
/* exported Tables */
"use strict";

// Returns text that, where there is no room for it, loses its start before its end.
function textKeepingEnd(start, end) {
  const parts = new DocumentFragment();
  parts.append(element("span", { className: "start" }, element("bdi", { dir: "ltr" }, start)),
    element("span", { className: "end" }, end));
  return parts;
}

function nameColumn(title, nameOf) {
  const content = row => textKeepingEnd(...splitName(nameOf(row)));
  return { title, className: "name", value: nameOf, hint: nameOf, content };
}

function lineColumn(title, className) {
  const text = ({ file, number }) => textKeepingEnd(baseName(file) || "no line information", formatLine("", number));
  return {
    title,
    className,
    value: ({ item }) => `${baseName(item.file)}:${String(item.number).padStart(10)}`,
    content: ({ item }) => className === "name" ? text(item) : element("span", {}, text(item)),
    hint: ({ item }) => formatLine(item.file, item.number),
  };
}

const COLUMNS = {
  self: { title: "Self", className: "share", value: row => row.self },
  total: { title: "Total", className: "share", value: row => row.total },
  func: nameColumn("Function", row => row.item.name),
  module: {
    title: "Module", className: "module", value: row => baseName(row.item.module), hint: row => row.item.module,
  },
  caller: nameColumn("Callers", row => row.item.name),
  callee: nameColumn("Callees", row => row.item.name),
  line: lineColumn("Line", "line"),
  lineFunction: nameColumn("Function", row => row.item.func.name),
  ownLine: lineColumn("Lines of this function", "name"),
  waker: { title: "Woken by", className: "thread", value: row => row.item.thread, hint: row => row.item.thread },
  wakerFunction: nameColumn("In", row => row.item.name),
};

// These two show the "self" or the "total" of a row, as `key` says.
function amountColumn(unit, key) {
  const title = { samples: "Samples", events: "Events", ns: "Time" }[unit];
  return { title, className: "amount", value: row => row[key], content: row => formatAmount(row[key], unit) };
}

function comparisonColumn({ title, value, text, describe }, key) {
  const ofRow = method => row => method(row[key], row.reference[key]);
  return { title, className: "comparison", value: ofRow(value), content: ofRow(text), hint: ofRow(describe) };
}

// Returns the columns of each table that has some which depend on the metric.
function columnsFor({ unit, comparison }) {
  const { self, total, func, module, caller, callee, waker, wakerFunction } = COLUMNS;
  const compared = (key, ...numbers) => !comparison ? numbers
    : comparison.isLeading ? [comparisonColumn(comparison, key), ...numbers]
      : [...numbers, comparisonColumn(comparison, key)];
  return {
    functions: [...compared("self", self, amountColumn(unit, "self")), total, func, module],
    callers: [...compared("total", total), caller],
    callees: [...compared("total", total), callee],
    wakers: [total, amountColumn(unit, "total"), waker, wakerFunction],
  };
}

class Tables {
  // onChoose(func) is called when a function is clicked.
  constructor(onChoose) {
    const chooseItem = ({ item }) => onChoose(item);
    this.functions = new SortableTable(byId("functions"), chooseItem);
    this.callers = new SortableTable(byId("callers"), chooseItem);
    this.callees = new SortableTable(byId("callees"), chooseItem);
    this.lines = new SortableTable(byId("lines"), ({ item }) => onChoose(item.func));
    this.wakers = new SortableTable(byId("wakers"), () => {});
    this.columns = null;
    this.functionRows = this.lineRows = [];
    this.selection = null;
    this.shown = {}; // The arguments of `show`, to spare the tables that they leave as they are.
  }

  useMetric(metric) {
    this.columns = columnsFor(metric);
  }

  select(selection) {
    this.selection = selection;
    this.functionRows = selection.functionRows();
    this.lineRows = selection.lineRows();
    this.shown = {};
  }

  // `matches` is the Set of functions to list and `chosen` the one to go into. Either may be null.
  show(matches, chosen) {
    const { selection, columns, shown } = this, isMatch = func => !matches || matches.has(func);
    if (matches !== shown.matches)
      this.functions.show(columns.functions, this.functionRows.filter(row => isMatch(row.item)), selection.sum);
    if (matches !== shown.matches || chosen !== shown.chosen)
      this.showLines(chosen, isMatch);
    if (chosen !== shown.chosen) {
      this.functions.markChosen(chosen);
      this.showCalls(chosen);
      byId("wake-ups").hidden = !selection.wokenCells.length;
      this.wakers.show(columns.wakers, selection.wokenCells.length ? selection.wakerRows(chosen) : [], selection.sum);
    }
    this.shown = { matches, chosen };
  }

  showLines(chosen, isMatch) {
    const { self, total, line, lineFunction, ownLine } = COLUMNS;
    this.lines.show([self, total, ...chosen ? [ownLine] : [line, lineFunction]],
      this.lineRows.filter(({ item }) => chosen ? item.func === chosen : isMatch(item.func)), this.selection.sum);
  }

  showCalls(chosen) {
    byId("calls").hidden = !chosen;
    if (!chosen)
      return;
    const { callers, callees } = this.selection.callRows(chosen);
    this.callers.show(this.columns.callers, callers, this.selection.sum);
    this.callees.show(this.columns.callees, callees, this.selection.sum);
  }
}
