// The segment browser. report/segment_browser.py builds its data. A `segment` is an index into a data set's lists.

const PAGE_SIZE = 10;
const WORD_LIST_SIZE = 14;
const data = JSON.parse(document.getElementById("browser-data").textContent);
const form = document.querySelector("#browser form");
const controls = form.elements;
const systems = data.datasets.flatMap((dataset) => dataset.systems.map((system) => ({ ...system, dataset })));
let view, matches, visibleCount;

// Replace the options of `select` with [value, label] pairs. The selected value is preserved if it is among them.
function setOptions(select, options) {
  const selectedValue = select.value;
  select.replaceChildren(...options.map(([value, label]) => createElement("option", { value }, label)));
  if (options.some(([value]) => String(value) === selectedValue)) select.value = selectedValue;
  select.parentNode.hidden = options.length < 2;
}

// Make the controls consistent with each other, and return their selection.
function syncControls() {
  const system = systems[controls.system.value];
  const { dataset } = system;
  const otherSystems = [...systems.entries()].filter(([, other]) => other.dataset === dataset && other !== system);
  setOptions(controls.other, [...otherSystems.map(([index, { name }]) => [index, name]), ["none", "No other system"]]);
  const scores = dataset.scores.map((score, column) => ({ ...score, column }));
  const getSelectedScore = (select) => scores.find((score) => score.name === select.value);
  setOptions(controls.score, scores.map(({ name }) => [name, name]));
  const judges = scores.filter((score) => score !== getSelectedScore(controls.score));
  setOptions(controls.judge, judges.sort((a, b) => b.human - a.human).map(({ name }) => [name, name]));
  const other = systems[controls.other.value];
  const available = { other, judge: judges.length, reference: dataset.references.length };
  for (const select of [controls.sort, controls.marks]) {
    const options = [...select.options];
    for (const option of options) option.disabled = "requires" in option.dataset && !available[option.dataset.requires];
    if (select.selectedOptions[0].disabled) select.value = options.find((option) => !option.disabled).value;
  }
  const usesJudge = controls.sort.selectedOptions[0].dataset.requires === "judge";
  controls.judge.parentNode.hidden = !usesJudge;
  const judge = usesJudge ? getSelectedScore(controls.judge) : judges.find((score) => score.human);
  return { dataset, system, other, score: getSelectedScore(controls.score), judge, query: parseQuery(controls.query.value) };
}

// Return a system's score on a segment, oriented so that higher is better, or NaN if it is missing.
function getOrientedScore(system, score, segment) {
  return score.sign * (system.scores[score.column][segment] ?? NaN);
}

// Return by how much the selected system is better than the other one.
function getScoreDifference(segment) {
  return getOrientedScore(view.system, view.score, segment) - getOrientedScore(view.other, view.score, segment);
}

// Return a function from a segment to the z-score of the selected system, standardized over `segments`.
function createZScoreFunction(score, segments) {
  const values = segments.map((segment) => getOrientedScore(view.system, score, segment)).filter(Number.isFinite);
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const deviation = Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length) || 1;
  return (segment) => (getOrientedScore(view.system, score, segment) - mean) / deviation;
}

function sortSegments(segments) {
  const { system, score, judge } = view;
  const sort = controls.sort.value;
  if (sort === "order") return segments;
  let getKey = (segment) => getOrientedScore(system, score, segment);
  if (sort === "wins" || sort === "losses") getKey = getScoreDifference;
  if (sort === "over" || sort === "under") {
    const [getZScore, getJudgeZScore] = [score, judge].map((column) => createZScoreFunction(column, segments));
    getKey = (segment) => getZScore(segment) - getJudgeZScore(segment);
  }
  const sign = ["wins", "best", "over"].includes(sort) ? -1 : 1;
  const entries = segments.map((segment) => [sign * getKey(segment), segment]);
  return entries.sort(([a], [b]) => Number.isNaN(a) - Number.isNaN(b) || a - b || 0).map(([, segment]) => segment);
}

