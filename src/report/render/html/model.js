// What to show: the filters, and the lines and columns that they leave.

const lowerTexts = data.texts.map((text) => text.toLowerCase());
const wordsOf = (text) => text.toLowerCase().split(/[\s,;]+/).filter(Boolean);

/** A word with `*` or `?` must match a whole id or a whole word of a snippet; any other may be part of one. */
function searcher(word) {
  const glob = globOf(word);
  const known = [];
  const isIn = (text) => (glob ? text.split(/[^\w.:]+/).some((part) => glob.test(part)) : text.includes(word));
  return {
    inId: (probe) => (glob ? glob.test(probe.id) : probe.id.toLowerCase().includes(word)),
    inDoc: (probe) => !glob && probe.doc.toLowerCase().includes(word),
    inText: (index) => (known[index] ??= isIn(lowerTexts[index])),
    isCode: word.includes("_"),
  };
}

/**
 * The probe as an entry of the table, if it has every word. Where a word picks out some of its texts,
 * the entry is about those alone, since another variant's yes is no answer to that search.
 */
function entryFor(probe, words, tool) {
  const inTexts = (word) => probe.snippets.some(([, text]) => word.inText(text));
  if (!words.every((word) => word.inId(probe) || word.inDoc(probe) || inTexts(word))) return null;
  const picking = words.filter((word) => !word.inId(probe) && (word.isCode || !word.inDoc(probe)) && inTexts(word));
  const having = (amount) => probe.snippets.filter(([, text]) => picking[amount]((word) => word.inText(text)));
  const picked = having("every").length ? having("every") : having("some");
  const variants = distinct(picked.map(([variant]) => variant));
  const isWhole = probe.snippets.every(([variant]) => variants.includes(variant));
  return {
    ...probe,
    tool,
    wanted: picking.length ? new Set(picked.map(([, text]) => text)) : null,
    variants: isWhole ? "" : variants.join(", "),
  };
}

const wantedAt = (entry, column) => sentAt(entry, column).filter(([, text]) => entry.wanted?.has(text));

/** The cell as the filters leave it. The status `other` says that the answer is about another text. */
function answerAt(entry, column) {
  const cell = cellAt(entry, column);
  if (entry.tool && toolAt(entry, column) !== entry.tool) return MISSING;
  if (!entry.wanted || !isVerdict(cell)) return cell;
  const variants = wantedAt(entry, column).map(([variant]) => variant);
  if (isAccepted(cell) ? variants.includes(cell.variant ?? null) : variants.length) return cell;
  const variant = cell.fallbacks?.find((name) => variants.includes(name));
  if (!variant) return { status: "other" };
  return { status: "supported", variant, lowering: cell.native_fallbacks?.includes(variant) ? "native" : undefined };
}

const SHOWN = {
  everywhere: (cells) => cells.every((cell) => cell.status === "supported"),
  native: (cells) => cells.some((cell) => cell.lowering === "native"),
  emulated: (cells) => cells.some((cell) => cell.lowering === "emulated"),
};
const hasStatus = (cells, status) => SHOWN[status]?.(cells) ?? cells.some((cell) => cell.status === status);

/** Errors and missing cells are no answer, so they make no difference. Nor does what only one side recorded. */
function differs(entry, cells, columns) {
  if (data.isDiff) return columns.some((column) => changesAt(entry, column).length);
  const answers = cells.filter((cell) => isVerdict(cell) || cell.status === "other");
  const vary = (values) => values.some((value) => `${value}` !== `${values[0]}`);
  if (["status", "value", "variant"].some((key) => vary(answers.map((cell) => cell[key])))) return true;
  if (["lowering", "forms", "kernels"].some((key) => vary(answers.map((cell) => cell[key]).filter(Boolean)))) return true;
  // Bytes differ from chip to chip as a matter of course, but not from tool to tool.
  const bytes = new Map();
  return cells.some(({ encoding }, index) => {
    const { name } = columns[index];
    if (encoding && !bytes.has(name)) bytes.set(name, encoding);
    return encoding && bytes.get(name) !== encoding;
  });
}

/** For each family, the columns and entries that pass the filters. */
function select(filters) {
  const terms = readTargets(filters.targets);
  const named = new Set(terms.flatMap((term) => term.columns));
  const words = wordsOf(filters.q).map(searcher);
  const entries = data.probes.map((probe) => entryFor(probe, words, filters.toolchain)).filter(Boolean);
  return families.map((family) => {
    const chosen = data.columns.filter(
      (column) =>
        column.family === family &&
        (!filters.toolchain || column.tools.includes(filters.toolchain)) &&
        (!terms.length || named.has(column)),
    );
    // A column with no answers would leave nothing that is supported everywhere.
    const unknown = chosen.filter((column) => filters.status === "everywhere" && column.status === "unknown_target");
    const columns = chosen.filter((column) => !unknown.includes(column));
    const probes = entries.filter((entry) => {
      if (!entry.families.has(family)) return false;
      const cells = columns.map((column) => answerAt(entry, column));
      return (
        cells.some((cell) => cell !== MISSING) &&
        (!filters.status || hasStatus(cells, filters.status)) &&
        (!filters.differences || differs(entry, cells, columns))
      );
    });
    return { family, columns, unknown, probes };
  });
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
  const cells = members.map((entry) => answerAt(entry, column));
  const count = (status) => cells.filter((cell) => cell.status === status).length;
  const yes = count("supported");
  const answered = yes + count("unsupported") + count("misleading");
  const text = `${SHOWN.emulated(cells) ? "~" : ""}${yes}/${answered}`;
  if (count("error")) return { status: "error", text: answered ? `${text}!` : "!" };
  if (!answered) return { status: ["unknown", "other"].find(count) ?? "missing" };
  const status = yes === answered ? "supported" : yes ? "partial" : count("misleading") ? "misleading" : "unsupported";
  return { status, text, share: yes / answered };
}
