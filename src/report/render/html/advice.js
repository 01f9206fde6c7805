// What the filters hid, and where else to ask.

const NO_FILTERS = { q: "", targets: "", toolchain: "", status: "", differences: "" };
const FILTER_NAMES = { targets: "Targets", toolchain: "Toolchain", status: "Show", differences: "Differences only" };

const line = (...parts) => element("p", {}, ...parts);
const command = (text) => element("code", {}, ...commandWords(text));
const someOf = (names) => names.slice(0, 6).join(", ") + (names.length > 6 ? ` and ${names.length - 6} more` : "");
const countProbes = (filters) => new Set(select(filters).flatMap(({ probes }) => probes.map((entry) => entry.id))).size;

/** A list for `--target`, out of names that a shell takes as they are. */
const targetList = (names) => distinct(names).filter((name) => /^\w[\w:=+-]*$/.test(name)).join(",");

function lackedTarget({ text, targets, flags, isWhole }) {
  if (!isWhole) return line(`No config here matches “${text}”.`);
  const names = targets.map((target) => [target, ...flags].join(":"));
  const what = names.join() === text ? text : `${someOf(distinct(names))} (${text})`;
  return line(`This report has no column for ${what}. To make one: `, command(`asmcaps report --target ${targetList(names)}`));
}

/** The columns that the reader may expect, and that are not there. */
function notices(filters, selections) {
  const unknown = selections.flatMap((selection) => selection.unknown).map((column) => column.label);
  return [
    ...readTargets(filters.targets).filter((term) => !term.columns.length).map(lackedTarget),
    ...(unknown.length ? [line(`Left out, since the toolchain does not know the target: ${someOf(unknown)}.`)] : []),
  ];
}

/** The catalogue samples the instructions, and the toolchain can be asked about any of them. */
function askElsewhere(filters, family) {
  const [word, another] = filters.q.split(/[\s,;]+/).filter(Boolean);
  if (another || !/^[\w*][\w.:*?]*$/.test(word)) return [];
  const likely = /\.|^__nvvm/.test(word) ? "NVIDIA" : word.includes("_") ? "AMD" : family;
  const named = readTargets(filters.targets).flatMap((term) => term.columns);
  const [own, all] = [named, data.columns].map((list) => list.filter((column) => column.family === likely).map((column) => column.target));
  const targets = targetList(own.length ? own : all) || (likely === "NVIDIA" ? "sm_90a" : "gfx942");
  const question = globOf(word) ? `isa '${word}'` : `query ${word}`;
  return [line("If it is an instruction, ask the toolchain: ", command(`asmcaps ${question} --target ${targets}`))];
}

/** Why the table is empty. `clear` takes the names of filters to drop. */
function whyEmpty(filters, family, clear) {
  const offer = (text, label, names) => line(`${text} `, element("button", { type: "button", onclick: () => clear(names) }, label));
  const set = Object.keys(FILTER_NAMES).filter((name) => filters[name]);
  const matches = countProbes({ ...NO_FILTERS, q: filters.q });
  if (!matches && !filters.q) return [line(data.isDiff ? "No probe changed." : "This report has no cells.")];
  if (!matches) {
    return [offer(`No probe in this report has “${filters.q}”.`, "Clear the search", ["q"]), ...askElsewhere(filters, family)];
  }
  const alone = set.flatMap((name) => {
    const count = countProbes({ ...filters, [name]: "" });
    return count ? [offer(`${FILTER_NAMES[name]} hides ${counted(count, "probe")}.`, "Clear it", [name])] : [];
  });
  const names = set.map((name) => FILTER_NAMES[name]).join(" and ");
  return alone.length ? alone : [offer(`${names} together hide ${counted(matches, "probe")}.`, "Clear them", set)];
}
