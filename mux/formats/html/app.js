// Joins the controls, the time strip, the flame graph and the tables.
/* global readProfile, SampleSelection, Box, FlameGraph, Timeline, SortableTable, Palette, byId, element, baseName,
   formatAmount, describeAmount, formatLine, formatShare */
"use strict";

// Returns the total weight for each value of a column of the cells, among those that pass the test.
function weightsBy(cells, column, passes = () => true) {
  const weights = new Map();
  for (let i = 0; i < cells.length; i++)
    if (passes(i))
      weights.set(cells[column][i], (weights.get(cells[column][i]) || 0) + cells.weight[i]);
  return weights;
}

// Returns { label, key, threads } for everything, then each process and its threads, the heaviest first.
function threadChoices(profile, event) {
  const weights = weightsBy(profile.cells, "thread", i => profile.cells.event[i] === event);
  const weightOf = threads => threads.reduce((sum, thread) => sum + (weights.get(thread.id) || 0), 0);
  const sum = weightOf(profile.threads);
  const choice = (name, id, threads) => ({
    label: `${name}${id < 0 ? "" : ` ${id}`} (${formatShare(weightOf(threads), sum)})`,
    key: `${name} ${id}`,
    threads: new Set(threads.map(thread => thread.id)),
  });
  const processes = new Map();
  for (const thread of [...profile.threads].sort((a, b) => weightOf([b]) - weightOf([a]))) {
    const key = `${thread.pid} ${thread.process}`;
    processes.set(key, processes.get(key) || []).get(key).push(thread);
  }
  const choices = [...processes.values()].sort((a, b) => weightOf(b) - weightOf(a)).flatMap(threads => [
    choice(threads[0].process, threads[0].pid, threads),
    ...threads.length > 1 ? threads.map(one => choice(`\u00a0\u00a0\u00a0${one.name}`, one.tid, [one])) : [],
  ]);
  return [{ label: "All", key: "", threads: null }, ...choices];
}

class App {
  constructor(profile) {
    this.profile = profile;
    this.filter = { event: 0, threads: null, range: null };
    this.threadChoices = [];
    this.isInverted = false;
    this.matches = null; // The Set of functions that the search finds.
    this.chosen = null; // The function whose lines are listed.
    this.flame = new FlameGraph(box => this.choose(box.func, false));
    this.timeline = new Timeline(profile, range => this.narrow({ range }));
    this.showHeader();
    this.makeTables();
    this.listEvents();
    this.listThreads();
    this.listen();
    this.useTheme(matchMedia("(prefers-color-scheme: dark)").matches);
    this.narrow({});
    new ResizeObserver(() => this.redraw()).observe(byId("flame"));
  }

  showHeader() {
    const { command, summary, lost, failure, hasMergedThreads, hasShortenedStacks } = this.profile;
    const program = command.replace(/^.*? -- /, "");
    document.title = program ? `${program} \u2013 unspool` : "unspool";
    byId("title").textContent = program;
    byId("title").title = command;
    byId("summary").textContent = summary;
    byId("summary").classList.toggle("has-losses", lost > 0);
    byId("notice").textContent = [
      failure && `The recording ended early: ${failure}.`,
      hasMergedThreads && "To keep this page small, threads with the same name are shown as one.",
      hasShortenedStacks && "To keep this page small, [rare calls] stands for the middle of the rarest stacks. " +
        "Self is exact, but Total and matched shares may be too low; unspool report has them whole.",
    ].filter(Boolean).join(" ");
    byId("notice").hidden = !byId("notice").textContent;
  }

  makeTables() {
    const self = { title: "Self", className: "share", value: row => row.self };
    const total = { title: "Total", className: "share", value: row => row.total };
    const name = funcOf => ({
      title: "Function", className: "name", value: row => funcOf(row).name, hint: row => funcOf(row).name,
    });
    this.amountColumn = {
      className: "amount", value: row => row.self, text: row => formatAmount(row.self, this.selection.unit),
    };
    this.functionTable = new SortableTable(byId("functions"), [self, this.amountColumn, total, name(row => row.item), {
      title: "Module", className: "module", value: row => baseName(row.item.module), hint: row => row.item.module,
    }], row => this.choose(row.item === this.chosen ? null : row.item, true));
    this.functionTable.isChosen = row => row.item === this.chosen;
    this.lineColumn = {
      className: "line",
      value: ({ item }) => `${baseName(item.file)}:${String(item.number).padStart(10)}`,
      text: ({ item }) => formatLine(baseName(item.file), item.number) || "no line information",
      hint: ({ item }) => formatLine(item.file, item.number),
    };
    this.lineTable = new SortableTable(byId("lines"), [self, total, this.lineColumn, name(row => row.item.func)],
      row => this.choose(row.item.func === this.chosen ? null : row.item.func, true));
  }

  listEvents() {
    const sampled = [...weightsBy(this.profile.cells, "event").keys()].sort((a, b) => a - b);
    byId("event").append(...sampled.map(event => new Option(this.profile.events[event].name, event)));
    this.filter.event = sampled[0] || 0;
  }

