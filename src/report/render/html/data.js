// The data, and how to read it. It reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const distinct = (items) => [...new Set(items)];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** The parts of a command, which break only between words. */
const commandWords = (text) => text.split(/( )/).map((word) => (word === " " ? word : element("span", {}, word)));

const data = JSON.parse(byId("data").textContent);
const families = distinct(data.columns.map((column) => column.family));
const MISSING = data.cells[0];

/** `data.cells` holds each distinct cell once; a probe lists an index for each column from its first. */
const cellAt = (probe, column) => data.cells[probe.cells[column.index - probe.from] ?? 0];
const questionAt = (probe, column) => probe.questions[probe.asked?.[column.index - probe.from] ?? 0];
const toolAt = (probe, column) => cellAt(probe, column).toolchain ?? column.toolchain;
const isVerdict = (cell) => ["supported", "unsupported", "misleading"].includes(cell.status);
const isAccepted = (cell) => ["supported", "misleading"].includes(cell.status);

/** Each variant that a column was sent, with the index of its text. */
function sentAt(probe, column) {
  const snippets = cellAt(probe, column).absent ? [] : (questionAt(probe, column)?.snippets ?? []);
  return snippets.filter(([, text]) => text !== null);
}

/** What a diff found between a column and its counterpart. */
const changesAt = (probe, column) =>
  (probe.changes ?? []).filter(([pair]) => pair.includes(column.index)).map(([, text]) => data.texts[text]);

data.columns.forEach((column, index) => (column.index = index));
for (const probe of data.probes) {
  probe.snippets = probe.questions.flatMap(({ snippets }) => snippets).filter(([, text]) => text !== null);
  probe.families = new Set(data.columns.filter((column) => !cellAt(probe, column).absent).map((column) => column.family));
}

function globOf(word) {
  const escaped = word.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  return /[*?]/.test(word) && new RegExp(`^${escaped.replace(/\*+/g, ".*").replace(/\?/g, ".")}$`, "i");
}
