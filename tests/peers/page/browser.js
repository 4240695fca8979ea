// Starts a headless browser and talks WebDriver BiDi with it. Chromium needs chromedriver for that.
/* eslint-env node */
"use strict";

const { spawn, spawnSync } = require("child_process");
const { once } = require("events");
const fs = require("fs");
const path = require("path");
const readline = require("readline");
const WebSocket = require("ws");

const PATIENCE_MS = 40000; // For each step, of which starting is the slowest.

// Neither browser can look up a name, so neither reaches for its maker's servers. The other settings save CPU time.
const BROWSERS = {
  chromium(home) {
    const args = ["--headless", "--disable-gpu", "--disable-quic", "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", `--user-data-dir=${home}`,
      ...process.getuid() ? [] : ["--no-sandbox"]];
    return {
      command: ["chromedriver", "--port=0"],
      announcement: /started successfully on port (\d+)/,
      capabilities: { alwaysMatch: { "goog:chromeOptions": { args } } },
    };
  },

  firefox(home) {
    const preferences = {
      "network.dns.disabled": true,
      "fission.autostart": false,
      "dom.ipc.processPrelaunch.enabled": false,
      "browser.newtab.preload": false,
      "places.history.enabled": false,
      "ui.prefersReducedMotion": 1,
    };
    fs.writeFileSync(path.join(home, "user.js"),
      Object.entries(preferences).map(([name, value]) => `user_pref("${name}", ${value});\n`).join(""));
    return {
      command: ["firefox-esr", "--headless", "--no-remote", "--profile", home, "--remote-debugging-port=0"],
      announcement: /BiDi listening on ws:.*:(\d+)/,
      capabilities: {},
    };
  },
};

function announcedPort(child, announcement) {
  return new Promise((resolve, reject) => {
    const lines = [];
    for (const input of [child.stdout, child.stderr])
      readline.createInterface({ input }).on("line", line => lines.push(line) && announcement.test(line) &&
        resolve(announcement.exec(line)[1]));
    child.on("exit", () => reject(new Error(`the browser ended at once:\n${lines.join("\n")}`)));
  });
}

// Ends the run if a step never does, since none after it would either.
function inTime(step, promise) {
  const timer = setTimeout(() => {
    console.error(`STUCK for ${PATIENCE_MS} ms in ${step.slice(0, 500)}`);
    process.exit(1);
  }, PATIENCE_MS);
  return promise.finally(() => clearTimeout(timer));
}

function childrenOf(pid) {
  return spawnSync("pgrep", ["-P", String(pid)], { encoding: "utf8" }).stdout.split("\n").filter(Boolean);
}

// Chromium outlives a chromedriver that is killed alone.
function killWithDescendants(pid) {
  const children = childrenOf(pid);
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended with its parent.
  }
  children.map(Number).forEach(killWithDescendants);
}

class Browser {
  // Its files go in a folder of its name. It lasts until this process exits.
  static async start(name) {
    const home = path.resolve(name);
    fs.mkdirSync(home, { recursive: true });
    const { command: [program, ...args], announcement, capabilities } = BROWSERS[name](home);
    const child = spawn(program, args, { env: { ...process.env, HOME: home, TMPDIR: home } });
    const kill = () => killWithDescendants(child.pid);
    process.on("exit", kill);
    child.on("exit", () => process.off("exit", kill));
    const port = await inTime("starting the browser", announcedPort(child, announcement));
    const socket = new WebSocket(`ws://127.0.0.1:${port}/session`);
    await inTime("connecting to the browser", once(socket, "open"));
    const browser = new Browser(socket);
    await browser.send("session.new", { capabilities });
    await browser.send("session.subscribe", { events: ["log.entryAdded"] });
    return browser;
  }

  constructor(socket) {
    this.socket = socket;
    this.waiting = []; // By the id of a command: what takes its answer.
    this.errors = []; // What the pages have thrown or logged as errors.
    socket.on("close", () => {
      console.error("The browser has closed the connection.");
      process.exit(1);
    });
    socket.on("message", text => {
      const message = JSON.parse(text);
      if (message.type !== "event")
        this.waiting[message.id](message);
      else if (message.params.level === "error")
        this.errors.push(message.params.text);
    });
  }

  async send(method, params) {
    const command = JSON.stringify({ id: this.waiting.length, method, params });
    this.socket.send(command);
    const { result, error, message } = await inTime(command, new Promise(resolve => this.waiting.push(resolve)));
    if (error)
      throw new Error(`${method}: ${error}: ${message}`);
    return result;
  }
}

module.exports = { Browser };