  // The order and the shares depend on the event, but what was chosen stays so.
  listThreads() {
    const select = byId("threads"), before = this.threadChoices[select.selectedIndex] || { key: "" };
    this.threadChoices = threadChoices(this.profile, this.filter.event);
    select.replaceChildren(...this.threadChoices.map(choice => element("option", {}, choice.label)));
    select.selectedIndex = this.threadChoices.findIndex(choice => choice.key === before.key);
  }

  listen() {
    byId("event").addEventListener("change", ({ target }) => {
      this.narrow({ event: Number(target.value) });
      this.listThreads();
    });
    byId("threads").addEventListener("change",
      ({ target }) => this.narrow({ threads: this.threadChoices[target.selectedIndex].threads }));
    byId("invert").addEventListener("click", () => this.invert());
    byId("reset").addEventListener("click", () => this.flame.zoom(this.flame.root));
    byId("search").addEventListener("input", () => this.search());
    byId("theme").addEventListener("click", () => {
      this.useTheme(document.documentElement.dataset.theme !== "dark");
      this.redraw();
    });
    addEventListener("keydown", event => this.handleKey(event));
  }

  handleKey(event) {
    const isTyping = event.target.matches && event.target.matches("input, select");
    if (event.altKey || event.ctrlKey || event.metaKey || (isTyping && event.key !== "Escape"))
      return;
    const action = {
      "/": () => byId("search").focus(),
      i: () => this.invert(),
      t: () => byId("theme").click(),
      0: () => byId("reset").click(),
      Escape: () => this.stepBack(event.target),
    }[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }

  // Undoes one thing, beginning with what the focused control did.
  stepBack(focused) {
    if (focused === byId("strip")) {
      this.timeline.select(null);
    } else if (focused !== byId("search") && this.flame.zoomed !== this.flame.root) {
      this.flame.zoom(this.flame.root);
    } else if (focused !== byId("search") && this.chosen) {
      this.choose(null, false);
    } else {
      byId("search").value = "";
      byId("flame").focus();
      this.search();
    }
  }

  useTheme(isDark) {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    const palette = this.flame.palette = this.timeline.palette = new Palette();
    for (const swatch of byId("legend").querySelectorAll("i")) {
      const isInlined = swatch.className === "inlined";
      swatch.style.background = palette.frame({ kind: isInlined ? "user" : swatch.className, name: "" }, isInlined);
    }
  }

  redraw() {
    this.flame.layOut();
    this.flame.draw();
    this.timeline.draw();
  }

  narrow(change) {
    this.selection = new SampleSelection(this.profile, Object.assign(this.filter, change));
    this.functionRows = this.selection.totalsBy("func").filter(row => row.item.isCode);
    this.lineRows = this.selection.totalsBy("line").filter(row => row.item.func.isCode);
    this.amountColumn.title = { samples: "Samples", events: "Events", ns: "Time" }[this.selection.unit];
    this.timeline.weights = this.selection.bySlice;
    this.timeline.draw();
    this.flame.show(Box.root(this.selection, this.isInverted));
    this.showMatches();
  }

  invert() {
    this.isInverted = !this.isInverted;
    byId("invert").setAttribute("aria-pressed", this.isInverted);
    this.flame.show(Box.root(this.selection, this.isInverted));
  }

  // JavaScript lacks the usual (?i) for ignoring case.
  search() {
    const input = byId("search");
    const flags = input.value.startsWith("(?i)") ? "i" : "";
    let pattern = null;
    try {
      pattern = input.value && new RegExp(input.value.replace(/^\(\?i\)/, ""), flags);
    } catch (error) {
      if (!(error instanceof SyntaxError))
        throw error;
    }
    input.setAttribute("aria-invalid", pattern === null);
    this.matches = pattern ? new Set(this.profile.functions.filter(func => func.id && pattern.test(func.name))) : null;
    this.chosen = null;
    this.highlight(this.matches);
    this.showMatches();
  }

  showMatches() {
    const { sum, unit } = this.selection;
    let text = byId("search").value && "Not a regular expression";
    if (this.matches) {
      const weight = this.selection.weightThrough(this.matches);
      text = `${formatShare(weight, sum)} matched (${describeAmount(weight, unit)})`;
    }
    byId("matched").textContent = text;
    this.functionTable.show(this.functionRows.filter(row => !this.matches || this.matches.has(row.item)), sum);
    this.showLines();
  }

  showLines() {
    const isShown = func => this.chosen ? func === this.chosen : !this.matches || this.matches.has(func);
    this.lineColumn.title = this.chosen ? "Lines of this function" : "Line";
    this.lineTable.show(this.lineRows.filter(row => isShown(row.item.func)), this.selection.sum);
  }

  highlight(functions) {
    this.flame.highlighted = functions;
    this.flame.draw();
  }

  choose(func, isHighlighted) {
    this.chosen = func && func.isCode ? func : null;
    this.highlight(this.chosen && isHighlighted ? new Set([func]) : this.matches);
    this.functionTable.markChosen();
    this.showLines();
  }
}

new App(readProfile(byId("profile").textContent));
