"use strict";
// Everything from the programs is set as text nodes, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const PAGE_SIZE = 50;
let shownPair = data.pairs.length === 1 ? data.pairs[0] : null;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child !== null && child !== undefined));
  return element;
}

const tag = (text, look = text) => (text ? make("span", "tag " + look.replace(" ", "-"), text) : null);

function button(label, className, action) {
  const element = make("button", className, label);
  element.addEventListener("click", () => action(element));
  return element;
}

function chart(caption, points, [firstLabel, lastLabel], unit = "") {
  const shape = (name, attributes, text) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    if (text !== undefined) element.textContent = text;
    return element;
  };
  const [right, top] = [0, 1].map((axis) => Math.max(1e-9, ...points.map((point) => point[axis])));
  const placed = points.map(([x, y]) => [44 + (x / right) * 296, 100 - (y / top) * 86]);
  const svg = shape("svg", { viewBox: "0 0 360 124", role: "img", "aria-label": caption });
  svg.append(
    shape("polyline", { points: placed.join(" ") }),
    ...(placed.length <= 30 ? placed : []).map(([cx, cy]) => shape("circle", { cx, cy, r: 2.5 })),
    shape("text", { x: 38, y: 18, "text-anchor": "end" }, Math.round(top) + unit),
    shape("text", { x: 38, y: 104, "text-anchor": "end" }, 0),
    shape("text", { x: 44, y: 118 }, firstLabel),
    shape("text", { x: 340, y: 118, "text-anchor": "end" }, lastLabel),
  );
  return make("figure", "", make("figcaption", "", caption), svg);
}

function drawHead(part) {
  const lines = (texts, look) => texts.map((line) => make("p", look, line));
  const score = part.score && make("div", "score", part.score, make("small", "", "equivalence"));
  const news = lines(data.pairs.length === 1 ? data.whole.news : part.news, "news");
  const title = [make("h1", part.verdict, part.headline), make("p", "", part.subject)];
  byId("head").replaceChildren(make("div", "", ...title, ...news, ...lines(part.summary, "quiet")), score || "");
  byId("notes").replaceChildren(...lines(part.notes.map((note) => "Note: " + note), "quiet"));
}

function drawCharts({ curve, trend }) {
  const charts = [];
  if (curve.length > 1) {
    const span = ["0 s", Math.round(curve.at(-1).seconds) + " s"];
    const series = (field) => [[0, 0], ...curve.map((point) => [point.seconds, point[field]])];
    charts.push(chart("Behaviours discovered", series("behaviours"), span), chart("Causes found, before grouping", series("findings"), span));
  }
  if (trend.length > 1) {
    const span = [trend[0], trend.at(-1)].map((night) => night.ended.slice(0, 10));
    charts.push(chart("Equivalence by night", trend.map((night, at) => [at, 100 * (night.equivalence ?? 0)]), span, "%"));
    charts.push(chart("Open findings by night", trend.map((night, at) => [at, night.findings]), span));
  }
  byId("charts").replaceChildren(...charts);
}

function drawFeatures(part) {
  const kinds = [...new Set(part.features.map(([, kind]) => kind))];
  const chip = ([name, , status]) => {
    const mark = { agrees: "✓ ", differs: "✗ " }[status] ?? "";
    const element = button(mark + name, "tag " + status.replace(" ", "-"), () => {
      byId("search").value = name;
      drawFindings();
      byId("search").scrollIntoView();
    });
    element.title = status;
    return element;
  };
  const groups = kinds.flatMap((kind) => [make("h3", "", kind + "s"), make("div", "", ...part.features.filter((feature) => feature[1] === kind).map(chip))]);
  const lines = part.coverage.map((line) => make("p", "quiet", line));
  const hint = data.pairs.length && !shownPair ? make("p", "quiet", "Choose a pair to see its features and charts.") : "";
  byId("features").replaceChildren(make("h2", "", "Coverage"), hint, ...lines, ...groups);
}

