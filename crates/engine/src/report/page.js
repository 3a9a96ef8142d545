"use strict";
// Everything from the programs or the address is set as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PAGE_SIZE = 50;
const CLOSED = ["fixed", "accepted", "ignored"];

// The same spelling as `accept` takes.
const keyOf = (finding, id = finding.id) => (finding.pair ? `${finding.pair}:${id}` : id);
const isOpen = (finding) => !CLOSED.includes(finding.status);
const having = (findings, status) => findings.filter((finding) => finding.status === status);
const findingsOf = (pair) => data.findings.filter((finding) => !pair || finding.pair === pair);
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

for (const part of [data.whole, ...data.pairs]) part.trouble ??= [];
for (const finding of data.findings) {
  finding.variants ??= [];
  finding.features = [...finding.needs, ...(finding.covers ?? [])];
  const forms = [finding, ...finding.variants];
  finding.names = forms.flatMap(({ id }) => [id, keyOf(finding, id)]);
  const texts = forms.flatMap(({ title, steps }) => [title, ...(steps ?? [])]);
  finding.text = [...finding.names, ...finding.features, ...texts].join("\n").toLowerCase();
}

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

const fill = (id, ...children) => byId(id).replaceChildren(...children.filter(Boolean));
const paragraphs = (texts, look) => texts.filter(Boolean).map((text) => make("p", look, text));
const tag = (text, look = "") => text && make("span", "tag " + look.replaceAll(" ", "-"), text);
const button = (label, onclick) => Object.assign(make("button", "", label), { onclick });

// ---- The address, which holds all that the reader has chosen

const CHOICES = {
  pair: data.pairs.map((pair) => pair.name),
  kind: [...new Set(data.findings.map((finding) => finding.kind))],
  status: [...new Set(data.findings.map((finding) => finding.status))].filter(Boolean),
  finding: data.findings.flatMap((finding) => finding.names),
};
let view;

// A link may come from another night's report. What this one lacks is named, and filters nothing.
function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const unknown = [];
  const known = (field) =>
    address.getAll(field).map((value) => value.trim()).filter((value) => {
      const isKnown = CHOICES[field].includes(value);
      if (value && !isKnown) unknown.push(`This report has no ${field} “${value}”.`);
      return isKnown;
    });
  const [pair, kind, status] = ["pair", "kind", "status"].map((field) => known(field)[0] ?? "");
  const [search, feature] = ["search", "feature"].map((field) => address.get(field) ?? "");
  view = { pair, kind, status, search, feature, finding: address.has("finding") ? known("finding") : null };
  return unknown;
}

function addressOf({ finding, ...filters }) {
  const address = new URLSearchParams(Object.entries(filters).filter(([, value]) => value));
  // An empty `finding` says that the reader closed the one that opens by itself.
  if (finding) for (const key of finding.length ? finding : [""]) address.append("finding", key);
  return "#" + String(address).replaceAll("%3A", ":");
}

// A typed word is one step of Back, not one for each letter.
function record(next, typing = false) {
  const address = addressOf(next);
  const replaces = address === (location.hash || "#") || (typing && history.state?.typing);
  history[replaces ? "replaceState" : "pushState"]({ typing }, "", address);
}

function filter(change, typing) {
  record({ ...view, finding: null, ...change }, typing);
  draw();
}

function link(label, target, className) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    record(target);
    draw();
    reveal();
  };
  return Object.assign(make("a", className, label), { href: addressOf(target), onclick });
}

const rowOf = (name) => [...document.querySelectorAll(".finding")].find((row) => row.finding.names.includes(name));

