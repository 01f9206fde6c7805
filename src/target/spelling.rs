//! How chip names are formed, and the other ways in which build systems spell them.

use super::{Code, Family, Target};

/// What the name of an NVIDIA target says.
#[derive(Clone, Copy)]
pub(crate) struct Sm {
    /// 103 for compute capability 10.3.
    pub(super) version: u32,
    pub(super) reach: Reach,
}

/// Whose features a target has, from the most widely shared to the least.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Plain,
    /// An `f` target.
    Family,
    /// An `a` target.
    Chip,
}

impl Sm {
    pub(crate) fn of(target: &Target) -> Option<Self> {
        Self::named(&target.name).filter(|_| target.family == Family::Nvidia)
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        let rest = name.strip_prefix("sm_")?;
        let (digits, reach) = match rest.split_at_checked(rest.len().checked_sub(1)?)? {
            (digits, "a") => (digits, Reach::Chip),
            (digits, "f") => (digits, Reach::Family),
            _ => (rest, Reach::Plain),
        };
        let version = digits.parse().ok()?;
        Some(Self { version, reach })
    }

    pub(super) fn major(self) -> u32 {
        self.version / 10
    }
}

/// The compute capability.
impl std::fmt::Display for Sm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.major(), self.version % 10)
    }
}

/// Whether a name has the form of a real chip's, so that a toolchain might know it.
pub(super) fn is_chip_name(name: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if let Some(version) = name.strip_prefix("gfx") {
        return match version.strip_suffix("-generic") {
            Some(generic) => generic.split('-').all(digits),
            None => version
                .strip_suffix(|last: char| last.is_ascii_hexdigit())
                .is_some_and(digits),
        };
    }
    match name.strip_prefix("sm_") {
        Some(version) => digits(version.strip_suffix(['a', 'f']).unwrap_or(version)),
        None => name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)),
    }
}

/// A number that grows with the version in a name.
pub(super) fn version_order(name: &str) -> u32 {
    let version = name.trim_start_matches(|c: char| !c.is_ascii_digit());
    // An AMD stepping is a hexadecimal digit, and gfx90a comes before gfx940.
    let radix = if name.starts_with("gfx") { 16 } else { 10 };
    let end = version
        .find(|c: char| !c.is_digit(radix))
        .unwrap_or(version.len());
    u32::from_str_radix(&version[..end], radix).unwrap_or(u32::MAX)
}

/// The chip name for an ISA version (`9.0.10`) or a CUDA spelling (`9.0a`, `90-real`,
/// `12.0+ptx`, `compute_90`). `spelling` is in lower case.
pub(super) fn chip_name(spelling: &str) -> Option<String> {
    let numbers: Option<Vec<u8>> = spelling.split('.').map(|part| part.parse().ok()).collect();
    if let Some(&[major, minor @ 0..=9, stepping @ 0..=15]) = numbers.as_deref() {
        return Some(format!("gfx{major}{minor}{stepping:x}"));
    }
    let version = without_cuda_suffix(spelling);
    let version = ["compute_", "sm_", "sm"]
        .iter()
        .find_map(|start| version.strip_prefix(start))
        .unwrap_or(version);
    let name = match version.split_once('.') {
        Some((major, minor)) if minor.trim_end_matches(['a', 'f']).len() == 1 => {
            format!("sm_{major}{minor}")
        }
        Some(_) => return None,
        None => format!("sm_{version}"),
    };
    is_chip_name(&name).then_some(name)
}

/// Drops the part that only says whether to embed PTX as well.
pub(super) fn without_cuda_suffix(spelling: &str) -> &str {
    ["+ptx", "-real", "-virtual"]
        .iter()
        .find_map(|end| spelling.strip_suffix(end))
        .unwrap_or(spelling)
}

/// What a CUDA spelling in lower case asks to have built, if it says.
pub(super) fn code(spelling: &str) -> Option<Code> {
    let is_cmakes = (spelling.trim_end_matches(['a', 'f']).bytes()).all(|b| b.is_ascii_digit());
    if spelling.ends_with("-real") {
        Some(Code::MACHINE)
    } else if spelling.ends_with("-virtual") || spelling.starts_with("compute_") {
        Some(Code::PTX)
    } else {
        (spelling.ends_with("+ptx") || is_cmakes).then_some(Code::BOTH)
    }
}
