// usage: node visits.js chromium|firefox [PART OF A NAME]
// The tests of the flame graph page, on the pages that tests/peers/flame_graph.c has put in the working directory.
// A browser takes long to start, so they share one.
/* eslint-env node */
"use strict";

const { deepStrictEqual: equal, notDeepStrictEqual: differ, ok } = require("assert");
const { Browser } = require("./browser");
const { User } = require("./user");

const MARK = [0xe8, 0x79, 0xf9, 255];
const SHOP_SLICES = 105;

// Says whether a box is red, blue or grey.
async function tint(user, across, row) {
  const [red, , blue] = await user.colour(across, row);
  return red > blue + 20 ? "red" : blue > red + 20 ? "blue" : "grey";
}

const visits = {
  async "the page opens on the losses and the hottest functions and lines"(user) {
    await user.open("shop");
    equal(await user.text("#summary"), "105 samples, none lost, 95.2% of stacks complete");
    equal(await user.rows("#functions", 2),
      ["40.0% | 40 | 40.0% | parse | app", "30.0% | 30 | 30.0% | copy | libdemo.so"]);
    equal(await user.rows("#lines", 1), ["40.0% | 40.0% | app.h:20 | parse"]);
    equal(await user.box(0.5, 5), "20.0% (20 samples), self 20.0% · sys_read · app.c:10 · [kernel.kallsyms] · kernel");
    equal(await user.text("#tooltip > *"),
      "sys_read | 20.0% (20 samples), self 20.0% | [kernel.kallsyms] · kernel | app.c:10 — 20.0%");
  },

  async "each kind of frame has its own colour in both themes"(user) {
    const colours = async (name, places) => {
      await user.open(name);
      const light = await Promise.all(places.map(place => user.colour(...place)));
      await user.press("t");
      return [...light, ...await Promise.all(places.map(place => user.colour(...place)))].map(String);
    };
    const shop = await colours("shop", [[0.2, 3], [0.2, 4], [0.5, 5], [0.95, 3], [0.875, 2]]);
    equal(new Set([...shop, ...await colours("code", [[0.7, 3]])]).size, 12);
    equal(await user.box(0.7, 3), "8.0% (8 samples), self 8.0% · py::Parser.parse · app.c:10 · /bin/app · interpreted");
    const [red, green, blue] = await user.colour(0.7, 3, 4);
    ok(green > red && blue > red, "it is not among the reds of native code");
  },

  async "a click zooms and lists the lines of that function, until the selection changes"(user) {
    await user.open("shop");
    await user.clickBox(0.5, 4);
    equal(await user.box(0.05, 5), "20.0% (20 samples), self 20.0% · sys_read · app.c:10 · [kernel.kallsyms] · kernel");
    equal(await user.rows("#lines"), ["0.0% | 20.0% | app.c:10"]);
    await user.click("#reset");
    equal(await user.box(0.05, 4), "40.0% (40 samples), self 40.0% · parse · app.h:20 · /bin/app · inlined");
    for (const choose of [() => user.clickBox(0.5, 4), () => user.click("#functions td", "read")]) {
      await choose();
      equal(await user.text("#lines th"), "Self | Total | Lines of this function");
      await user.pick("#threads", "node");
      equal(await user.rows("#lines"), ["100.0% | 100.0% | app.c:10 | hot", "0.0% | 100.0% | app.c:10 | run"]);
      await user.pick("#threads", "All");
    }
  },

  async "an event, a thread and a range of time can be chosen"(user) {
    await user.open("shop");
    await user.selectTime(30.5 / SHOP_SLICES, 49.5 / SHOP_SLICES);
    equal(await user.text("#range"), "30.00 ms to 50.00 ms");
    equal(await user.rows("#functions", 2),
      ["50.0% | 10 | 50.0% | parse | app", "50.0% | 10 | 50.0% | sys_read | [kernel.kallsyms]"]);
    await user.click("#all-time");
    equal(await user.texts("#threads option"),
      ["All", "shop 10 (90.0%)", "shop 10 (60.0%)", "packer 11 (30.0%)", "node 20 (10.0%)"]);
    await user.pick("#threads", "packer");
    equal(await user.box(0.5, 0), "100.0% (30 samples) · all");
    await user.pick("#event", "page-faults");
    equal(await user.box(0.5, 0), "100.0% (200 events) · all");
  },

  async "the table sorts by any column"(user) {
    await user.open("shop");
    for (const [title, first] of [["Total", "0.0% | 0 | 60.0% | main | app"],
      ["Function", "30.0% | 30 | 30.0% | copy | libdemo.so"], ["Function", "0.0% | 0 | 25.0% | work | app"]]) {
      await user.click("#functions th", title);
      equal(await user.rows("#functions", 1), [first]);
    }
  },

  async "a reload and a new tab show the same view"(user) {
    await user.open("shop");
    await user.pick("#threads", "shop");
    await user.selectTime(30.5 / SHOP_SLICES, 69.5 / SHOP_SLICES);
    await user.clickBox(0.1, 3);
    await user.click("#theme");
    await user.search("^se");
    await user.sees(() => user.text("#matched"), "75.0% matched (30 samples)");
    const view = await user.view(), zoomed = await user.box(0.95, 3);
    equal([view.threads, view.range, view.isZoomed, view.theme],
      ["shop 10 (90.0%)", "30.00 ms to 70.00 ms", true, "dark"]);
    equal(zoomed, "75.0% (30 samples) · serve · app.c:10 · /bin/app");
    await user.reload();
    const other = await User.inNewTab(user.browser);
    await other.goTo(await user.run(() => location.href));
    await other.sees(() => other.view(), view);
    equal(await other.box(0.95, 3), zoomed);
    await other.send("browsingContext.close");
    await user.send("browsingContext.activate");
    await user.sees(() => user.view(), view);
    equal(await user.box(0.95, 3), zoomed);
  },

  async "Back undoes one step at a time, and Forward brings back graph and controls alike"(user) {
    await user.open("shop");
    const views = [await user.view()];
    for (const step of [() => user.clickBox(0.7, 2), () => user.press(..."/pack"),
      () => user.pick("#event", "page-faults"), () => user.click("#invert")]) {
      await step();
      views.push(await user.view());
    }
    for (const view of views.slice(0, -1).reverse()) {
      await user.travel(-1);
      await user.sees(() => user.view(), view);
    }
    equal(await user.box(0.05, 2), "60.0% (60 samples) · main · app.c:10 · /bin/app");
    await user.travel(4);
    await user.sees(() => user.view(), views[4]);
    await user.open("empty");
    await user.travel(-1);
    await user.sees(() => user.view().catch(String), views[4]);
    equal(await user.box(0.5, 1), "75.0% (600 events), self 75.0% · parse · app.h:20 · /bin/app · inlined");
  },

  async "an address that makes no sense gives the opening view"(user) {
    await user.open("shop");
    const view = await user.view();
    await user.run(() => location.hash = "event=x&threads=%&time=9-a&focus=y&zoom=5-9.7-2.z&chosen=0");
    await user.reload();
    equal(await user.view(), view);
  },

  async "a function that is spread over narrow boxes is marked, and leaves a trail from the root"(user) {
    await user.open("spread");
    for (const choose of [() => user.search("hot"), () => user.click("#functions td", "hot")]) {
      await choose();
      equal([await user.colour(0.6, 3), await user.colour(0.36, 0, 16)], [MARK, MARK]);
      for (const unmarked of [[0.65, 3], [0.2, 3], [0.39, 0, 16]])
        differ(await user.colour(...unmarked), MARK);
      await user.press("Escape");
    }
  },

  async "a click on smaller functions leads to them"(user) {
    await user.open("spread");
    await user.clickBox(0.5, 3);
    equal(await user.box(0.05, 4), "9.4% (375 samples) · 375 smaller functions");
    await user.clickBox(0.05, 4);
    await user.reload();
    ok(/^0.0% \(1 sample\).* · f\d+ · /.test(await user.box(0.5, 5)));
    await user.click("#invert");
    await user.clickBox(0.9, 1);
    equal(await user.box(0.05, 1), "37.5% (1,500 samples) · 1,500 smaller functions");
    ok(/^0.0% \(1 sample\), self 0.0% · f\d+ · /.test(await user.box(0.5, 2)));
  },

  async "a function's callers and callees are listed and drawn by total weight"(user) {
    await user.open("code");
    await user.click("#functions td", "step");
    equal(await user.rows("#callers"), ["30.0% | b", "20.0% | step", "15.0% | a"]);
    equal((await user.rows("#callees")).sort(), ["20.0% | leaf", "20.0% | step"]);
    await user.press("f", "i");
    equal(await user.box(0.5, 0), "45.0% (45 samples), self 25.0% · step · app.c:10 · /bin/app");
    equal(await user.box(0.5, 1), "30.0% (30 samples) · b · app.c:10 · /bin/app");
    await user.click("#callers td", "b");
    equal(await user.rows("#callers"), ["30.0% | main"]);
  },

  async "the inverted graph starts from self, with one box for a function that is also inlined"(user) {
    await user.open("code");
    await user.click("#invert");
    equal(await user.box(0.1, 1), "25.0% (25 samples), self 25.0% · step · app.h:20 · /bin/app");
    equal(await user.box(0.1, 2), "15.0% (15 samples) · a · app.c:10 · /bin/app");
    equal(await user.box(0.2, 2), "10.0% (10 samples) · b · app.c:10 · /bin/app");
  },

  async "a search takes a name as it is shown, or a pattern, and counts each stack once"(user) {
    await user.open("code");
    for (const [text, matched] of [["plus+0x1234", "9.0% matched (9 samples)"], ["or[]", "8.0% matched (8 samples)"],
      ["<…>::find", "12.0% matched (12 samples)"], ["^b|step", "45.0% matched (45 samples)"],
      ["LEAF", "0.0% matched (0 samples)"], ["(?i)LEAF", "20.0% matched (20 samples)"],
      ["z(", "No such name, and not a regular expression"]]) {
      await user.search(text);
      await user.sees(() => user.text("#matched"), matched);
    }
  },

  async "a pattern that backtracks leaves the page working"(user) {
    await user.open("code");
    await user.search("^(a+)+\\1$");
    equal(await user.box(0.5, 0), "100.0% (100 samples) · all");
    ok(["Searching…", "This pattern takes too long"].includes(await user.text("#matched")));
    await user.search("^leaf");
    await user.sees(() => user.rows("#functions"), ["20.0% | 20 | 20.0% | leaf | app"]);
  },

  async "long names lose their arguments first"(user) {
    await user.open("code");
    equal((await user.texts("#functions .name button")).filter(name => name.includes("…")), [
      "std::_Hashtable<…>::find(…) const",
      "std::vector<int>::operator[](…)",
      "(anonymous namespace)::Log& operator<< <…>(…)",
      "<alloc::vec::Vec<…> as core::ops::drop::Drop>::drop",
    ]);
    await user.run(() => {
      const { fillText } = CanvasRenderingContext2D.prototype;
      window.labels = [];
      CanvasRenderingContext2D.prototype.fillText = function (...args) {
        window.labels.push(args[0]);
        fillText.apply(this, args);
      };
    });
    await user.press("t");
    const labels = await user.run(() => window.labels);
    ok([/find\(…\)/, /operator\[\]/, /drop$/].every(own => labels.some(label => own.test(label))), String(labels));
  },

  async "a window of 400 px shows the names and line numbers"(user) {
    await user.open("code");
    await user.resize(400);
    const ends = await user.run(() => [...document.querySelectorAll("#functions .end, #lines .end")].map(end => ({
      text: end.textContent,
      isWhole: end.scrollWidth <= end.clientWidth + 1 && end.getBoundingClientRect().right <= 400,
    })));
    await user.resize(1200);
    ok([":10", "drop", "find(…) const"].every(text => ends.some(end => end.text === text)));
    equal(ends.filter(({ text, isWhole }) => text.length < 14 && !isWhole), []);
  },

  async "the keyboard moves, zooms, inverts and selects time"(user) {
    await user.open("shop");
    await user.focus("#flame");
    await user.press("Down", "Down", "Down", "Right", "Down", "Up", "Enter");
    equal(await user.text("#current"), "25.0% (25 samples) · work · app.c:10 · /bin/app");
    equal(await user.rows("#callees"), ["25.0% | pack"]);
    await user.press("Escape", "i", "Down", "Down");
    equal(await user.text("#current"), "40.0% (40 samples), self 40.0% · parse · app.h:20 · /bin/app · inlined");
    await user.press("/");
    equal(await user.focused(), "search");
    await user.press("Tab", "Right", "Right", ["Shift", "Right"]);
    equal(await user.text("#range"), "6.00 ms to 18.00 ms");
  },

  async "each table is one Tab, and the focus outlasts what held it"(user) {
    const after = async (keys, focused) => {
      await user.press(...keys);
      equal(await user.focused(), focused);
    };
    await user.open("spread");
    await user.focus("#flame");
    await after(["Tab"], "functions: hot");
    await after(["Tab"], "lines: hot");
    await after(["Down", "Enter"], "lines: app.c:10");
    await after([["Shift", "Tab"], ["Shift", "Tab"]], "callers: main");
    await after(["Enter"], "callers: app");
    await after(["Escape"], "flame");
    await after(["Tab", "Up", "Right", "Right", "Enter"], "functions: Total");
    await user.press("End", "Enter");
    equal(await user.focused(), `functions: ${(await user.texts("#functions td.name"))[40]}`);
    await user.focus("#strip");
    await after(["Right", "Tab"], "all-time");
    await after(["Enter"], "strip");
    await user.clickBox(0.1, 3);
    await user.focus("#reset");
    await after(["Enter"], "flame");
  },

  async "the page opens where deep stacks first part, and the first Down stays there"(user) {
    await user.open("deep");
    const scrollTop = () => user.run(() => document.querySelector("#flame").scrollTop), opening = await scrollTop();
    await user.focus("#flame");
    await user.press("Down");
    equal([await scrollTop(), await user.text("#current")],
      [opening, "100.0% (4 samples) · shared · app.c:10 · /bin/app"]);
    equal(await user.box(0.2, 3), "75.0% (3 samples) · left · app.c:10 · /bin/app");
  },

  async "off-CPU time is the innermost user function's own, in the graph as in the table"(user) {
    await user.open("waits");
    equal(await user.rows("#functions", 1), ["75.0% | 30.00 ms | 10.00 ms | 75.0% | read | libdemo.so"]);
    const read =
      "75.0% (30.00 ms), self 75.0% · 20.00 ms blocked, 10.00 ms runnable · read · app.c:10 · /lib/libdemo.so";
    equal(await user.box(0.5, 3), read);
    ok((await user.box(0.5, 4)).startsWith("75.0% (30.00 ms) · "));
    await user.click("#invert");
    equal(await user.box(0.5, 1), read);
  },

  async "off-CPU time is split into blocked and runnable, and its wakers are listed"(user) {
    await user.open("waits");
    await user.view();
    equal(await user.text("#current"), "In all: 24.00 ms blocked, 16.00 ms runnable.");
    equal(await user.rows("#wakers"), ["50.0% | 20.00 ms | packer | pack", "10.0% | 4.00 ms | [interrupt] | tick"]);
    await user.click("#functions td", "nap");
    equal(await user.rows("#wakers"), ["10.0% | 4.00 ms | [interrupt] | tick"]);
    equal(await user.texts("#event option"), ["off-cpu", "off-cpu: blocked", "off-cpu: runnable"]);
    await user.pick("#event", "off-cpu: runnable");
    equal([await user.box(0.5, 0), await user.rows("#wakers")], ["100.0% (16.00 ms) · all", []]);
  },

  async "a member of a group can be the weight, and IPC the colour"(user) {
    await user.open("group");
    equal(await user.texts("#event option"),
      ["cycles", "instructions", "instructions#2", "IPC: instructions / cycles"]);
    await user.pick("#event", "instructions");
    equal(await user.box(0.5, 3), "66.7% (3,000 events), self 66.7% · fast · app.c:10 · /bin/app");
    await user.pick("#event", "IPC");
    equal(await user.rows("#functions", 2),
      ["75.0% | 3,000 | 0.50 | 75.0% | slow | app", "25.0% | 1,000 | 3.00 | 25.0% | fast | app"]);
    equal([await tint(user, 0.5, 2), await tint(user, 0.5, 3), await tint(user, 0.9, 3)], ["grey", "red", "blue"]);
  },

  async "a comparison shows what changed in time, whatever the rates and the names of the programs"(user) {
    await user.open("diff");
    equal(await user.rows("#functions", 3), ["+400.0 ms | 54.9% | 500.0 ms | 54.9% | grew | app",
      "−200.0 ms | 0.0% | 0 ns | 0.0% | gone | app", "within noise | 0.0% | 0 ns | 100.0% | main | app"]);
    equal([await tint(user, 0.3, 2), await tint(user, 0.8, 2)], ["red", "grey"]);
    equal(await user.box(0.8, 2),
      "45.1% (410.0 ms), self 45.1% · within noise, from 400.0 ms to 410.0 ms · same · app.c:10 · /bin/app");
    await user.pick("#event", "cpu-clock:u (before)");
    equal([await tint(user, 0.3, 2), await tint(user, 0.7, 2), await tint(user, 0.95, 2)], ["grey", "blue", "red"]);
    await user.click("#invert");
    equal(await user.box(0.95, 2),
      "14.3% (100.0 ms) · +400.0 ms, from 100.0 ms to 500.0 ms · main · app.c:10 · /bin/app");
  },

  async "a comparison keeps namesakes apart, and allows for what a low rate misses"(user) {
    await user.open("namesakes");
    equal(await user.rows("#functions"), ["+1.60 s | 79.1% | 2.00 s | 79.1% | work | libdemo.so",
      "−1.50 s | 19.8% | 500.0 ms | 19.8% | work | app", "within noise | 1.2% | 30.00 ms | 1.2% | rare | app"]);
  },

  async "names, reasons and warnings stay text"(user) {
    const name = "</script><img src=x onerror=alert(1)>";
    await user.open("markup");
    equal(await user.text("#notice"), "The recording ended early: <b>cut short.");
    equal(await user.text("#warnings"), "Warning: <b>beware");
    equal(await user.text("#threads option:last-child"), "<b>&amp; 1 (100.0%)");
    equal(await user.rows("#functions"),
      ["100.0% | 1 | 100.0% | __proto__ | app", `0.0% | 0 | 100.0% | ${name} | app`]);
    await user.box(0.5, 2);
    equal([await user.text("#tooltip strong"), await user.texts("img, b")], [name, []]);
  },

  async "a profile without samples explains itself, and offers no controls"(user) {
    await user.open("empty");
    await user.press("Down", "Enter", "i", "t");
    equal([await user.text("#empty strong"), await user.texts("select, button")], ["This profile has no samples.", []]);
  },
};

async function main(browserName, wanted = "") {
  const browser = await Browser.start(browserName), user = await User.inNewTab(browser);
  for (const [name, visit] of Object.entries(visits).filter(([title]) => title.includes(wanted))) {
    try {
      await visit(user);
      equal(browser.errors.splice(0), []);
      console.log(`ok: ${name}`);
    } catch (error) {
      console.error(`FAILED: ${name}\n${error.stack}\n${browser.errors.splice(0).join("\n")}`);
      process.exitCode = 1;
    }
  }
  process.exit();
}

main(...process.argv.slice(2));
