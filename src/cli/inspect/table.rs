//! What `inspect` shows to people.

use crate::output::columns;
use asmcaps::matrix::Resources;
use asmcaps::plumbing::printable;
use asmcaps::query::{Image, Inspection, KernelInfo, Loading, Loads, Unit};

/// A file with more kernels than this gets only a summary.
const MAX_ROWS: usize = 60;
/// How many reasons and failing kernels a summary spells out.
const MAX_LISTED: usize = 8;
const MAX_NAME_CHARS: usize = 140;

pub struct Table {
    /// Whether nothing is cut short, however long it is.
    pub all: bool,
}

impl Table {
    pub fn of(&self, found: &Inspection) -> String {
        let is_whole = self.all || rows(found) <= MAX_ROWS;
        let mut text = printable(&found.file);
        if found.units.is_empty() {
            text += ": no GPU code\n";
        } else if found.devices.is_empty() {
            text += &format!("\n{}", indented(&summary(found)));
            for target in found.targets.iter().filter(|_| is_whole) {
                let kernels = images_for(found, target).flat_map(|it| it.kernels.iter().flatten());
                let table = self.kernel_table(kernels.collect());
                if !table.is_empty() {
                    text += &format!("\n{}\n{table}", printable(target));
                }
            }
        } else {
            text += &printable(&format!(": built for {}\n", found.targets.join(", ")));
        }
        for loading in &found.devices {
            text += &self.verdict(loading, is_whole);
        }
        let loads_any = found.devices.iter().any(|it| !it.kernels.is_empty());
        if !is_whole && (found.devices.is_empty() || loads_any) {
            text += "\nList the kernels with --all, or some of them with --kernel.\n";
        }
        text
    }

    fn verdict(&self, loading: &Loading, is_whole: bool) -> String {
        let images = loading.images.join(" and ");
        let share = format!("{} of {} units", loading.loaded_units, loading.units);
        let verdict = match loading.loads {
            Loads::Yes => format!("yes, from {images}"),
            Loads::Partly => format!("no, only {share}"),
            Loads::No => "no".into(),
            Loads::Unknown => "could not tell".into(),
        };
        let most = if self.all { usize::MAX } else { MAX_LISTED };
        let mut lines = listed(loading.reasons.iter().cloned(), most);
        lines.extend(loading.notes.iter().cloned());
        let needs = |cuda| format!("it needs a driver for CUDA {cuda} or later");
        lines.extend(loading.needs_cuda.iter().map(needs));
        if !loading.failing.is_empty() {
            lines.push(format!(
                "kernels that would fail: {}",
                loading.failing.len()
            ));
            let names = loading.failing.iter().map(|kernel| self.name(kernel));
            let names = listed(names, if is_whole { usize::MAX } else { most });
            lines.extend(names.iter().map(|name| format!("  {name}")));
        }
        let kernels = match is_whole {
            true => self.kernel_table(loading.kernels.iter().collect()),
            false if loading.kernels.is_empty() => String::new(),
            false => {
                let [all, spilling, scratch, lowest] = figures(&Vec::from_iter(&loading.kernels));
                let figures = [
                    ("kernels", all),
                    ("spilling", spilling),
                    ("with scratch", scratch),
                    ("lowest occupancy", lowest),
                ];
                let figures = figures.iter().filter(|(_, figure)| !figure.is_empty());
                let figures = figures.map(|(what, figure)| format!("{what}: {figure}"));
                indented(&Vec::from_iter(figures).join(", "))
            }
        };
        let text = format!(
            "{}: {verdict}\n{}",
            loading.device,
            indented(&lines.join("\n"))
        );
        printable(&text) + &kernels
    }

    fn name(&self, kernel: &KernelInfo) -> String {
        let name = kernel.demangled().unwrap_or_else(|| kernel.name().into());
        match name
            .char_indices()
            .nth(MAX_NAME_CHARS)
            .filter(|_| !self.all)
        {
            Some((end, _)) => format!("{}…", &name[..end]),
            None => name,
        }
    }

