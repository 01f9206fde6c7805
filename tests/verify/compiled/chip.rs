//! The configs under test, and what selects each in the tools.

/// A target, as in `gfx942:xnack+`, and a wave size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chip {
    pub id: &'static str,
    pub wave: u32,
}

/// One chip for each set of rules.
pub const GENERATIONS: &str = "gfx803 gfx900 gfx906 gfx908 gfx90a gfx90a:xnack+ gfx942 gfx942:xnack+ \
    gfx950 gfx1010 gfx1030 gfx1100 gfx1151 gfx1201 gfx1250";

/// One config for each generation. A wave size follows the slash.
pub const SHARE: &str = "gfx803 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1010/32 gfx1030/64 gfx1100/64 gfx1151/32 gfx1201/32 gfx1250";

/// The current chips that share their rules with one of those.
pub const RELATIVES: &str = "gfx1101 gfx1102 gfx1103 gfx1150 gfx1200";

impl Chip {
    /// The targets in each wave size that they have, as far as `ASMCAPS_TEST_CHIPS` lets them in.
    pub fn each(ids: &'static str) -> Vec<Self> {
        let waves = |id: &str| match id {
            "gfx1250" => &[32][..],
            _ if id.starts_with("gfx1") => &[32, 64],
            _ => &[64],
        };
        let configs = |name: &'static str| {
            let id = name.split('/').next().unwrap();
            let each = waves(id).iter().map(move |&wave| Self { id, wave });
            each.filter(move |chip| chip.is_called(name))
        };
        let wanted = std::env::var("ASMCAPS_TEST_CHIPS");
        let is_wanted = |chip: &Self| {
            let is_named = |list: &String| list.split(' ').any(|name| chip.is_called(name));
            wanted.as_ref().ok().is_none_or(is_named)
        };
        ids.split_whitespace()
            .flat_map(configs)
            .filter(is_wanted)
            .collect()
    }

    fn is_called(self, name: &str) -> bool {
        name == self.id || name == self.to_string()
    }

    fn name(self) -> &'static str {
        self.id.split(':').next().unwrap()
    }

    /// Whether it is in a range such as `90a-950`, `1201-`, `1100/32` or `-`.
    pub fn is_in(self, range: &str) -> bool {
        let (chips, wave) = range.split_once('/').unwrap_or((range, ""));
        let (first, last) = chips.split_once('-').unwrap_or((chips, chips));
        let rank = |number: &str| format!("{number:0>4}");
        let own = rank(&self.name()[3..]);
        rank(first) <= own
            && (last.is_empty() || own <= rank(last))
            && (wave.is_empty() || wave == self.wave.to_string())
    }

    pub fn clang_options(self) -> String {
        let wave = if self.wave == 64 { "" } else { "no-" };
        format!("--offload-arch={} -m{wave}wavefrontsize64", self.id)
    }

    /// For llc and llvm-mc.
    pub fn llvm_options(self) -> String {
        let xnack = if self.id.ends_with("xnack+") {
            ",+xnack"
        } else {
            ""
        };
        format!(
            "-mcpu={} -mattr=+wavefrontsize{}{xnack}",
            self.name(),
            self.wave
        )
    }
}

impl std::fmt::Display for Chip {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&format!("{}/{}", self.id, self.wave))
    }
}
