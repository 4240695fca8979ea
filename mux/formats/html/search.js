// Finds functions by name. Text that some name contains means itself, so that operator[] and app+0x12 can be typed as
// they are shown. Other text is a regular expression. That may run for ever, so it runs in a worker.
/* global splitName */
/* exported FunctionSearch */
"use strict";

const SEARCH_PATIENCE_MS = 5000;

// The whole of the worker's program. It gets the names once, and answers each pattern with those that match.
function servePatterns() {
  let names = null;
  onmessage = ({ data }) => names ? postMessage(names.map(name => data.test(name))) : names = data;
}

// Returns null for text that is no regular expression. JavaScript lacks the usual (?i) for ignoring case.
function patternOf(text) {
  try {
    return new RegExp(text.replace(/^\(\?i\)/, ""), text.startsWith("(?i)") ? "i" : "");
  } catch (error) {
    if (error instanceof SyntaxError)
      return null;
    throw error;
  }
}

class FunctionSearch {
  // onEnd() is called when a search that `start` left running has its outcome.
  constructor(functions, onEnd) {
    this.functions = functions.filter(func => func.id);
    this.onEnd = onEnd;
    this.matches = null; // A Set of functions. While a search runs it is that of the one before.
    this.problem = "";
    this.worker = null;
    this.deadline = 0; // The timer of the search that is running.
  }

  get isRunning() {
    return this.deadline !== 0;
  }

  start(text) {
    if (this.isRunning)
      this.stopWorker();
    const shown = text.includes("\u2026") ? name => splitName(name).join("") : name => name;
    const literal = text ? this.functions.filter(func => shown(func.name).includes(text)) : null;
    if (!text || literal.length) {
      this.settle(literal, "");
    } else if (patternOf(text)) {
      this.run(patternOf(text));
    } else {
      this.settle(null, "No such name, and not a regular expression");
    }
  }

  run(pattern) {
    this.worker = this.worker || this.startWorker();
    this.worker.postMessage(pattern);
    this.deadline = setTimeout(() => this.giveUp("This pattern takes too long"), SEARCH_PATIENCE_MS);
  }

  startWorker() {
    const program = URL.createObjectURL(new Blob([`(${servePatterns})()`], { type: "text/javascript" }));
    const worker = new Worker(program);
    worker.postMessage(this.functions.map(func => func.name));
    worker.onerror = () => this.giveUp("This pattern could not be run");
    worker.onmessage = ({ data: isMatch }) => {
      this.settle(this.functions.filter((func, i) => isMatch[i]), "");
      this.onEnd();
    };
    return worker;
  }

  stopWorker() {
    this.worker.onmessage = this.worker.onerror = null;
    this.worker.terminate();
    this.worker = null;
    this.settle(this.matches, "");
  }

  giveUp(problem) {
    this.stopWorker();
    this.settle(null, problem);
    this.onEnd();
  }

  settle(matches, problem) {
    clearTimeout(this.deadline);
    this.deadline = 0;
    this.matches = matches && new Set(matches);
    this.problem = problem;
  }
}
