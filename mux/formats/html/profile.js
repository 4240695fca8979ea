// Reads the JSON that page.c writes. Frames are lines of code; nodes form the tree of stacks, parents first;
// cells hold the weight of each stack by thread, series, waker and slice of time.
/* global baseName */
/* exported readProfile, keyOf */
"use strict";

const FRAME_ROLES = ["called", "inlined", "incomplete", "label"]; // enum frame_role

// Returns a column for each name, from rows of numbers in base 26 that each end in a capital letter.
function unpackColumns(text, names) {
  const FIRST_SMALL = 97, FIRST_CAPITAL = 65;
  let count = 0;
  for (let at = 0; at < text.length; at++)
    count += text.charCodeAt(at) < FIRST_SMALL;
  const length = count / names.length;
  const columns = names.map(name => name === "weight" ? new Float64Array(length) : new Uint32Array(length));
  for (let row = 0, at = 0; row < length; row++) {
    for (const column of columns) {
      let number = 0, scale = 1, code;
      for (; (code = text.charCodeAt(at++)) >= FIRST_SMALL; scale *= 26)
        number += (code - FIRST_SMALL) * scale;
      column[row] = number + (code - FIRST_CAPITAL) * scale;
    }
  }
  return { length, ...Object.fromEntries(names.map((name, i) => [name, columns[i]])) };
}

// Returns the map's object for the key, first making one, numbered in order, if there is none.
function numbered(map, key, make) {
  if (!map.has(key))
    map.set(key, { id: map.size, ...make() });
  return map.get(key);
}

// Returns a short name for a function in the page's address. Being a hash, it outlasts a new recording.
function keyOf(func) {
  if (!func.key) {
    let hash = 0;
    for (const text of [func.name, func.home])
      for (let i = 0; i < text.length; i++)
        hash = Math.imul(hash, 16777619) ^ text.charCodeAt(i);
    func.key = (hash >>> 0).toString(36);
  }
  return func.key;
}

// A function and a line are the same whether or not they were inlined; a frame tells which.
// Two profiles may come from builds in different folders, so there a module is known by the name of its file.
function readFrames(json) {
  const rows = unpackColumns(json.frames, ["name", "module", "file", "line", "role"]);
  const functions = new Map(), lines = new Map(), frames = [];
  for (let i = 0; i < rows.length; i++) {
    const kind = i ? FRAME_ROLES[rows.role[i]] : "label";
    const isCode = kind === "called" || kind === "inlined";
    const [path, moduleKind] = json.modules[rows.module[i]], name = i ? json.strings[rows.name[i]] : "all";
    const home = json.old ? baseName(json.strings[path]) : json.strings[path];
    const func = numbered(functions, `${rows.name[i]} ${json.old ? home : path} ${isCode}`, () => ({
      name,
      module: json.strings[path],
      home, // What tells it from others of its name.
      kind: !isCode ? kind : name.startsWith("py::") ? "interpreted" : moduleKind,
      isCode,
      key: "",
    }));
    const line = numbered(lines, `${func.id} ${rows.file[i]} ${rows.line[i]}`,
      () => ({ func, file: json.strings[rows.file[i]], number: rows.line[i] }));
    frames.push({ func, line, isInlined: kind === "inlined" });
  }
  return { frames, functions: [...functions.values()], lines: [...lines.values()] };
}

function readNodes(json) {
  const nodes = unpackColumns(json.nodes, ["parent", "frame"]);
  nodes.firstChild = new Uint32Array(nodes.length); // 0, the root, stands for none.
  nodes.nextSibling = new Uint32Array(nodes.length);
  for (let node = nodes.length - 1; node > 0; node--) {
    const parent = nodes.parent[node] = node - nodes.parent[node];
    nodes.nextSibling[node] = nodes.firstChild[parent];
    nodes.firstChild[parent] = node;
  }
  return nodes;
}

function readCells(json) {
  const cells = unpackColumns(json.cells, ["node", "thread", "series", "waker", "slice", "weight"]);
  for (let i = 1; i < cells.length; i++)
    cells.node[i] += cells.node[i - 1];
  return cells;
}

function readProfile(text) {
  const json = JSON.parse(text);
  return {
    ...json,
    ...readFrames(json),
    nodes: readNodes(json),
    cells: readCells(json),
    threads: json.threads.map(([pid, tid, process, name], id) => ({ id, pid, tid, process, name })),
    series: json.series.map((series, id) => ({ id, ...series })),
    wakers: json.wakers.map(([thread, name], id) => ({ id, thread: json.strings[thread], name: json.strings[name] })),
  };
}
