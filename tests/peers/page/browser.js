// Starts a headless browser and talks WebDriver BiDi with it. Chromium needs chromedriver for that.
/* eslint-env node */
"use strict";

const { spawn } = require("child_process");
const { once } = require("events");
const fs = require("fs");
const path = require("path");
const readline = require("readline");
const WebSocket = require("ws");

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

class Browser {
  // Its files go in a folder of its name.
  static async start(name) {
    const home = path.resolve(name);
    fs.mkdirSync(home, { recursive: true });
    const { command: [program, ...args], announcement, capabilities } = BROWSERS[name](home);
    const child = spawn(program, args, { env: { ...process.env, HOME: home, TMPDIR: home } });
    process.on("exit", () => child.kill());
    const socket = new WebSocket(`ws://127.0.0.1:${await announcedPort(child, announcement)}/session`);
    await once(socket, "open");
    const browser = new Browser(child, socket);
    await browser.send("session.new", { capabilities });
    await browser.send("session.subscribe", { events: ["log.entryAdded"] });
    return browser;
  }

  constructor(child, socket) {
    this.child = child;
    this.socket = socket;
    this.waiting = []; // By the id of a command: what takes its answer.
    this.errors = []; // What the pages have thrown or logged as errors.
    socket.on("message", text => {
      const message = JSON.parse(text);
      if (message.type !== "event")
        this.waiting[message.id](message);
      else if (message.params.level === "error")
        this.errors.push(message.params.text);
    });
  }

  async send(method, params) {
    this.socket.send(JSON.stringify({ id: this.waiting.length, method, params }));
    const { result, error, message } = await new Promise(resolve => this.waiting.push(resolve));
    if (error)
      throw new Error(`${method}: ${error}: ${message}`);
    return result;
  }

  async stop() {
    const ended = once(this.child, "exit");
    await Promise.race([this.send("browser.close", {}), once(this.socket, "close")]);
    this.socket.terminate();
    this.child.kill();
    await ended;
  }
}

module.exports = { Browser };
