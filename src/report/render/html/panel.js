// The details of one cell. The data reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const VERDICTS = {
  supported: "✓ Supported",
  misleading: "≠ Misleading: the chip lacks it, or does something else",
  unsupported: "– Unsupported",
  error: "! Error: no answer",
  unknown: "? Target unknown to the toolchain",
  missing: "Not probed",
};

const section = (title, text, tag = "pre") => (text ? [element("h3", {}, title), element(tag, {}, text)] : []);

/** The accepted variant, or all of them where none was. */
function snippets(probe, cell) {
  const chosen = probe.snippets.filter(({ variant }) => variant === cell.variant);
  return (chosen.length ? chosen : probe.snippets).flatMap(({ variant, source }) =>
    section(variant ? `Snippet, variant ${variant}` : "Snippet", source),
  );
}

function diagnostic(cell, column) {
  if (cell.absent) return column.diagnostic ?? column.notes.join("\n");
  const placed = cell.errors?.map(({ file, line, message }) => [file, line && `line ${line}`, message].filter(Boolean).join(": "));
  return placed?.join("\n") ?? cell.diagnostic;
}

/** Only for names that a shell takes as they are. A checked file has no snippets, and no explanation. */
function explainCommand(probe, column) {
  const isPlain = [probe.id, column.name].every((word) => /^\w[\w.:=+-]*$/.test(word));
  return isPlain && probe.snippets.length > 0 && `asmcaps explain ${probe.id} --target ${column.name}`;
}

function describeCell(probe, column, columns) {
  const cell = cellAt(probe, column);
  const working = columns.filter((other) => cellAt(probe, other).status === "supported");
  return [
    element("p", {}, element("span", { className: `verdict ${cell.status}` }, VERDICTS[cell.status]), `on ${column.label}`),
    ...section("Limit", cell.value?.toString(), "p"),
    ...section("Lowest PTX version", cell.lowest_ptx, "p"),
    ...section("Use instead", cell.use_instead),
    ...snippets(probe, cell),
    ...section("Diagnostic", diagnostic(cell, column)),
    ...section("Kernels", cell.kernels?.join("\n")),
    ...section("Other variants that work", cell.fallbacks?.join(", "), "p"),
    ...section("Alias of", cell.alias_of),
    ...section("Forms", cell.forms?.join(", "), "p"),
    ...section("As the tool spells it", cell.text),
    ...section("Encoding", cell.encoding),
    ...section("Toolchain", cell.toolchain ?? column.toolchain, "p"),
    ...section("Unconfirmed", cell.confirmed === false && "No second tool was there to check the output.", "p"),
    ...(cell.status === "supported" ? [] : section("Supported on", working.map((other) => other.label).join(", "), "p")),
    ...section("For this config's exact snippet and command", explainCommand(probe, column)),
  ];
}

/** With no column, the probe alone. */
function showDetails(probe, column, columns) {
  const linked = /^https?:\/\//.test(probe.link ?? "");
  byId("detail").replaceChildren(
    element("h2", {}, probe.id),
    element("p", {}, probe.doc, " ", linked ? element("a", { href: probe.link, rel: "noreferrer" }, "Specification") : ""),
    ...(column ? describeCell(probe, column, columns) : snippets(probe, {})),
  );
  byId("panel").hidden = false;
}
