"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const listings = new Map(data.listings);
const stages = new Map(data.stages.map((stage, i) => [stage.name, { ...stage, hue: (210 + i * 137) % 360 }]));
const labels = new Map(data.stages.flatMap((s) => [s.name, ...s.labels].map((label) => [label, s.name])));
let chosen = null;

// Linking: each line gets the stage that it works for.

// Passes and emitters add endings, as in `rows.stride`, `rows_y_max` and `out8`.
function stageNamed(word) {
  for (let name = word; name; name = name.replace(/[._][^._]*$|\d$/, "")) {
    if (stages.has(name)) return name;
    if (!/[._\d]/.test(name.slice(1)) || !/[._][^._]*$|\d$/.test(name)) break;
  }
  return null;
}

function linkSource(lines) {
  const owners = lines.map(() => null);
  for (const stage of stages.values()) {
    for (const [first, last] of stage.lines) {
      for (let i = first; i <= last; i++) owners[i] ??= stage.name;
    }
  }
  return owners;
}

function linkSchedule(lines) {
  let owner = null;
  return lines.map((line) => (owner = /^\s*\./.test(line) ? owner : labels.get(/^\s+(\w+)\s*[.=]/.exec(line)?.[1])));
}

// What leads up to a store is that store's, until a line that ends a block.
function leadUp(lines, owners, ends) {
  for (let i = lines.length - 2; i >= 0; i--) {
    if (!ends.test(lines[i])) owners[i] ??= owners[i + 1];
  }
  return owners;
}

