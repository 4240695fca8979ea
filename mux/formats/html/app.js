// Joins the controls, the time strip, the flame graph and the tables. They only ask for changes to the view, which
// address.js describes; `show` then brings all of them into line with it.
/* global readProfile, keyOf, metricChoices, threadChoices, SampleSelection, Box, FunctionSearch, Address, FlameGraph,
   legendOf, Timeline, Tables, Palette, byId, element, describeAmount, formatShare, hasModifier */
"use strict";

function showHeader({ command, summary, lost, failure, warnings, old, hasMergedThreads, hasShortenedStacks }) {
  const program = command.replace(/^.*? -- /, "");
  document.title = program ? `${program} \u2013 unspool` : "unspool";
  byId("title").textContent = program;
  byId("title").title = command;
  byId("summary").textContent = old ? `Before: ${old.summary}. Now: ${summary}.` : summary;
  byId("summary").classList.toggle("has-losses", lost > 0 || Boolean(old && old.lost));
  byId("notice").textContent = [
    failure && `The recording ended early: ${failure}.`,
    hasMergedThreads && "To keep this page small, threads with the same name are shown as one.",
    hasShortenedStacks && "To keep this page small, [rare calls] stands for the middle of the rarest stacks. " +
      "Self is exact, but Total, callers and matched shares may be too low; unspool report has them whole.",
  ].filter(Boolean).join(" ");
  byId("notice").hidden = !byId("notice").textContent;
  byId("warnings").append(...warnings.map(warning => element("li", {}, `Warning: ${warning}`)));
}

// With no theme chosen, the page follows the system.
function useTheme(theme) {
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
}

// Runs a change to the page. If that hides or disables what had the keyboard's focus, a neighbour gets it.
function keepingFocus(change) {
  const area = document.activeElement.closest("[data-fallback]");
  change();
  const focused = document.activeElement;
  if (area && (focused.disabled || !focused.offsetParent))
    byId(area.dataset.fallback).focus();
}

class App {
  constructor(profile, metrics) {
    this.profile = profile;
    this.metrics = metrics;
    this.view = {};
    this.metric = this.selection = this.root = null;
    this.threadChoices = [];
    this.marked = {}; // What the graph's marks were made from.
    this.search = new FunctionSearch(profile.functions, () => keepingFocus(() => this.showResults()));
    this.flame = new FlameGraph(box => this.change({ zoom: box.path, chosen: "" }));
    this.timeline = new Timeline(profile, time => this.change({ time }, "time"));
    this.tables = new Tables(func => this.choose(func));
    // The theme is no step in the history, so it stays as it is on the way back.
    this.address = new Address(view => this.amend({ ...view, theme: this.view.theme || view.theme }));
    byId("event").append(...metrics.map(metric => new Option(metric.name)));
    byId("timeline").hidden = Boolean(profile.old);
    this.listen();
    this.show(this.address.view);
    new ResizeObserver(() => this.resize()).observe(byId("flame"));
  }

  listen() {
    const on = (id, type, listener) => byId(id).addEventListener(type, ({ target }) => listener(target));
    on("event", "change", select => this.change({ event: this.metrics[select.selectedIndex].name }));
    on("threads", "change", select => this.change({ threads: this.threadChoices[select.selectedIndex].key }));
    on("invert", "click", () => this.change({ inverted: this.view.inverted ? "" : "1", zoom: "" }));
    on("focus", "click", () => this.toggleFocus());
    on("reset", "click", () => this.change({ zoom: "" }));
    on("search", "input", input => this.change({ search: input.value, chosen: "" }, "search"));
    on("theme", "click",
      () => this.amend({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }));
    addEventListener("keydown", event => this.handleKey(event));
  }

  handleKey(event) {
    const isTyping = event.target.matches && event.target.matches("input, select");
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const button = { i: "invert", f: "focus", t: "theme", 0: "reset" }[key];
    if (hasModifier(event) || (isTyping && key !== "Escape"))
      return;
    if (button)
      byId(button).click();
    else if (key === "/")
      byId("search").focus();
    else if (key === "Escape")
      this.stepBack(event.target);
    else
      return;
    event.preventDefault();
  }

  // Undoes one thing, beginning with what the focused control did.
  stepBack(focused) {
    const own = { strip: "time", search: "search" }[focused.id];
    const key = own || ["chosen", "zoom", "focus", "search"].find(candidate => this.view[candidate]);
    if (key)
      this.change({ [key]: "" });
    if (own === "search")
      byId("flame").focus();
  }

  choose(func) {
    if (func.isCode)
      this.change({ chosen: keyOf(func) === this.view.chosen ? "" : keyOf(func) });
  }

