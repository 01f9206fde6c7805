// The details of one cell.

const VERDICTS = {
  supported: "✓ Supported",
  emulated: "Supported, but emulated",
  misleading: "≠ Misleading",
  unsupported: "– Unsupported",
  error: "! Error: no answer",
  unknown: "? Target unknown to the toolchain",
  other: "○ The answer is about another text than the one that matched",
  missing: "Not probed",
};
const LOWERINGS = {
  native: "Native: the chip has an instruction for it.",
  emulated: "Emulated: the toolchain builds it from other instructions.",
};
const kindOf = (cell) => (cell.lowering === "emulated" ? "emulated" : cell.status);

const section = (title, text, tag = "pre", className = "") =>
  text ? [element("h3", {}, title), element(tag, { className }, text)] : [];
const remark = (text) => (text ? [element("p", { className: "remark" }, text)] : []);
const titled = (title, variant) => (variant ? `${title}, variant ${variant}` : title);

/** The accepted variant, or all that were sent where none was. Then any other that the search matched. */
function snippets(entry, column) {
  const cell = cellAt(entry, column);
  const sent = sentAt(entry, column);
  const own = sent.filter(([variant]) => !isAccepted(cell) || variant === (cell.variant ?? null));
  const isSample = own.length > 0 && questionAt(entry, column).isSample;
  const textOf = (index) => (isSample ? data.texts[index].replace(/\{\{ *n *\}\}/g, cell.value ?? "N") : data.texts[index]);
  const matched = wantedAt(entry, column).filter((snippet) => !own.includes(snippet));
  return [
    ...own.flatMap(([variant, text]) => section(titled(isSample ? "Sample snippet" : "Snippet", variant), textOf(text), "pre", "snippet")),
    ...remark(isSample && "This matrix is of an older format, which kept only the first config's text. The command below shows this config's."),
    ...matched.flatMap(([variant, text]) => section(titled("What the search matched", variant), textOf(text), "pre", "matched")),
  ];
}

/** Each distinct text of a probe, with the columns that were sent it. */
function allSnippets(entry, columns) {
  const texts = new Map();
  for (const column of columns) {
    for (const snippet of sentAt(entry, column)) {
      if (!texts.has(`${snippet}`)) texts.set(`${snippet}`, { snippet, names: [] });
      texts.get(`${snippet}`).names.push(column.label);
    }
  }
  const title = entry.questions.some(({ isSample }) => isSample) ? "Sample snippet" : "Snippet";
  return [...texts.values()].flatMap(({ snippet: [variant, text], names }) => [
    ...section(titled(title, variant), data.texts[text], "pre", "snippet"),
    ...remark(names.length < columns.length && `On ${names.join(", ")}`),
  ]);
}

const placed = (messages) =>
  messages?.map(({ file, line, message }) => [file, line && `line ${line}`, message].filter(Boolean).join(": ")).join("\n");

const diagnostic = (cell, column) =>
  cell.absent ? (column.diagnostic ?? column.notes.join("\n")) : (placed(cell.errors) ?? cell.diagnostic);

/** The options come quoted for a shell. A checked file has no explanation. */
function explainCommand(probe, column) {
  const { lang, file, isForeign } = questionAt(probe, column) ?? {};
  const options = column.options[lang];
  if (!options || cellAt(probe, column) === MISSING || !/^\w[\w.:=+-]*$/.test(probe.id)) return [];
  return [
    element("h3", {}, "To ask again"),
    element("pre", { className: "command" }, ...commandWords(["asmcaps explain", probe.id, file, options].filter(Boolean).join(" "))),
    ...remark(isForeign && "This probe is not built in, or has changed since. Give its file with --probes, after the id."),
  ];
}

function describeCell(entry, column, columns) {
  const cell = cellAt(entry, column);
  const working = columns.filter((other) => answerAt(entry, other).status === "supported");
  const answer = answerAt(entry, column);
  const unknownLowering = cell.lowering_unknown && `Unknown: ${cell.lowering_unknown}`;
  return [
    element("p", {}, element("span", { className: `verdict ${kindOf(cell)}` }, VERDICTS[kindOf(cell)]), `on ${column.label}`),
    ...remark([column.products, ...column.traits.filter((text) => /^wave/.test(text))].filter(Boolean).join(" · ")),
    ...(answer.status === "other" ? [element("p", { className: "other" }, VERDICTS.other)] : []),
    ...section("Changed", changesAt(entry, column).join("\n"), "pre", "change"),
    ...section("Limit", cell.value?.toString(), "p"),
    ...section("Lowest PTX version", cell.lowest_ptx, "p"),
    ...section("Lowering", LOWERINGS[cell.lowering] ?? unknownLowering, "p"),
    ...section("Machine instructions", data.texts[cell.instructions], "pre", "instructions"),
    ...section("Native variants", cell.native_fallbacks?.join(", "), "p"),
    ...section("Use instead", cell.use_instead),
    ...section(cell.status === "misleading" ? "Why" : "Diagnostic", diagnostic(cell, column)),
    ...snippets(entry, column),
    ...section("Warnings", placed(cell.warnings)),
    ...section("Kernels", cell.kernels?.join("\n")),
    ...section("Other variants that work", cell.fallbacks?.join(", "), "p"),
    ...section("Alias of", cell.alias_of),
    ...section("Answered by", cell.answered_by),
    ...section("Forms", cell.forms?.join(", "), "p"),
    // A PTX instruction or a builtin that was asked by name has its snippet here.
    ...section(cell.encoding || sentAt(entry, column).length ? "As the tool spells it" : "Snippet", cell.text),
    ...section("Encoding", cell.encoding),
    ...section("Toolchain", toolAt(entry, column), "p"),
    ...section("Unconfirmed", cell.confirmed === false && "No second tool was there to check the output.", "p"),
    ...(answer.status === "supported" ? [] : section("Supported on", working.map((other) => other.label).join(", "), "p")),
    ...explainCommand(entry, column),
  ];
}

/** With no column, the probe alone. */
function showDetails(entry, column, columns) {
  const linked = /^https?:\/\//.test(entry.link ?? "");
  byId("detail").replaceChildren(
    element("h2", {}, entry.id),
    element("p", {}, entry.doc, " ", linked ? element("a", { href: entry.link, rel: "noreferrer" }, "Specification") : ""),
    ...(column ? describeCell(entry, column, columns) : allSnippets(entry, columns)),
  );
  byId("panel").hidden = false;
  byId("panel").scrollTop = 0;
}
