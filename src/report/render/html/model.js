// What to show: the data, the filters, and the lines and columns that they leave.

const data = JSON.parse(document.getElementById("data").textContent);
const families = [...new Set(data.columns.map((column) => column.family))];

/** `data.cells` holds each distinct cell once; a probe lists one index for each column. */
const cellAt = (probe, column) => data.cells[probe.cells[column.index]];
const isVerdict = (cell) => ["supported", "unsupported", "misleading"].includes(cell.status);

data.columns.forEach((column, index) => (column.index = index));
for (const probe of data.probes) {
  probe.words = [probe.id, probe.doc, ...probe.snippets.map(({ source }) => source)].join(" ").toLowerCase();
  probe.families = new Set(data.columns.filter((column) => !cellAt(probe, column).absent).map((column) => column.family));
}

/** A word with `*` or `?` must match a whole name; any other may be part of the text. */
function matcher(word) {
  if (!/[*?]/.test(word)) return (name, text) => text.includes(word);
  const escaped = word.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  const glob = new RegExp(`^${escaped.replace(/\*+/g, ".*").replace(/\?/g, ".")}$`, "i");
  return (name) => glob.test(name);
}
const matchers = (text) => text.toLowerCase().split(/[\s,;]+/).filter(Boolean).map(matcher);

function hasStatus(cells, status) {
  if (status !== "everywhere") return cells.some((cell) => cell.status === status);
  return cells.every((cell) => cell.status === "supported" || cell.status === "unknown");
}

/** Errors and missing cells are no answer, so they make no difference. */
function differs(cells) {
  const answers = cells.filter(isVerdict);
  return answers.some((cell) => ["status", "value", "variant", "kernels"].some((key) => `${cell[key]}` !== `${answers[0][key]}`));
}

/** The columns and probes of one family that pass the filters. */
function select(family, filters) {
  const targets = matchers(filters.targets);
  const words = matchers(filters.q);
  const columns = data.columns.filter(
    (column) =>
      column.family === family &&
      (!filters.toolchain || column.toolchain === filters.toolchain) &&
      (!targets.length || targets.some((matches) => matches(column.target, column.label.toLowerCase()))),
  );
  const probes = data.probes.filter((probe) => {
    if (!probe.families.has(family) || !words.every((matches) => matches(probe.id, probe.words))) return false;
    const cells = columns.map((column) => cellAt(probe, column));
    return (
      cells.some((cell) => cell.status !== "missing") &&
      (!filters.status || hasStatus(cells, filters.status)) &&
      (!filters.differences || differs(cells))
    );
  });
  return { family, columns, probes };
}

/** A heading line for each subject, followed by its probes where it is open. */
function linesOf(probes, isOpen) {
  const subjects = new Map();
  for (const probe of probes) {
    if (!subjects.has(probe.subject)) subjects.set(probe.subject, []);
    subjects.get(probe.subject).push(probe);
  }
  return [...subjects].flatMap(([subject, members]) => {
    const heading = { subject, members, open: isOpen(subject) };
    return heading.open ? [heading, ...members.map((probe) => ({ probe }))] : [heading];
  });
}

/** How many of a subject's probes one column supports. */
function tally(members, column) {
  const cells = members.map((probe) => cellAt(probe, column));
  const count = (status) => cells.filter((cell) => cell.status === status).length;
  const yes = count("supported");
  const answered = yes + count("unsupported") + count("misleading");
  if (count("error")) return { status: "error", text: answered ? `${yes}/${answered}!` : "!" };
  if (!answered) return count("unknown") ? { status: "unknown", text: "?" } : { status: "missing", text: "" };
  const status = yes === answered ? "supported" : yes ? "partial" : count("misleading") ? "misleading" : "unsupported";
  return { status, text: `${yes}/${answered}`, share: yes / answered };
}
