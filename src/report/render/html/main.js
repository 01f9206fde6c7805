// What the mouse and keys do, and the start.

let isFollowing = false;

function activate() {
  const { probe, subject } = lines[cursor.line];
  if (!probe) {
    if (!view.toggled.delete(subject)) view.toggled.add(subject);
    refresh();
  }
  showCursor();
  revealCursor();
  [isFollowing, lastCause] = [false, null];
  remember("cursor");
}

function closeDetails() {
  panel.hidden = true;
  grid.focus({ preventScroll: true });
  remember();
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
    // An open panel follows the cursor, and comes back once it has passed a subject's line.
    isFollowing = !panel.hidden || (isFollowing && !lines[cursor.line].probe);
    cursor.line = Math.max(0, Math.min(cursor.line + down, lines.length - 1));
    cursor.column = Math.max(0, Math.min(cursor.column + right, columns.length));
    if (isFollowing) showCursor();
    revealCursor();
    remember("cursor");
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
  if (event.key === "Escape" && !panel.hidden) closeDetails();
  if (event.key === "/" && event.target.type !== "search") {
    event.preventDefault();
    form.elements.q.select();
  }
});
addEventListener("resize", refresh);
form.addEventListener("input", ({ target }) => restart("", target.type === "search" ? target.name : null));
form.addEventListener("change", () => (lastCause = null));
byId("close").addEventListener("click", closeDetails);
byId("fold").addEventListener("click", () => restart(isOpenByDefault() ? "none" : "all"));
byId("more").addEventListener("click", ({ target }) => {
  target.ariaExpanded = document.body.classList.toggle("filtering");
  refresh();
});

const toolchains = distinct(data.columns.flatMap((column) => column.tools));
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
    view.family = name;
    restart("");
  });
  byId("families").append(button);
}
// The legend and the choices leave out what this report cannot have.
const lowerings = new Set(data.cells.map((cell) => cell.lowering));
for (const node of document.querySelectorAll("[data-lowering]")) if (!lowerings.has(node.dataset.lowering)) node.remove();
byId("changed").hidden = !data.isDiff;
restoreView();
