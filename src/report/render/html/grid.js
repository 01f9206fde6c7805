// The table. Only the lines in view are in the document, so its size does not depend on the matrix.

const ROW_HEIGHT = 26;
const LINE_HEIGHT = 14;
const LETTER_WIDTH = 7.3;
const COLUMN_WIDTH = 40;
const WIDEST_COLUMN = 160;
const SPARE_LINES = 6;
const MARKS = { supported: "✓", emulated: "emu", other: "○", misleading: "≠", unsupported: "–", error: "!", unknown: "?", missing: "" };

const scroller = byId("scroller");
const grid = byId("grid");
const body = grid.tBodies[0];

/** Column 0 holds the names. */
const cursor = { line: 0, column: 0 };
let lines = [];
let columns = [];
let nameWidth = 0;
let rowHeight = ROW_HEIGHT;
let drawn = new Map();

function probeCell(entry, column) {
  const cell = answerAt(entry, column);
  const kind = kindOf(cell);
  const mark = cell.value === undefined ? MARKS[kind] : `${kind === "emulated" ? "~" : ""}${cell.value}`;
  const rank = (questionAt(entry, column)?.snippets ?? []).findIndex(([variant]) => variant === cell.variant) + 1;
  const changes = changesAt(entry, column);
  const answer = [VERDICTS[kind], cell.value, cell.variant].filter((part) => part != null).join(", ");
  const title = [`${column.label}: ${answer}`, ...changes].join("\n");
  const node = element("td", { className: changes.length ? `${kind} changed` : kind, title }, mark);
  if (mark.length > 4) node.style.fontSize = `${Math.max(7, 56 / mark.length)}px`;
  if (rank > 1) node.append(element("sup", {}, rank));
  return node;
}

function subjectCell(members, column) {
  const { status, text = MARKS[status], share } = tally(members, column);
  const node = element("td", { className: status, title: `${column.label}: ${text || VERDICTS.missing}` }, text);
  if (status === "partial") node.style.setProperty("--share", `${share * 100}%`);
  if (text.length > 5) node.style.fontSize = `${56 / text.length}px`;
  return node;
}

const variantTag = (entry) => entry.variants && ` as ${entry.variants}`;

function rowFor(index) {
  const { probe, subject, members, open } = lines[index];
  const name = probe
    ? element("th", { scope: "row", title: `${probe.id}\n${probe.doc}` }, element("div", {}, probe.id, element("em", {}, variantTag(probe))))
    : element("th", { scope: "row", ariaExpanded: open }, element("div", {}, subject, element("small", {}, members.length)));
  const cells = columns.map((column) => (probe ? probeCell(probe, column) : subjectCell(members, column)));
  return element("tr", { className: probe ? "probe" : "subject", ariaRowIndex: index + 2, line: index }, name, ...cells);
}

function spacer(count) {
  const row = element("tr", { ariaHidden: true });
  row.style.height = `${count * rowHeight}px`;
  return row;
}

const linesInView = () => Math.max(1, Math.floor((scroller.clientHeight - grid.tHead.offsetHeight) / rowHeight));

function drawLines() {
  const top = Math.floor(scroller.scrollTop / rowHeight);
  const end = Math.min(lines.length, top + linesInView() + SPARE_LINES);
  const start = Math.max(0, Math.min(top, end - linesInView()) - SPARE_LINES);
  const rows = new Map();
  for (let index = start; index < end; index++) rows.set(index, drawn.get(index) ?? rowFor(index));
  drawn = rows;
  body.replaceChildren(spacer(start), ...rows.values(), spacer(lines.length - end));

  byId("cursor")?.removeAttribute("id");
  const current = rows.get(cursor.line)?.cells[cursor.column];
  if (current) current.id = "cursor";
  [...grid.tHead.rows[0].cells].forEach((heading, index) => heading.classList.toggle("current", index === cursor.column));
}

/** Names differ at their ends, so rows grow to hold them whole. Only a name of over five lines is cut. */
function fitNames(entries) {
  const isNarrow = innerWidth <= 600;
  const padding = isNarrow ? 14 : 42;
  const longest = entries.reduce((most, entry) => Math.max(most, entry.id.length + variantTag(entry).length, entry.subject.length + 6), 20);
  nameWidth = Math.min(padding + longest * LETTER_WIDTH + 1, 480, innerWidth * (isNarrow ? 0.5 : 0.45));
  const count = Math.min(5, Math.ceil(longest / Math.floor((nameWidth - padding) / LETTER_WIDTH)));
  rowHeight = Math.max(ROW_HEIGHT, count * LINE_HEIGHT + 4);
  grid.style.setProperty("--row", `${rowHeight}px`);
}

/** Headings are turned on their side where they would not fit, if there is height for that. Gives a column's least width. */
function drawHeadings() {
  const headings = columns.map((column) => {
    const traits = column.traits.map((text) => element("span", {}, text));
    const parts = [element("b", {}, column.target), element("small", { className: "traits" }, ...traits)];
    const label = element("div", {}, ...parts, element("small", { className: "products" }, column.products));
    return element("th", { scope: "col", title: [column.label, column.products].filter(Boolean).join("\n") }, label);
  });
  const corner = element("th", { scope: "col", ariaLabel: "Probe" });
  corner.style.width = `${nameWidth}px`;
  grid.tHead.replaceChildren(element("tr", { ariaRowIndex: 1 }, corner, ...headings));
  const widths = columns.flatMap((column) => [column.target.length * 6.7, ...column.traits.map((text) => text.length * 6.1)]);
  const needed = Math.ceil(Math.min(WIDEST_COLUMN, widths.reduce((most, width) => Math.max(most, width + 6), 60)));
  const isLevel = nameWidth + columns.length * needed <= innerWidth - 16 || innerHeight <= 500;
  grid.tHead.classList.toggle("level", isLevel);
  return isLevel ? needed : COLUMN_WIDTH;
}

function drawGrid(selection, newLines) {
  columns = selection.columns;
  lines = newLines;
  drawn = new Map();
  cursor.line = Math.max(0, Math.min(cursor.line, lines.length - 1));
  cursor.column = Math.min(cursor.column, columns.length);

  fitNames(selection.probes);
  // The columns give way as the panel opens, down to what their headings need.
  const [least, most] = [drawHeadings(), WIDEST_COLUMN].map((width) => nameWidth + columns.length * width);
  grid.style.width = `clamp(${least}px, 100%, ${most}px)`;
  grid.ariaRowCount = lines.length + 1;
  grid.hidden = !lines.length;
  drawLines();
}

/** Scrolls the cursor out from under the sticky headings, or back from beyond the edges. */
function revealCursor() {
  const within = (position, least, most) => Math.min(Math.max(position, least), most);
  const top = cursor.line * rowHeight;
  scroller.scrollTop = within(scroller.scrollTop, top - (linesInView() - 1) * rowHeight, top);
  const heading = grid.tHead.rows[0].cells[cursor.column];
  if (cursor.column) {
    const right = heading.offsetLeft + heading.offsetWidth;
    scroller.scrollLeft = within(scroller.scrollLeft, right - scroller.clientWidth, heading.offsetLeft - nameWidth);
  }
  drawLines();
}

grid.setAttribute("aria-activedescendant", "cursor");
scroller.addEventListener("scroll", drawLines);