    fn kernel_table(&self, kernels: Vec<&KernelInfo>) -> String {
        crate::kernels::table(
            kernels
                .iter()
                .map(|it| (it.resources(), self.name(it)))
                .collect(),
        )
    }
}

fn images_for<'a>(found: &'a Inspection, target: &'a str) -> impl Iterator<Item = &'a Image> {
    let has_linked = || {
        (found.units.iter().filter(|unit| !unit.spare))
            .any(|unit| unit.images.iter().any(|it| it.target == target))
    };
    // Spare units repeat the kernels of the unit that they were linked into.
    let wants_spare = !has_linked();
    let units = found
        .units
        .iter()
        .filter(move |unit| unit.spare == wants_spare);
    units
        .flat_map(|unit| &unit.images)
        .filter(move |image| image.target == target)
}

/// How many lines of kernels there would be.
pub fn rows(found: &Inspection) -> usize {
    let images = found.units.iter().flat_map(|unit| &unit.images);
    let in_images = images
        .filter_map(|image| image.kernels.as_ref())
        .map(Vec::len);
    let on_devices = (found.devices.iter()).map(|it| it.kernels.len() + it.failing.len());
    in_images.chain(on_devices).sum()
}

fn summary(found: &Inspection) -> String {
    let header = [
        "target",
        "form",
        "units",
        "kernels",
        "spilling",
        "with scratch",
        "lowest occupancy",
    ];
    let mut rows = vec![header.map(String::from)];
    for target in &found.targets {
        let images = Vec::from_iter(images_for(found, target));
        let forms = images.iter().map(|image| {
            let version = image.version.iter().map(|version| format!(" {version}"));
            let linking = if image.relocatable {
                "relocatable "
            } else {
                ""
            };
            format!("{linking}{}{}", image.kind, String::from_iter(version))
        });
        let forms = Vec::from_iter(std::collections::BTreeSet::from_iter(forms)).join(", ");
        let having = |spare| {
            let units = found.units.iter().filter(|unit| unit.spare == spare);
            let has = |unit: &&Unit| unit.images.iter().any(|it| it.target == *target);
            (units.clone().filter(has).count(), units.count())
        };
        let units = match (having(false), having(true)) {
            ((0, _), (some, all)) => format!("{some} of {all} spare"),
            ((some, all), _) => format!("{some} of {all}"),
        };
        let kernels = Vec::from_iter(images.iter().flat_map(|it| it.kernels.iter().flatten()));
        let [all, spilling, scratch, lowest] = match images.iter().any(|it| it.kernels.is_some()) {
            true => figures(&kernels),
            false => Default::default(),
        };
        rows.push([target.clone(), forms, units, all, spilling, scratch, lowest]);
    }
    columns(rows)
}

/// How many kernels there are, how many spill, how many have scratch, and the lowest occupancy.
fn figures(kernels: &[&KernelInfo]) -> [String; 4] {
    let compiled = || kernels.iter().filter_map(|kernel| kernel.resources());
    let count = |has: fn(&Resources) -> Option<bool>| {
        let known = compiled()
            .filter_map(has)
            .map(usize::from)
            .reduce(|a, b| a + b);
        known.map(|count| count.to_string()).unwrap_or_default()
    };
    let lowest = compiled()
        .filter_map(|it| it.occupancy.as_ref())
        .min_by_key(|it| it.waves);
    [
        kernels.len().to_string(),
        count(|it| Some(it.spills.max(it.sgpr_spills).max(it.spill_instructions)? > 0)),
        count(|it| Some(it.scratch_bytes > 0 || it.dynamic_stack)),
        lowest.map_or(String::new(), |it| format!("{}/{}", it.waves, it.max_waves)),
    ]
}

fn listed(lines: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
    let more = lines.len().checked_sub(most).filter(|&more| more > 0);
    let more = more.map(|more| format!("and {more} more"));
    lines.take(most).chain(more).collect()
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}