function reveal() {
  const target = rowOf(view.finding?.at(-1))?.firstChild ?? byId("list");
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

// ---- The head and the pairs. They are drawn once, so that choosing a pair moves neither them nor the focus.

function newsLine(label, status) {
  const all = having(data.findings, status);
  if (!all.length) return ["broke", "new"].includes(status) && make("p", "", make("b", "", label), " nothing");
  const named = all.slice(0, 3).map((finding) => {
    const id = link(make("code", "", finding.id), { finding: [keyOf(finding)] });
    return make("li", "", id, " ", finding.title, data.pairs.length > 1 && tag(finding.pair));
  });
  const line = make("p", "", make("b", "", label), " ", link(count(all.length, "finding"), { status }));
  return make("div", "", line, status !== "fixed" && make("ul", "", ...named));
}

function worstLine() {
  const open = (pair) => findingsOf(pair.name).filter(isOpen).length;
  const differing = data.pairs.filter((pair) => open(pair) || (pair.equivalence ?? 1) < 1);
  const [worst] = differing.sort((a, b) => (a.equivalence ?? 1) - (b.equivalence ?? 1) || open(b) - open(a));
  if (!worst || data.pairs.length < 2) return null;
  const facts = `${worst.score ? `, equivalence ${worst.score}` : ""}, ${count(open(worst), "open finding")}`;
  return make("p", "", make("b", "", "Worst pair:"), " ", link(worst.name, { pair: worst.name }), facts);
}

function troubleLines() {
  const line = (label, text) => make("p", "trouble", make("b", "", label), " ", text);
  const troubled = data.pairs.filter((pair) => pair.trouble.length || pair.verdict === "trouble");
  const told = troubled.flatMap((pair) => pair.trouble.map((why) => `${pair.name}: ${why}`));
  const ofPair = ({ name, cases, trouble }) => line(cases ? "Trouble:" : "Could not run:", [name, trouble.join("; ")].filter(Boolean).join(": "));
  return [...troubled.map(ofPair), ...data.whole.trouble.filter((why) => !told.includes(why)).map((why) => line("Trouble:", why))];
}

function drawHead() {
  const { verdict, headline, subject, score, ended, news } = data.whole;
  const date = ended && Object.assign(make("time", "", ended.slice(0, 16).replace("T", " ") + " UTC"), { dateTime: ended });
  const title = make("div", "", make("h1", verdict, headline), make("p", "", subject, date && " · ", date));
  // Only a run that was compared with an earlier one can say that nothing is new.
  const hasHistory = CHOICES.status.some((status) => !["accepted", "ignored"].includes(status));
  const changes = hasHistory ? [["Broke:", "broke"], ["Regressed:", "regressed"], ["New:", "new"], ["Fixed:", "fixed"]] : [];
  fill(
    "head",
    make("div", "title", title, score && make("div", "score", score, make("small", "", "equivalence"))),
    ...troubleLines(),
    ...changes.map((change) => newsLine(...change)),
    worstLine(),
    ...paragraphs(news.filter((line) => !line.startsWith("Broke:"))),
  );
}

function drawPairs() {
  if (!data.pairs.length) return;
  const row = (pair) => {
    const own = findingsOf(pair.name);
    const choose = button(pair.name, () => filter({ pair: view.pair === pair.name ? "" : pair.name, feature: "" }));
    const meter = pair.equivalence !== null && Object.assign(make("meter"), { value: pair.equivalence, ariaHidden: "true" });
    const score = pair.score ? [meter, pair.score] : [pair.cases ? "no score" : "not tested"];
    const numbers = [own.filter(isOpen), ...["broke", "new", "fixed"].map((status) => having(own, status))].map((list) => String(list.length));
    const cells = [...numbers, pair.worked.join(" of "), pair.cases.toLocaleString("en")];
    return make("tr", "", make("td", "", choose), make("td", "", ...score), ...cells.map((text) => make("td", "", pair.cases || own.length ? text : "–")));
  };
  const head = ["Pair", "Equivalence", "Open", "Broke", "New", "Fixed", "Features reached", "Cases"].map((name) => make("th", "", name));
  const hint = make("p", "quiet", "Open includes Broke and New. Choose a pair for its findings, features and charts, and again for all pairs.");
  fill("pairs", make("h2", "", "Pairs"), make("table", "", make("tr", "", ...head), ...data.pairs.map(row)), hint);
}

// ---- The chosen pair, or the whole run

function drawSummary(part) {
  // The head has told of the trouble.
  const lines = part.summary.filter((line) => !(part.trouble.length && line.startsWith("Trouble:")));
  const own = part === data.whole ? [] : [make("h2", "", part.subject), ...paragraphs(part.trouble, "trouble"), ...paragraphs(part.news)];
  fill("summary", ...own, ...paragraphs(lines, "quiet"));
  fill("notes", ...paragraphs(part.notes.map((note) => "Note: " + note), "quiet"));
}

function drawFeatures(part) {
  const used = new Set(findingsOf(view.pair).flatMap((finding) => finding.features));
  const chip = ([name, , status]) => {
    const label = ({ agrees: "✓ ", differs: "✗ " }[status] ?? "") + name;
    const leads = status === "differs" && used.has(name);
    return Object.assign(leads ? link(label, { pair: view.pair, feature: name }, "tag differs") : tag(label, status), { title: status });
  };
  const kinds = [...new Set(part.features.map(([, kind]) => kind))];
  const groups = kinds.flatMap((kind) => [make("h3", "", kind + "s"), make("div", "", ...part.features.filter((feature) => feature[1] === kind).map(chip))]);
  const legend = kinds.length > 0 && "✓ agrees, ✗ differs, dashed was not reached. An underlined feature leads to its findings.";
  const all = [...paragraphs([...part.coverage, legend], "quiet"), ...groups];
  fill("features", all.length && make("h2", "", "Coverage"), ...all);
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

function drawCharts({ curve, trend }) {
  const charts = [];
  if (curve.length > 1) {
    const span = ["0 s", Math.round(curve.at(-1).seconds) + " s"];
    const series = (field) => [[0, 0], ...curve.map((point) => [point.seconds, point[field]])];
    charts.push(chart("Behaviours discovered", series("behaviours"), span), chart("Causes found, before grouping", series("findings"), span));
  }
  const byNight = (caption, nights, height, unit) => {
    if (nights.length < 2) return null;
    const span = [nights[0], nights.at(-1)].map((night) => night.ended.slice(0, 10));
    return chart(caption, nights.map((night, at) => [at, height(night)]), span, unit);
  };
  const scored = trend.filter((night) => typeof night.equivalence === "number");
  charts.push(byNight("Equivalence by night", scored, (night) => 100 * night.equivalence, "%"));
  fill("charts", ...charts, byNight("Open findings by night", trend, (night) => night.findings));
}

// ---- Diffs. Their lines come with tabs as \t and with trailing spaces as ·.

// An escape is never cut in two.
const LETTER = / \(no newline\)$|\\x[0-9a-f]{2}|\\u\{[0-9a-f]+\}|\\[trn]|./gsu;
const WORD = / \(no newline\)$|\\x[0-9a-f]{2}|\\u\{[0-9a-f]+\}|\\[trn]|[\p{L}\p{M}\p{N}]+|./gsu;
const MAX_COMPARISONS = 10000;

// For each word of both sides, whether it is outside their longest common subsequence.
function changedWords(a, b) {
  const changed = [a, b].map((words) => words.map(() => true));
  if (a.length * b.length > MAX_COMPARISONS) return changed;
  const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      longest[i][j] = a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) changed[0][i++] = changed[1][j++] = false;
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return changed;
}

// Both lines with what differs marked. Between their common ends it goes by words, as stray common letters are noise.
function marked(...lines) {
  const [a, b] = lines.map((line) => line.match(LETTER) ?? []);
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) start++;
  while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
  const words = [a, b].map((letters) => letters.slice(start, letters.length - end).join("").match(WORD) ?? []);
  const changed = changedWords(...words);
  return [a, b].map((letters, side) => {
    const runs = [];
    words[side].forEach((word, at) => {
      if (changed[side][at] === runs.at(-1)?.differs) runs.at(-1).text += word;
      else runs.push({ text: word, differs: changed[side][at] });
    });
    const middle = runs.map(({ text, differs }) => (differs ? make("mark", text.trim() ? "" : "spaces", text) : text));
    return [letters.slice(0, start).join(""), ...middle, letters.slice(letters.length - end).join("")];
  });
}