function drawPairs() {
  if (!data.pairs.length) return;
  const row = (pair) => {
    const own = data.findings.filter((finding) => finding.pair === pair.name);
    const number = (...statuses) => String(own.filter((finding) => statuses.includes(finding.status)).length);
    const meter = make("meter");
    meter.value = pair.equivalence ?? 0;
    const choose = button(pair.name, "", () => {
      shownPair = shownPair === pair && data.pairs.length > 1 ? null : pair;
      draw();
      scrollTo(0, 0);
    });
    const cells = [[choose], pair.score ? [meter, pair.score] : ["not tested"], [pair.worked.join(" of ")], [number("broke")], [number("new", "regressed", "")], [number("still open")], [number("fixed")], [pair.cases.toLocaleString("en")]];
    return make("tr", pair === shownPair ? "chosen" : "", ...cells.map((cell) => make("td", "", ...cell)));
  };
  const head = make("tr", "", ...["Pair", "Equivalence", "Features that worked", "Broke", "New", "Still open", "Fixed", "Cases"].map((name) => make("th", "", name)));
  byId("pairs").replaceChildren(make("h2", "", "Pairs"), make("table", "", head, ...data.pairs.map(row)));
}

function diffTable({ label, rows, hidden }) {
  const cell = (text, look) => make("td", text === null ? "" : look, text === "" ? " " : text);
  const row = (line) => {
    if (line.is === "changed") return make("tr", "", cell(line.original, "original"), cell(line.rebuilt, "rebuilt"));
    return make("tr", "", ...[0, 1].map(() => cell(line.text ?? "…", "quiet")));
  };
  const head = make("tr", "", make("th", "", label + " of the original"), make("th", "", label + " of the rebuild"));
  return make("div", "", make("table", "diff", head, ...rows.map(row)), hidden ? make("p", "quiet", `… ${hidden} more lines`) : null);
}

function findingBody(finding) {
  const reproducer = make("pre", "", finding.reproduce);
  const copy = button("Copy reproducer", "", async (element) => {
    getSelection().selectAllChildren(reproducer);
    const copied = await navigator.clipboard?.writeText(finding.reproduce).then(() => true, () => false);
    element.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected: press Ctrl-C";
  });
  const captions = ["The original", "The rebuild"].slice(-finding.screenshots.length);
  const shots = finding.screenshots.map((png, at) => {
    const image = make("img");
    Object.assign(image, { src: "data:image/png;base64," + png, alt: captions[at] });
    return make("figure", "", make("figcaption", "", captions[at]), image);
  });
  const remarks = [finding.reason, finding.exits, finding.suspects].filter(Boolean).map((line) => make("p", "", line));
  return [make("pre", "", finding.steps.join("\n")), ...remarks, ...finding.diffs.map(diffTable), ...finding.remarks.map((line) => make("p", "remark", line)), make("div", "shots", ...shots), make("h3", "", "Reproducer"), reproducer, copy];
}

// A body is built when it is first opened, so that a thousand findings stay quick.
function findingRow(finding, at) {
  const tags = [finding.pair, finding.kind, finding.status, finding.cases > 1 ? finding.cases + " cases" : ""].map((text) => tag(text));
  const details = make("details", "", make("summary", "", make("code", "", finding.id), finding.title, ...tags));
  const fill = () => details.childElementCount === 1 && details.append(...findingBody(finding));
  details.addEventListener("toggle", fill);
  if (at === 0) {
    details.open = true;
    fill();
  }
  return details;
}

const selects = ["kind", "status"].map((field) => {
  const values = [...new Set(data.findings.map((finding) => finding[field]))].filter(Boolean);
  const select = make("select", "", new Option("Every " + field, ""), ...values.map((value) => new Option(value)));
  Object.assign(select, { id: field, ariaLabel: "Filter by " + field, hidden: !values.length });
  select.addEventListener("change", () => drawFindings());
  byId("filters").append(select);
  return select;
});

function drawFindings(limit = PAGE_SIZE) {
  const wanted = byId("search").value.toLowerCase();
  const matching = data.findings.filter(
    (finding) =>
      (!shownPair || finding.pair === shownPair.name) &&
      selects.every((select) => !select.value || finding[select.id] === select.value) &&
      [finding.id, finding.title, ...finding.needs, ...finding.steps].some((text) => text.toLowerCase().includes(wanted)),
  );
  const more = matching.length > limit ? button(`Show more of ${matching.length}`, "", () => drawFindings(limit * 4)) : "";
  byId("count").textContent = `${matching.length} of ${data.findings.length}`;
  byId("findings").replaceChildren(...matching.slice(0, limit).map(findingRow), more);
}

function draw() {
  const part = shownPair ?? data.whole;
  drawHead(part);
  drawPairs();
  drawCharts(part);
  drawFeatures(part);
  drawFindings();
}

document.title = `${data.whole.name}: ${data.whole.headline}`;
byId("search").addEventListener("input", () => drawFindings());
draw();