// Return the sorted segments that match the query, as groups of duplicates.
function searchSegments() {
  const { dataset, system, other, query } = view;
  const columns = [system.texts, other?.texts, dataset.sources, dataset.labels, ...dataset.references].filter(Boolean);
  const hasHypotheses = (segment) => system.texts[segment] !== null && other?.texts[segment] !== null;
  const matchesQuery = (segment) => !query.text || query.ids.includes(dataset.ids[segment])
    || columns.some((texts) => containsMatch(texts[segment], query));
  // Test sets contain duplicate segments, which would otherwise fill the first page.
  const getDuplicateKey = (segment) => JSON.stringify([
    ...columns.map((texts) => texts !== dataset.labels && texts[segment]),
    ...[view.score, view.judge].map((score) => score && getOrientedScore(system, score, segment)),
  ]);
  const groups = new Map();
  for (const segment of sortSegments([...dataset.ids.keys()].filter(hasHypotheses)).filter(matchesQuery)) {
    const key = controls.sort.value === "order" ? segment : getDuplicateKey(segment);
    if (groups.has(key)) groups.get(key).push(segment);
    else groups.set(key, [segment]);
  }
  return [...groups.values()];
}

function createLine(label, paragraph, className = "", scores = []) {
  highlightMatches(paragraph, view.query);
  const scoreList = createElement("span", {}, ...scores.map(([name, value]) =>
    createElement("div", {}, createElement("bdi", { title: name }, name), createElement("b", {}, value))));
  return createElement("div", { className: `line ${className}` }, createElement("bdi", {}, label), paragraph, scoreList);
}

function createSegmentHeader(segment, occurrenceCount) {
  const { dataset, system, other, score } = view;
  const occurrences = occurrenceCount > 1 ? ` · occurs ${occurrenceCount} times` : "";
  const label = `#${dataset.ids[segment]}${occurrences}${dataset.labels[segment]}`;
  const header = createElement("div", { className: "segment-header" }, createElement("bdi", { dir: "ltr", title: label }, label));
  highlightMatches(header, view.query);
  const difference = other ? getScoreDifference(segment) : NaN;
  if (!Number.isNaN(difference)) {
    const winner = createElement("bdi", {}, (difference > 0 ? system : other).name);
    const outcome = difference ? [winner, ` wins by ${Math.abs(difference).toFixed(score.digits)}`] : ["tie"];
    header.append(createElement("b", { className: difference ? "good" : "" }, ...outcome));
  }
  return header;
}

function createSegmentItem(duplicates) {
  const { dataset, system, other, score, judge } = view;
  const [segment] = duplicates;
  const marks = controls.marks.value;
  const item = createElement("li", { className: "card" }, createSegmentHeader(segment, duplicates.length));
  if (dataset.sources) item.append(createLine("Source", createParagraph(dataset.sources[segment], dataset.source_lang)));
  const references = dataset.references.map((texts) => texts[segment]).filter((text) => text.trim());
  references.forEach((text, index) => {
    const otherText = marks === "reference" && !other && index === 0 ? system.texts[segment] : null;
    item.append(createLine("Reference", createParagraph(text, dataset.lang, otherText)));
  });
  for (const [current, counterpart] of other ? [[system, other], [other, system]] : [[system]]) {
    const otherText = { other: counterpart?.texts[segment], reference: references[0] }[marks];
    const scores = [score, judge].filter(Boolean).map(
      ({ name, column, digits }) => [name, current.scores[column][segment]?.toFixed(digits) ?? "n/a"]);
    const margin = marks === "other" ? getOrientedScore(current, score, segment) - getOrientedScore(counterpart, score, segment) : -1;
    const className = margin > 0 ? "good" : margin < 0 ? "bad" : "";
    item.append(createLine(current.name, createParagraph(current.texts[segment], dataset.lang, otherText), className, scores));
    item.lastChild.append(...(current.penalties[segment] ?? []).map((text) => createElement("small", { className: "penalty" }, text)));
  }
  return item;
}

// Return the entries of the key to the colors of the marked words.
function createMarkKey() {
  const entries = {
    other: [["good", "only in the translation that scores better"], ["bad", "only in the one that scores worse"], ["", "differs in a tie"]],
    reference: [["bad", "not in the reference"], ...(view.other ? [] : [["", "missing from the translation"]])],
    none: [],
  }[controls.marks.value];
  return entries.map(([className, label]) => createElement("span", { className }, createElement("mark", {}, "word"), ` ${label}`));
}

// Store the view in the browser's history entry, which survives a reload.
function saveView() {
  const values = Object.fromEntries([...controls].map(({ name, value }) => [name, value]));
  history.replaceState({ values, visibleCount }, "");
}