function diffRow({ is, text, original, rebuilt }) {
  const line = (look, ...pieces) => make("div", `line ${look}${pieces.some(Boolean) ? "" : " blank"}`, ...pieces);
  if (is === "gap") return make("div", "gap", "⋯");
  if (is === "same") return make("div", "row", line("same", text), line("same", text));
  const sides = original && rebuilt ? marked(original, rebuilt) : [original, rebuilt].map((side) => side !== null && [side]);
  return make("div", "row", ...["original", "rebuilt"].map((look, at) => (sides[at] ? line(look, ...sides[at]) : make("div", "absent"))));
}

const PALETTE = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const INKS = "#000 #e55 #4c4 #cc3 #68f #d6d #4cc #ccc #777 #f77 #6f6 #ff6 #9af #f9f #7ff #fff".split(" ");

// A colour as a terminal's style names it: one of sixteen, of the cube, of the greys, or in hexadecimal.
function ink(name) {
  const basic = PALETTE.indexOf(name.replace("bright-", ""));
  if (basic >= 0) return INKS[basic + (name.startsWith("bright-") ? 8 : 0)];
  const number = Number(name.match(/^colour(\d+)$/)?.[1]) - 16;
  const levels = number >= 216 ? Array(3).fill(8 + 10 * (number - 216)) : [36, 6, 1].map((step) => (Math.floor(number / step) % 6) * 51);
  return number >= 0 ? `rgb(${levels})` : name.match(/^#[0-9a-f]{6}$/)?.[0];
}

function screenRun({ text, style, differs, has_cursor }) {
  const words = style.split(" ");
  const looks = ["bold", "italic", "underline"].filter((look) => words.includes(look));
  const run = make(differs ? "mark" : "span", [...looks, has_cursor ? "cursor" : ""].join(" ").trim(), text);
  const colours = [words.map(ink).find(Boolean) ?? INKS[7], ink(style.match(/on-(\S+)/)?.[1] ?? "black")];
  [run.style.color, run.style.background] = words.includes("inverse") ? colours.reverse() : colours;
  run.title = style;
  return run;
}

function screenPair({ rows, states }) {
  const screen = (side) => make("div", "screen", ...side.map((row) => make("div", "", ...row.map(screenRun))));
  const pair = make("div", "row", ...rows.map(screen));
  for (const side of pair.children) side.tabIndex = 0;
  return [pair, states && diffRow({ original: states[0], rebuilt: states[1] })];
}

function diffTable({ label, rows, hidden, screens }) {
  const head = make("div", "row labels", make("div", "", `− ${label} of the original`), make("div", "", `+ ${label} of the rebuild`));
  return make("div", "diff", head, ...(screens ? screenPair(screens) : rows.map(diffRow)), hidden && make("div", "gap", `⋯ ${count(hidden, "more line")}`));
}

// ---- Findings

// A body is built when it is first opened, so that a thousand findings stay quick.
function fold(className, summary, body, open = false) {
  const details = make("details", className, make("summary", "", ...summary));
  const build = () => details.open && details.childElementCount === 1 && details.append(make("div", "body", ...body()));
  details.addEventListener("toggle", build);
  details.open = open;
  build();
  return details;
}

// The text stays on the page, as a browser may refuse the clipboard.
function copyable(name, text) {
  const shown = make("pre", "", text);
  const folded = fold("", ["Text of the " + name], () => [shown]);
  const copy = button("Copy " + name, async () => {
    let copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    if (!copied) {
      if (!shown.isConnected) folded.append(shown);
      folded.open = true;
      getSelection().selectAllChildren(shown);
      copied = document.execCommand("copy");
    }
    copy.textContent = copied ? "Copied " + name : "Selected: press Ctrl-C";
  });
  copy.ariaLive = "polite";
  return { copy, folded };
}

const stepLines = (steps) => steps?.length && make("div", "steps", ...steps.map((step) => make("div", "", step)));

function variantRow(finding, { id, title, steps, diffs }) {
  const asked = [view.search.trim().toLowerCase(), ...(view.finding ?? [])];
  const open = id !== finding.id && asked.some((name) => name && [id, keyOf(finding, id)].includes(name));
  return fold("variant", [make("code", "", id), " ", title], () => [stepLines(steps), ...(diffs ?? []).map(diffTable)], open);
}

function findingBody(finding) {
  const { variants, screenshots } = finding;
  const captions = ["The original", "The rebuild"].slice(-screenshots.length);
  const shots = screenshots.map((png, at) => {
    const image = Object.assign(make("img"), { src: "data:image/png;base64," + png, alt: captions[at] });
    return make("figure", "", make("figcaption", "", captions[at]), image);
  });
  const remarks = finding.remarks;
  const texts = [["reproducer", finding.reproduce], ["bug report", finding.bugReport]].filter(([, text]) => text).map((one) => copyable(...one));
  return [
    stepLines(finding.steps),
    ...paragraphs([finding.reason, finding.exits, finding.suspects]),
    ...finding.diffs.map(diffTable),
    ...paragraphs(remarks, "remark"),
    shots.length && make("div", "shots", ...shots),
    finding.covers?.length && make("p", "quiet", "Its cases use: " + finding.covers.join(", ")),
    variants.length && make("h3", "", count(variants.length, "variant")),
    ...variants.map((variant) => variantRow(finding, variant)),
    make("div", "actions", ...texts.map(({ copy }) => copy), link("Link to this finding", { finding: [keyOf(finding)] })),
    ...texts.map(({ folded }) => folded),
  ];
}

const isMissingOption = (finding) => isOpen(finding) && finding.kind === "missing option";

function findingRow(finding, open) {
  const { id, title, kind, status, cases, variants } = finding;
  const pair = !view.pair && data.pairs.length > 1 && tag(finding.pair);
  const summary = isMissingOption(finding)
    ? [title.replace(/^lacks the option /, ""), pair, status !== "still open" && tag(status, status)]
    : [title, pair, tag(kind, kind), tag(status, status), cases > 1 && tag(count(cases, "case")), variants.length && tag(count(variants.length, "variant"))];
  const row = fold("finding", [make("code", "", id), " ", ...summary], () => findingBody(finding), open);
  row.addEventListener("toggle", () => {
    // The event also comes for a row that was drawn open.
    if (row.open === open) return;
    open = row.open;
    const others = [...document.querySelectorAll(".finding[open]")].filter((other) => other !== row);
    view.finding = [...others, ...(open ? [row] : [])].map((one) => keyOf(one.finding));
    record(view);
  });
  return Object.assign(row, { finding });
}

// More rows are added to those that are there, and the focus goes on to the first of them.
function findingList(heading, className, findings, opened) {
  if (!findings.length) return null;
  const rows = make("div", className);
  const show = (limit) => {
    rows.append(...findings.slice(rows.childElementCount, limit).map((finding) => findingRow(finding, opened.has(finding))));
    more.textContent = `Show more (${rows.childElementCount} of ${findings.length} shown)`;
    more.hidden = limit >= findings.length;
  };
  const more = button("", () => {
    const shown = rows.childElementCount;
    show(shown * 4);
    rows.children[shown].firstChild.focus();
  });
  show(Math.max(PAGE_SIZE, findings.findLastIndex((finding) => opened.has(finding)) + 1));
  return make("div", "group", heading && make("h3", "", `${heading} (${findings.length})`), rows, more);
}

function matching({ pair, kind, status, feature, search }) {
  const wanted = search.trim().toLowerCase();
  const fits = (finding) => (!kind || finding.kind === kind) && (!status || finding.status === status) && (!feature || finding.features.includes(feature));
  return findingsOf(pair).filter((finding) => fits(finding) && finding.text.includes(wanted));
}

function nothingFound() {
  if (!data.findings.length) return null;
  const { search } = view;
  const elsewhere = search.trim() && matching({ search }).length;
  const wider = elsewhere ? link(`Show ${count(elsewhere, "finding")} without the other filters`, { search }) : link("Show all findings", {});
  return make("p", "", "No finding matches. ", wider);
}

function drawFindings(unknown) {
  const found = matching(view);
  const open = found.filter(isOpen);
  const main = open.filter((finding) => !isMissingOption(finding));
  const named = (finding) => finding.names.some((name) => view.finding.includes(name));
  const opened = new Set(view.finding ? found.filter(named) : (found.length === 1 ? found : main).slice(0, 1));
  const all = findingsOf(view.pair).filter(isOpen).length;
  const closed = CLOSED.map((status) => [having(found, status).length, status]).filter(([number]) => number);
  const counts = [open.length === all ? `${all} open` : `${open.length} of ${all} open`, ...closed.map((one) => one.join(" "))];
  byId("count").textContent = counts.join(", ") + (view.pair ? ` in ${view.pair}` : "");
  const hasOthers = main.length < found.length;
  fill(
    "findings",
    ...paragraphs(unknown, "trouble"),
    !found.length && nothingFound(),
    findingList(hasOthers && "Differences", "", main, opened),
    findingList("Missing options", "compact", open.filter(isMissingOption), opened),
    findingList("Fixed, accepted or ignored", "", found.filter((finding) => !isOpen(finding)), opened),
  );
}

function draw() {
  const unknown = readAddress();
  const chosen = data.pairs.find((pair) => pair.name === view.pair);
  const part = chosen ?? (data.pairs.length === 1 ? data.pairs[0] : data.whole);
  byId("pairs").querySelectorAll("button").forEach((choose, at) => (choose.ariaPressed = String(data.pairs[at] === chosen)));
  // Setting the value that it has would disturb an input method.
  for (const field of ["search", "kind", "status"]) if (byId(field).value !== view[field]) byId(field).value = view[field];
  Object.assign(byId("feature"), { textContent: `Uses ${view.feature} ✕`, hidden: !view.feature });
  drawSummary(part);
  drawFindings(unknown);
  drawFeatures(part);
  drawCharts(part);
}

// An entry without a state is an address that was typed or followed. For the others the browser restores the scroll.
function arrive() {
  const focused = document.activeElement?.closest(".finding")?.finding;
  draw();
  if (focused) (rowOf(keyOf(focused))?.firstChild ?? byId("list")).focus({ preventScroll: true });
  if (!history.state && view.finding) reveal();
}

for (const field of ["kind", "status"]) {
  byId(field).append(new Option("Every " + field, ""), ...CHOICES[field].map((value) => new Option(value, value)));
  Object.assign(byId(field), { hidden: !CHOICES[field].length, onchange: () => filter({ [field]: byId(field).value }) });
}
byId("search").oninput = () => filter({ search: byId("search").value }, true);
byId("feature").onclick = () => {
  filter({ feature: "" });
  byId("search").focus();
};
addEventListener("popstate", arrive);
document.title = `${data.whole.name}: ${data.whole.headline}`;
drawHead();
drawPairs();
arrive();