const WRITES = [
  /^\s*(?:allocate|free|let|atomic)\s+([\w.]+)/,
  /^\s*([\w.]+)\[.*\]?.* \S*= /,
  /^\s*(?:\w*store\w*|atomic\w*)\(.*?\b(\w+) \+ /,
  /^\s*\*[^=]*?\(&?(\w+)(?: \+ |\[)/,
];

function linkLoops(lines) {
  const owners = lines.map((line) => WRITES.map((write) => stageNamed(write.exec(line)?.[1])).find(Boolean));
  return leadUp(lines, owners, /^\S|^\s*(\}$|(size|in|out|inout|assert) )/);
}

// A store in LLVM's IR is traced through its address to a pointer with a name.
function linkLlvm(lines) {
  const origins = new Map();
  const originOf = (value) => origins.get(value) ?? stageNamed(value);
  const owners = lines.map((line) => {
    if (line.startsWith("define")) origins.clear();
    const address = /^\s*%([\w.]+) = getelementptr .*?ptr %([\w.]+)/.exec(line);
    if (address) origins.set(address[1], originOf(address[2]));
    const store = /^\s*(?:store (?!ptr)|.*masked\.(?:store|scatter)|.*atomicrmw).*?ptr[\w ]* %([\w.]+)/.exec(line);
    return store && originOf(store[1]);
  });
  return leadUp(lines, owners, /^(define|\}|[@;!]|declare|attributes)|^\s*(ret|unreachable)\b|= alloca /);
}

function linksOf(name, text, lines) {
  if (name === "source") return linkSource(lines);
  if (name === "schedule") return linkSchedule(lines);
  if (name === "asm") return [];
  return /^define /m.test(text) ? linkLlvm(lines) : linkLoops(lines);
}

function mark(element, name) {
  element.dataset.stage = name;
  element.style.setProperty("--hue", stages.get(name).hue);
}

function fill(id, name) {
  const text = listings.get(name);
  const lines = text.replace(/\n$/, "").split(/\r?\n/);
  const owners = linksOf(name, text, lines);
  const rows = document.createDocumentFragment();
  lines.forEach((line, i) => {
    const row = rows.appendChild(document.createElement("div"));
    row.textContent = line;
    if (owners[i]) mark(row, owners[i]);
  });
  document.querySelector(`#${id} .lines`).replaceChildren(rows);
}

// Lights a stage's lines in every pane, and brings the first into view in all but the one clicked.
function choose(name, clicked) {
  chosen = name;
  for (const element of document.querySelectorAll("[data-stage]")) {
    element.classList.toggle("chosen", element.dataset.stage === name);
  }
  for (const pane of document.querySelectorAll(".lines")) {
    const lit = [...pane.querySelectorAll(".chosen")];
    const first = lit.find((row) => /^\s*(store <|[\w.]+\[.+\] \S*= )/.test(row.textContent)) ?? lit[0];
    if (first && !pane.contains(clicked)) pane.scrollTop = first.offsetTop - pane.clientHeight / 2;
  }
}

// The graph.

function bytesText(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toPrecision(4))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const isInlined = (stage) => stage.kind === "func" && !stage.memory;
const evaluations = new Map();

// An inlined func is written out at each use, though equal uses are then shared.
function evaluationsOf(stage) {
  if (!isInlined(stage)) return stage.points;
  if (!evaluations.has(stage)) {
    const uses = [...stages.values()].flatMap((user) =>
      user.reads.filter(([name]) => name === stage.name).map(([, places]) => places * evaluationsOf(user)));
    evaluations.set(stage, uses.reduce((a, b) => a + b, 0));
  }
  return evaluations.get(stage);
}

function factsOf(stage) {
  const size = data.fault ? "" : bytesText(stage.bytes);
  if (stage.kind !== "func") return [stage.kind, size];
  const times = data.fault || !stage.least ? "" : `${Number((evaluationsOf(stage) / stage.least).toPrecision(3))}×`;
  if (isInlined(stage)) return ["inlined", "not stored", times && `about ${times} for each point`];
  return [
    `computed at ${stage.computedAt || "root"}`,
    `stored at ${stage.storedAt || "root"}`,
    [size, stage.memory].filter(Boolean).join(", "),
    times && `computed ${times} for each point`,
  ];
}

function shape(parent, tag, attributes = {}) {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Each stage goes one column to the right of all that it reads. Statements may form a cycle.
function arrange() {
  const columns = [];
  const depths = new Map();
  const depthOf = (stage) => {
    if (!depths.has(stage)) {
      depths.set(stage, -1);
      depths.set(stage, Math.max(-1, ...stage.reads.map(([name]) => depthOf(stages.get(name)))) + 1);
      (columns[depths.get(stage)] ??= []).push(stage);
    }
    return depths.get(stage);
  };
  stages.forEach((stage) => depthOf(stage));
  return columns;
}

function drawGraph() {
  const [margin, gap, height] = [14, 36, 92];
  const svg = shape(document.getElementById("graph"), "svg");
  const arrow = shape(svg, "marker", { id: "arrow", markerWidth: 8, markerHeight: 8, refX: 8, refY: 4, orient: "auto" });
  shape(arrow, "path", { d: "M0 0L8 4L0 8z" });
  const edges = shape(svg, "svg");
  let [x, bottom] = [margin, 0];
  for (const column of arrange()) {
    const nodes = column.map((stage) => {
      const node = shape(svg, "g", { class: isInlined(stage) ? "inlined" : "", tabindex: 0, role: "button" });
      mark(node, stage.name);
      shape(node, "rect", { height, rx: 6 });
      [`${stage.name}: ${stage.type}`, ...factsOf(stage).filter(Boolean)].forEach((fact, i) => {
        shape(node, "text", { x: 10, y: 19 + 16 * i }).textContent = fact;
      });
      return node;
    });
    const width = Math.max(70, ...nodes.map((node) => node.getBBox().width)) + 22;
    column.forEach((stage, row) => {
      stage.box = { x, y: margin + row * (height + margin), width };
      nodes[row].setAttribute("transform", `translate(${x} ${stage.box.y})`);
      nodes[row].firstChild.setAttribute("width", width);
      bottom = Math.max(bottom, stage.box.y + height);
    });
    x += width + gap;
  }
  for (const stage of stages.values()) {
    for (const [name] of stage.reads) {
      const [from, to] = [stages.get(name).box, stage.box];
      const [x0, y0, x1, y1] = [from.x + from.width, from.y + height / 2, to.x, to.y + height / 2];
      // A long edge passes under the first row of boxes that it would cross.
      const low = Math.min(y0, y1) + height / 2 + margin / 2;
      const d = Math.abs(x1 - x0 - gap) < 1
        ? `M${x0} ${y0}C${x0 + gap / 2} ${y0} ${x1 - gap / 2} ${y1} ${x1} ${y1}`
        : `M${x0} ${y0}C${x0 + gap / 2} ${y0} ${x0 + gap / 4} ${low} ${x0 + gap} ${low}H${x1 - gap}` +
          `C${x1 - gap / 4} ${low} ${x1 - gap * 0.8} ${y1} ${x1} ${y1}`;
      shape(edges, "path", { d, "marker-end": "url(#arrow)" });
    }
  }
  svg.setAttribute("width", x);
  svg.setAttribute("height", bottom + margin);
}

document.title = document.querySelector("h1").textContent = `${data.kernel}: ${data.schedule}, on ${data.target}`;
document.getElementById("about").textContent =
  (data.fault ? `Nothing could be counted: ${data.fault.split("\n")[0]}` : `Counted in one call${data.sizes && ` with ${data.sizes}`}`) +
  ". Click a stage or a line to follow it.";
const menu = document.querySelector("select");
for (const name of [...listings.keys()].slice(3)) menu.add(new Option(name, name, false, name === "code"));
menu.addEventListener("change", () => {
  fill("later", menu.value);
  choose(chosen, null);
});
for (const name of ["source", "schedule", "loops"]) fill(name, name);
fill("later", menu.value);
drawGraph();
for (const kind of ["click", "keydown"]) {
  document.addEventListener(kind, (event) => {
    const linked = event.target.closest("[data-stage]");
    if (linked && (kind === "click" || event.key === "Enter")) choose(linked.dataset.stage, linked);
  });
}
