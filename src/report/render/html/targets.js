// The Targets field, and the products that a column stands for.

/** People write "RX 7900 XTX" and "compute_90" for what the database calls rx7900xtx and sm_90. */
const squashed = (text) => text.toLowerCase().replace(/^compute_?/, "sm").replace(/(\+ptx|-real|-virtual)$/, "").replace(/[\s_-]/g, "");
const BRANDS = ["amd", "nvidia", "radeon", "instinct", "geforce", "tesla", "pro", "ai"];

const listed = new Map(Object.entries(data.targets));
/** Each name, product, generation and version, with the targets that it means. */
const meanings = new Map();
for (const target of distinct([...listed.keys(), ...data.columns.map((column) => column.target)])) {
  const { aliases = [], others = [], generation, isa } = listed.get(target) ?? {};
  // CUDA's own spellings of sm_90a are 90a and 9.0a.
  const cuda = /^sm_(\d+)(\d[af]?)$/.exec(target);
  const versions = cuda ? [cuda[1] + cuda[2], `${cuda[1]}.${cuda[2]}`] : [isa];
  for (const word of [target, ...aliases, ...others, generation, ...versions].filter(Boolean).map(squashed)) {
    meanings.set(word, [...(meanings.get(word) ?? []), target]);
  }
}
const targetsWhere = (test) => distinct([...meanings].filter(([word]) => test(word)).flatMap(([, targets]) => targets));

/** Code names such as navi31 are no products. A chip that has none shows its generation. */
function productsOf(target) {
  const { aliases = [], generation } = listed.get(target) ?? {};
  const spaced = (alias) =>
    alias.toUpperCase().replace(/^(RX|RTX|GTX|RADEON)(PRO)?(A?\d+M?S?)(.*)/, "$1 $2 $3 $4").replace(/ +/g, " ").trim();
  const products = aliases.filter((alias) => /\d/.test(alias) && !/^(navi|vega|polaris)/.test(alias)).map(spaced);
  return products.length ? products.join(", ") : (generation?.replace(/^(.dna|gcn)/, (name) => name.toUpperCase()) ?? "");
}

for (const column of data.columns) {
  column.products = productsOf(column.target);
  const wave = column.flags.wave ?? /:wave=(\d+)/.exec(column.name)?.[1];
  column.traits = [...(wave ? [`wave${wave}`] : []), ...column.qualifiers.filter((text) => !text.startsWith("wave="))];
}

/** A feature that a config leaves open fits either setting. */
function hasFlag(column, flag) {
  const [axis, value] = flag.replace(/\+$/, "=on").replace(/-$/, "=off").replace(/^wave(?=\d)/, "wave=").split("=");
  return column.name.split(":").includes(flag) || (value !== undefined && [value, "any"].includes(column.flags[axis]));
}

/** What some words in a row mean. `isWhole` asks for a whole name; otherwise its start will do. */
function readName(words, isWhole) {
  const [name, ...flags] = words.join(" ").split(":");
  const key = squashed(name);
  const targets = isWhole ? meanings.get(key) : targetsWhere((word) => word.startsWith(key));
  return key && targets?.length ? { text: words.join(" "), length: words.length, targets, flags: flags.filter(Boolean), isWhole } : null;
}

/** The longest run of words that is a name, or else the first word as a glob, a flag or part of a label. */
function readTerm(words) {
  for (let length = Math.min(words.length, 5); length > 0; length--) {
    const run = words.slice(0, length);
    const term = readName(run, true) ?? (length === 1 && BRANDS.includes(run[0]) && words[1] ? null : readName(run, false));
    if (term) return term;
  }
  const [text] = words;
  const [name, ...flags] = text.split(":");
  const glob = globOf(name);
  if (glob) {
    const named = data.columns.map((column) => column.target).filter((target) => glob.test(target));
    return { text, length: 1, flags, targets: named.length ? named : targetsWhere((word) => glob.test(word)) };
  }
  const isPart = (column) => hasFlag(column, text) || `${column.label} ${column.family}`.toLowerCase().includes(text);
  return { text, length: 1, isPart, isBrand: BRANDS.includes(text) && words.length > 1 };
}

/** Each item of a target list, with the columns that it means. */
function readTargets(list) {
  const terms = [];
  for (const item of list.toLowerCase().split(/[,;]/)) {
    for (const words = item.split(/[\s"']+/).filter(Boolean); words.length; ) {
      const term = readTerm(words);
      words.splice(0, term.length);
      const isNamed = (column) => term.targets.includes(column.target) && term.flags.every((flag) => hasFlag(column, flag));
      if (!term.isBrand) terms.push({ ...term, columns: data.columns.filter(term.isPart ?? isNamed) });
    }
  }
  return terms;
}