  // While another function is chosen, the graph moves on to that one.
  toggleFocus() {
    const { chosen } = this;
    this.change({ focus: chosen && keyOf(chosen) !== this.view.focus ? keyOf(chosen) : "", zoom: "", chosen: "" });
  }

  change(changes, gesture) {
    this.show({ ...this.view, ...changes });
    this.address.push(this.view, gesture);
  }

  // As `change`, but Back does not undo it.
  amend(changes) {
    this.show({ ...this.view, ...changes });
    this.address.replace(this.view);
  }

  // Whatever the view names that the selection does not hold is dropped from it.
  show(view) {
    const before = this.view, differs = (...keys) => keys.some(key => view[key] !== before[key]);
    this.view = view;
    keepingFocus(() => {
      if (differs("event"))
        this.showMetric();
      if (differs("event", "theme"))
        this.showColours();
      if (differs("event", "threads", "time"))
        this.showSelection();
      if (differs("event", "threads", "time", "inverted", "focus"))
        this.root = Box.root(this.selection, Boolean(view.inverted), this.functionAt("focus"));
      if (differs("search"))
        this.search.start(view.search);
      this.flame.show(this.root, this.root.find(view.zoom));
      view.zoom = this.flame.zoomed.path;
      this.timeline.draw();
      this.showResults();
    });
  }

  // The order and the shares of the threads depend on the metric.
  showMetric() {
    this.metric = this.metrics.find(metric => metric.name === this.view.event) || this.metrics[0];
    this.threadChoices = threadChoices(this.profile, this.metric);
    this.tables.useMetric(this.metric);
    byId("event").selectedIndex = this.metrics.indexOf(this.metric);
    byId("threads").replaceChildren(...this.threadChoices.map(choice => new Option(choice.label)));
  }

  showColours() {
    useTheme(this.view.theme);
    this.flame.palette = this.timeline.palette = new Palette();
    byId("legend").replaceChildren(...legendOf(this.metric, this.flame.palette));
  }

  showSelection() {
    const index = Math.max(0, this.threadChoices.findIndex(choice => choice.key === this.view.threads));
    const range = this.timeline.range = this.timeline.rangeOf(this.view.time);
    byId("threads").selectedIndex = index;
    this.selection = SampleSelection.of(this.profile, this.metric, this.threadChoices[index].threads, range);
    this.timeline.weights = this.selection.bySlice;
    this.tables.select(this.selection);
  }

  // Returns the function that a key of the view names, or null.
  functionAt(key) {
    const row = this.view[key] && this.tables.functionRows.find(({ item }) => keyOf(item) === this.view[key]);
    if (!row)
      this.view[key] = "";
    return row ? row.item : null;
  }

  // The function that was clicked in a table, or else the one that the graph is zoomed to, if the search lists it.
  get chosen() {
    const { func } = this.flame.zoomed, { matches } = this.search;
    return this.functionAt("chosen") || (func.isCode && (!matches || matches.has(func)) ? func : null);
  }

  showResults() {
    const { selection, marked, chosen, search: { matches } } = this, clicked = this.functionAt("chosen");
    if (marked.selection !== selection || marked.matches !== matches || marked.clicked !== clicked) {
      const found = matches && selection.mark(matches);
      this.marked = { selection, matches, clicked, weight: found && found.weight };
      this.flame.marks = clicked ? selection.mark(new Set([clicked])) : found;
    }
    this.tables.show(matches, chosen);
    this.showControls(chosen);
    this.flame.draw();
  }

  showControls(chosen) {
    const { view, search, selection: { sum, unit }, marked: { weight } } = this;
    byId("invert").setAttribute("aria-pressed", Boolean(view.inverted));
    byId("focus").setAttribute("aria-pressed", Boolean(view.focus));
    byId("focus").disabled = !chosen && !view.focus;
    byId("reset").disabled = !view.zoom;
    if (byId("search").value !== view.search)
      byId("search").value = view.search;
    byId("search").setAttribute("aria-invalid", Boolean(search.problem));
    byId("matched").textContent = search.isRunning ? "Searching\u2026"
      : search.matches ? `${formatShare(weight, sum)} matched (${describeAmount(weight, unit)})` : search.problem;
  }

  resize() {
    this.flame.layOut();
    this.flame.draw();
    this.timeline.draw();
  }
}

function start(profile) {
  const metrics = metricChoices(profile);
  showHeader(profile);
  byId("empty").hidden = metrics.length > 0;
  byId("viewer").hidden = byId("theme").hidden = !metrics.length;
  if (metrics.length)
    new App(profile, metrics);
  else
    useTheme("");
}

start(readProfile(byId("profile").textContent));
