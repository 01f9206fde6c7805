// The view, which the address holds, so that it can be reloaded, sent to someone, and undone with Back.

const form = byId("controls");
const fields = [...form.elements].filter((field) => field.name);
const panel = byId("panel");

const view = {
  family: families[0],
  /** "all" or "none", where the reader overrode the default. */
  open: "",
  /** Subjects that the reader opened or closed, against the rest. */
  toggled: new Set(),
};
/** What made the newest entry of the history, if more of the same should replace it. */
let lastCause = null;

const valueOf = (field) => (field.type === "checkbox" ? (field.checked ? "on" : "") : field.value.trim());
const readFilters = () => Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
const scrollPosition = () => ({ top: scroller.scrollTop, left: scroller.scrollLeft });

/** Whoever narrows the probes wants to see them, and a short list needs no folding. */
function isOpenByDefault() {
  const { q, status, differences } = readFilters();
  return view.open ? view.open === "all" : Boolean(q || status || differences) || data.probes.length <= 40;
}

function refresh() {
  const filters = readFilters();
  const selections = select(filters);
  const found = selections.filter((selection) => selection.probes.length);
  const shown = found.find((selection) => selection.family === view.family) ?? found[0] ?? { columns: [], probes: [] };
  [...byId("families").children].forEach((button, index) => {
    button.ariaPressed = selections[index] === shown;
    button.disabled = !selections[index].probes.length;
    button.lastChild.textContent = selections[index].probes.length;
  });
  byId("notices").replaceChildren(...notices(filters, selections));
  byId("empty").replaceChildren(...(found.length ? [] : whyEmpty(filters, view.family, clearFilters)));
  byId("other").hidden = !shown.probes.some((entry) => entry.wanted);
  const isOpen = isOpenByDefault();
  byId("fold").textContent = isOpen ? "Collapse all" : "Expand all";
  const hiddenFilters = Object.keys(FILTER_NAMES).filter((name) => filters[name]).length;
  byId("more").textContent = hiddenFilters ? `Filters (${hiddenFilters})` : "Filters";
  byId("count").textContent = `${counted(shown.probes.length, "probe")} on ${counted(shown.columns.length, "config")}`;
  drawGrid(shown, linesOf(shown.probes, (subject) => isOpen !== view.toggled.has(subject)));
}

function showCursor() {
  const { probe } = lines[cursor.line];
  if (probe) showDetails(probe, columns[cursor.column - 1], columns);
  else panel.hidden = true;
}

/** Adds the view to the history. A run of one `cause`, such as typing a word, is one step. */
function remember(cause = null) {
  const cell = panel.hidden ? {} : { probe: lines[cursor.line].probe.id, config: columns[cursor.column - 1]?.label };
  const settings = { ...readFilters(), family: view.family === families[0] ? "" : view.family, open: view.open, ...cell };
  const pairs = [...Object.entries(settings).filter(([, value]) => value), ...[...view.toggled].map((subject) => ["toggled", subject])];
  const address = `${new URLSearchParams(pairs)}`;
  if (address === location.hash.slice(1)) return;
  history[cause && cause === lastCause ? "replaceState" : "pushState"](scrollPosition(), "", `#${address}`);
  lastCause = cause;
}

/** Starts from the top of another list. */
function restart(open, cause) {
  Object.assign(view, { open, toggled: new Set() });
  cursor.line = 0;
  scroller.scrollTop = 0;
  panel.hidden = true;
  refresh();
  remember(cause);
}

function clearFilters(names) {
  for (const field of fields.filter(({ name }) => names.includes(name))) setField(field, null);
  restart("");
}

function setField(field, value) {
  if (field.type === "checkbox") field.checked = value !== null;
  else field.value = value ?? "";
  // An option that this report lacks.
  if (field.selectedIndex < 0) field.value = "";
}

function restoreView() {
  const address = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) setField(field, address.get(field.name));
  const [id, label] = [address.get("probe"), address.get("config")];
  view.family = data.columns.find((column) => column.label === label)?.family ?? address.get("family") ?? families[0];
  view.open = address.get("open") ?? "";
  view.toggled = new Set(address.getAll("toggled"));
  const subject = data.probes.find((probe) => probe.id === id)?.subject;
  if (subject !== undefined) view.toggled[isOpenByDefault() ? "delete" : "add"](subject);
  lastCause = null;
  panel.hidden = true;
  refresh();

  const line = lines.findIndex(({ probe }) => probe?.id === id);
  const column = columns.findIndex((column) => column.label === label) + 1;
  const hasCell = line >= 0 && (column > 0 || label === null);
  if (hasCell) {
    Object.assign(cursor, { line, column });
    showCursor();
  }
  scroller.scrollTo(history.state ?? { top: 0, left: 0 });
  if (hasCell) revealCursor();
  else drawLines();
}

let scrollTimer;
scroller.addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(() => history.replaceState(scrollPosition(), ""), 200);
});
addEventListener("popstate", restoreView);