// Set controls by name. `system` is first in `values`, since the options of the other controls depend on it.
function setControls(values) {
  for (const [name, value] of Object.entries(values)) {
    const control = controls[name];
    if (!control.options || [...control.options].some((option) => option.value === String(value))) control.value = value;
    syncControls();
  }
}

function handleChange({ target }) {
  if (target === controls.query) return;
  const swapsSystems = target === controls.system && systems[target.value] === view.other;
  if (swapsSystems) setControls({ system: target.value, other: systems.indexOf(view.system) });
  updateView();
}

function showNextPage() {
  const page = matches.slice(visibleCount, visibleCount + PAGE_SIZE);
  document.getElementById("segments").append(...page.map(createSegmentItem));
  visibleCount += page.length;
  const order = controls.sort.selectedOptions[0].textContent.toLowerCase();
  const counts = `${matches.slice(0, visibleCount).flat().length} of ${matches.flat().length.toLocaleString("en")}`;
  document.getElementById("count").textContent = matches.length
    ? `${counts} segments · ${order} · ${view.score.name}`
    : "No segment matches.";
  document.getElementById("more").hidden = visibleCount === matches.length;
  saveView();
}

// List the words whose `counts` are furthest above (`sign` 1) or below (`sign` -1) their `otherCounts`.
function createWordList({ title, className, counts, otherCounts, sign, formatCounts }) {
  const { words, lang } = view.dataset;
  // A smoothed z-score: a raw difference would favor the most frequent words, and a ratio the rarest.
  const getZScore = (word) => sign * (counts[word] - otherCounts[word]) / Math.sqrt(counts[word] + otherCounts[word] + 8);
  const ranked = [...words.texts.keys()].filter((word) => getZScore(word) > 0).sort((a, b) => getZScore(b) - getZScore(a));
  const buttons = ranked.slice(0, WORD_LIST_SIZE).map((word) => {
    const onclick = () => { controls.query.value = `"${words.texts[word]}"`; updateView(); };
    const countLabel = createElement("small", {}, formatCounts(counts[word], otherCounts[word]));
    return createElement("button", { onclick }, createElement("bdi", { lang: lang ?? "" }, words.texts[word]), countLabel);
  });
  const caption = createElement("figcaption", {}, ...title, createElement("small", {}, words.scope));
  const content = buttons.length ? buttons : [createElement("small", {}, "None.")];
  return createElement("figure", { className: `card ${className}` }, caption, ...content);
}

function createWordLists() {
  const { dataset, system, other } = view;
  if (!dataset.words) return [];
  if (!other) {
    return [createWordList({
      title: ["Reference words most often missed "], className: "bad",
      counts: system.match_counts, otherCounts: dataset.words.counts, sign: -1,
      formatCounts: (matchCount, total) => `missed ${total - matchCount} of ${total}`,
    })];
  }
  return [[system, other], [other, system]].map(([current, counterpart]) => createWordList({
    title: ["Words that ", createElement("bdi", {}, current.name), " gets right more often "], className: "good",
    counts: current.match_counts, otherCounts: counterpart.match_counts, sign: 1,
    formatCounts: (count, otherCount) => `${count} to ${otherCount}`,
  }));
}

function updateView() {
  view = syncControls();
  matches = searchSegments();
  visibleCount = 0;
  document.getElementById("segments").replaceChildren();
  document.getElementById("words").replaceChildren(...createWordLists());
  document.getElementById("mark-key").replaceChildren(...createMarkKey());
  showNextPage();
}

setOptions(controls.system, systems.map(({ name, dataset }, index) => [index, dataset.name ? `${dataset.name} · ${name}` : name]));
const savedView = history.state;
const initialValues = { system: systems[0].name, ...data.initial_controls };
for (const name of ["system", "other"]) {
  const index = systems.findIndex((system) => system.name === initialValues[name]);
  if (index >= 0) initialValues[name] = index;
}
setControls(savedView?.values ?? initialValues);
form.addEventListener("input", (event) => event.target === controls.query && updateView());
form.addEventListener("change", handleChange);
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("more").addEventListener("click", showNextPage);
window.addEventListener("hashchange", saveView);
updateView();
while (visibleCount < Math.min(savedView?.visibleCount, matches.length)) showNextPage();
