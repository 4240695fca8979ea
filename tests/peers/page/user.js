// Uses the flame graph page in one tab as a person would, with real keys and clicks, and tells what they would see.
// It knows the page only by its elements. A box is given by its row, and by `across`, from 0 at the left edge to 1.
/* eslint-env node */
"use strict";

const assert = require("assert");
const { isDeepStrictEqual } = require("util");
const { pathToFileURL } = require("url");

const ROW_PX = 19;
const PATIENCE_MS = 15000;
const KEYS = {
  Backspace: "\ue003", Tab: "\ue004", Enter: "\ue006", Shift: "\ue008", Escape: "\ue00c", End: "\ue010",
  Left: "\ue012", Up: "\ue013", Right: "\ue014", Down: "\ue015",
};

class User {
  static async inNewTab(browser) {
    const { context } = await browser.send("browsingContext.create", { type: "tab" });
    const user = new User(browser, context);
    await user.resize(1200);
    return user;
  }

  constructor(browser, context) {
    this.browser = browser;
    this.context = context;
  }

  send(method, params) {
    return this.browser.send(method, { context: this.context, ...params });
  }

  // Runs a function in the page.
  async run(code, ...args) {
    const expression = `JSON.stringify([(${code})(...${JSON.stringify(args)})])`, target = { context: this.context };
    const { result, exceptionDetails } =
      await this.browser.send("script.evaluate", { expression, target, awaitPromise: false });
    assert(!exceptionDetails, exceptionDetails && exceptionDetails.text);
    return JSON.parse(result.value)[0];
  }

  // Waits until look() gives what is expected, since searches and the history take their time.
  async sees(look, expected) {
    const deadline = Date.now() + PATIENCE_MS;
    let seen = await look();
    for (; !isDeepStrictEqual(seen, expected) && Date.now() < deadline; seen = await look())
      await new Promise(resolve => setTimeout(resolve, 50));
    assert.deepStrictEqual(seen, expected);
  }

  goTo(url) {
    return this.send("browsingContext.navigate", { url, wait: "complete" });
  }

  // The query makes it a new document even if the tab shows that file already.
  open(name) {
    return this.goTo(`${pathToFileURL(`${name}.html`)}?${this.browser.waiting.length}`);
  }

  reload() {
    return this.send("browsingContext.reload", { wait: "complete" });
  }

  travel(delta) {
    return this.send("browsingContext.traverseHistory", { delta });
  }

  resize(width) {
    return this.send("browsingContext.setViewport", { viewport: { width, height: 640 } });
  }

  act(type, actions) {
    return this.send("input.performActions", { actions: [{ type, id: type, actions }] });
  }

  // Each is a character, a name in KEYS, or a list of those to hold together.
  press(...strokes) {
    const events = (type, keys) => keys.map(key => ({ type, value: KEYS[key] || key }));
    return this.act("key", strokes.map(stroke => [stroke].flat())
      .flatMap(keys => [...events("keyDown", keys), ...events("keyUp", keys)]));
  }

  // As by pasting, since each key costs the browser a picture.
  search(text) {
    return this.run(pasted => {
      document.querySelector("#search").focus();
      document.querySelector("#search").select();
      document.execCommand("insertText", false, pasted);
    }, text);
  }

  // Headless browsers do not open the list of a selector.
  pick(selector, label) {
    return this.run((which, start) => {
      const select = document.querySelector(which);
      select.selectedIndex = [...select.options].findIndex(option => option.text.trim().startsWith(start));
      select.dispatchEvent(new Event("change"));
    }, selector, label);
  }

  focus(selector) {
    return this.run(which => document.querySelector(which).focus(), selector);
  }

  // Returns the move to a place in the first element of the selector whose text begins so.
  moveTo(selector, { start = "", across = 0.5, down = 8 }) {
    return this.run((which, text, share, y) => {
      const target = [...document.querySelectorAll(which)].find(found => found.textContent.startsWith(text));
      target.scrollIntoView({ block: "nearest" });
      const { left, top, width } = target.getBoundingClientRect();
      return { type: "pointerMove", x: Math.round(left + share * width), y: Math.round(top + y), duration: 0 };
    }, selector, start, across, down);
  }

  moveToBox(across, row) {
    return this.moveTo("#flame", { across: across * 0.985, down: (row + 0.5) * ROW_PX });
  }

  drag(from, to) {
    const button = type => ({ type, button: 0 });
    return this.act("pointer", [from, button("pointerDown"), ...to ? [to] : [], button("pointerUp")]);
  }

  async click(selector, start) {
    await this.drag(await this.moveTo(selector, { start }));
  }

  async clickBox(across, row) {
    await this.drag(await this.moveToBox(across, row));
  }

  async selectTime(from, to) {
    await this.drag(await this.moveTo("#strip", { across: from }), await this.moveTo("#strip", { across: to }));
  }

  // Returns what the status line says of a box under the pointer.
  async box(across, row) {
    const move = await this.moveToBox(across, row);
    await this.act("pointer", [{ ...move, y: move.y + 1 }, move]);
    return this.text("#current");
  }

  // Returns the text of each element of the selector that is shown.
  texts(selector) {
    return this.run(which => [...document.querySelectorAll(which)].filter(found => found.closest("[hidden]") === null)
      .map(found => found.textContent.replace(/\s+/g, " ").trim()), selector);
  }

  async text(selector) {
    return (await this.texts(selector)).join(" | ");
  }

  rows(table, count) {
    return this.run((which, most) => [...document.querySelectorAll(`${which} tbody tr`)].filter(row => row.offsetParent)
      .slice(0, most).map(row => [...row.cells].map(cell => cell.textContent).join(" | ")), table, count || 100);
  }

  // Returns [red, green, blue, alpha] at the top of a box, or `down` pixels below that.
  colour(across, row, down = 1) {
    return this.run((share, y) => {
      const canvas = document.querySelector("#flame-canvas");
      return [...canvas.getContext("2d").getImageData(share * canvas.width, y * devicePixelRatio, 1, 1).data];
    }, across, row * ROW_PX + down);
  }

  // Returns the id of the table or control that has the keyboard's focus, and the text of a table's button.
  focused() {
    return this.run(() => {
      const { activeElement } = document, table = activeElement.closest("table");
      return table ? `${table.id}: ${activeElement.textContent}` : activeElement.id;
    });
  }

  // Returns the state of every control, and what the tables say.
  async view() {
    await this.act("pointer", [{ type: "pointerMove", x: 1, y: 1, duration: 0 }]);
    return this.run(() => {
      const query = selector => document.querySelector(selector);
      return {
        event: query("#event").selectedOptions[0].text,
        threads: query("#threads").selectedOptions[0].text.trim(),
        range: query("#range").textContent,
        pressed: [...document.querySelectorAll("[aria-pressed=true]")].map(button => button.id),
        isZoomed: !query("#reset").disabled,
        search: `${query("#search").value} ${query("#matched").textContent}`.trim(),
        theme: document.documentElement.dataset.theme,
        tables: query("#tables").innerText,
      };
    });
  }
}

module.exports = { User };
