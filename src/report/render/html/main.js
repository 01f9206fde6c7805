// The controls, and what the mouse and keys do.

const form = byId("controls");
const fields = [...form.elements].filter((field) => field.name);
let family = families[0];
/** Subjects that the reader opened or closed, against `openByDefault`. */
let toggled = new Set();
let openByDefault = false;

const valueOf = (field) => (field.type === "checkbox" ? (field.checked ? "on" : "") : field.value.trim());
const readFilters = () => Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function drawFamilies(selections, shown) {
  [...byId("families").children].forEach((button, index) => {
    button.ariaPressed = selections[index] === shown;
    button.disabled = !selections[index].probes.length;
    button.lastChild.textContent = selections[index].probes.length;
  });
}

function refresh() {
  const filters = readFilters();
  const selections = families.map((name) => select(name, filters));
  const found = selections.filter((selection) => selection.probes.length);
  const shown = found.find((selection) => selection.family === family) ?? found[0] ?? { columns: [], probes: [] };
  drawFamilies(selections, shown);
  drawGrid(shown, linesOf(shown.probes, (subject) => openByDefault !== toggled.has(subject)));
  byId("empty").hidden = lines.length > 0;
  byId("fold").textContent = openByDefault ? "Collapse all" : "Expand all";
  byId("count").textContent = `${counted(shown.probes.length, "probe")} on ${counted(columns.length, "config")}`;
}

function restart(open) {
  openByDefault = open;
  toggled = new Set();
  cursor.line = 0;
  scroller.scrollTop = 0;
  byId("panel").hidden = true;
  refresh();
}

/** Whoever narrows the probes wants to see them, and a short list needs no folding. */
function applyFilters() {
  const filters = readFilters();
  restart(Boolean(filters.q || filters.status || filters.differences) || data.probes.length <= 40);
}

/** The address holds the filters, so that a view can be sent to someone. */
function changeView() {
  const view = { ...readFilters(), family: family === families[0] ? "" : family };
  history.replaceState(null, "", `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`);
  applyFilters();
}

function restoreView() {
  const view = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) {
    if (field.type === "checkbox") field.checked = view.has(field.name);
    else field.value = view.get(field.name) ?? "";
  }
  family = view.get("family") ?? families[0];
  applyFilters();
}

function showCursor() {
  const { probe } = lines[cursor.line];
  if (probe) showDetails(probe, columns[cursor.column - 1], columns);
}

function activate() {
  const { probe, subject } = lines[cursor.line];
  if (probe) {
    showCursor();
  } else {
    if (!toggled.delete(subject)) toggled.add(subject);
    refresh();
  }
  revealCursor();
}

function closeDetails() {
  byId("panel").hidden = true;
  grid.focus({ preventScroll: true });
}

grid.addEventListener("keydown", (event) => {
  if (event.altKey || event.metaKey) return;
  const moves = {
    ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
    PageUp: [-linesInView(), 0], PageDown: [linesInView(), 0],
    Home: event.ctrlKey ? [-Infinity, 0] : [0, -Infinity],
    End: event.ctrlKey ? [Infinity, 0] : [0, Infinity],
  };
  if (event.key === "Enter" || event.key === " ") {
    activate();
  } else if (moves[event.key]) {
    const [down, right] = moves[event.key];
    cursor.line = Math.max(0, Math.min(cursor.line + down, lines.length - 1));
    cursor.column = Math.max(0, Math.min(cursor.column + right, columns.length));
    if (!byId("panel").hidden) showCursor();
    revealCursor();
  } else {
    return;
  }
  event.preventDefault();
});

body.addEventListener("click", (event) => {
  const cell = event.target.closest("td, th");
  if (!cell) return;
  Object.assign(cursor, { line: cell.parentNode.line, column: cell.cellIndex });
  activate();
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !byId("panel").hidden) closeDetails();
  if (event.key === "/" && event.target.type !== "search") {
    event.preventDefault();
    form.elements.q.select();
  }
});
addEventListener("resize", refresh);
addEventListener("hashchange", restoreView);
form.addEventListener("input", changeView);
byId("close").addEventListener("click", closeDetails);
byId("fold").addEventListener("click", () => restart(!openByDefault));
byId("empty").querySelector("button").addEventListener("click", () => {
  form.reset();
  changeView();
});

const toolchains = [...new Set(data.columns.map((column) => column.toolchain))].filter(Boolean);
byId("toolchains").textContent = `Toolchains: ${data.toolchains}`;
form.elements.toolchain.append(...toolchains.map((name) => element("option", { value: name }, name)));
form.elements.toolchain.parentNode.hidden = toolchains.length < 2;
for (const [id, noun] of [["notes", "note"], ["changes", "kernel change"]]) {
  byId(id).hidden = !data[id].length;
  byId(id).querySelector("summary").textContent = counted(data[id].length, noun);
  byId(id).querySelector("ul").append(...data[id].map((text) => element("li", {}, text)));
}
byId("families").hidden = families.length < 2;
for (const name of families) {
  const button = element("button", { type: "button" }, name, element("small", {}));
  button.addEventListener("click", () => {
    family = name;
    changeView();
  });
  byId("families").append(button);
}
restoreView();
