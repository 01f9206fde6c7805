//! Where asmcaps and llc are known to differ, and why. Each is told by evidence in the code, and
//! counted. Any other difference fails a test.

use super::chip::Chip;
use super::gaps::{Addition, Gap, Spaced, mnemonic, number};
use super::program::Function;
use std::collections::BTreeSet;

/// Something that one side asks for in a function and the other does not.
pub struct Case<'a> {
    pub chip: Chip,
    pub function: &'a Function,
    /// The function's steps.
    pub code: &'a Spaced,
    pub added: &'a Addition,
}

type Difference = (&'static str, fn(&Case) -> bool);

const ONLY_LLC: [Difference; 15] = [
    (
        "llc pads some gfx1250 instructions even where no work comes before or after",
        |case| {
            let is_arrival = |text: &str| text.starts_with("ds_atomic_async_barrier");
            let is_padded = is_arrival(case.text()) || case.text().contains("hwreg(");

            let waits = |gap: &Gap| gap.beyond(&Gap::default()).contains(&case.added.what);
            let is_last = case.added.at.checked_sub(1).is_some_and(|before| {
                let later = case.code.reached(before, |gap, _| waits(gap));
                let mut later = later.iter().map(|&at| &case.code.0[at]);
                is_arrival(&case.code.0[before].1)
                    && later.all(|(gap, text)| waits(gap) || !is_work(text))
            });
            case.chip.is_in("1250")
                && (is_padded && case.earlier(is_work) == 0 || is_last && case.kind() == "vm_vsrc")
        },
    ),
    (
        "verify has no rule that a GDS access must finish before a ds_gws instruction",
        |case| {
            case.kind() == "lgkmcnt"
                && case.text().starts_with("ds_gws")
                && case.earlier(|text| text.ends_with(" gds") && !text.starts_with("ds_gws")) > 0
        },
    ),
    (
        "--fix reports what is missing in an s_clause, but inserts nothing there",
        |case| {
            let mut before = case.code.0[..case.added.at]
                .iter()
                .rev()
                .map(|step| step.1.as_str());
            let start = before.find(|text| !is_access(text) && !text.starts_with("s_load"));
            case.kind() == "s_nop" && start.is_some_and(|text| text.starts_with("s_clause"))
        },
    ),
    (
        "--fix puts the wait for a ds_gws instruction after a label, and llc before it",
        |case| {
            let mut later = case.code.0[case.added.at..]
                .iter()
                .skip_while(|step| step.1.ends_with(':'));
            let is_after_label = case.text().ends_with(':')
                && later
                    .next()
                    .is_some_and(|step| step.0.beyond(&Gap::default()).contains(&case.added.what));
            is_after_label
                && case.code.0[case.added.at.saturating_sub(1)]
                    .1
                    .starts_with("ds_gws")
        },
    ),
    ("LLVM 22 takes a trap register for s0", |case| {
        case.chip.is_in("1200-1201")
            && case.kind().ends_with("_sdst")
            && case.text().contains("ttmp")
    }),
    (
        "only llc knows which registers an indexed move can reach",
        |case| {
            let line = case.function.lines.iter().filter(|line| {
                ["MOVREL", "_indirect"]
                    .iter()
                    .any(|kind| line.machine.contains(kind))
            });
            line.map(|line| line.assembly.trim())
                .any(|text| text == case.text())
        },
    ),
    ("the counter is full, so the access has finished", |case| {
        // llc's largest count is one below the limit.
        let count = case.count();
        case.kind().ends_with("cnt")
            && [14, 62].contains(&count)
            && case.earlier(is_access) > count as usize + 1
    }),
    (
        "llc waits before a loop, to spare the waits in it",
        |case| {
            let is_before_block = case.text().ends_with(':') || case.text().starts_with("s_branch");
            ["vmcnt", "loadcnt", "dscnt"].contains(&case.kind())
                && is_before_block
                && case.has_loop()
        },
    ),
    (
        "llc keeps the calling convention, where verify follows the calls",
        |case| {
            let is_boundary = case.added.at == 0 || is_call_or_return(case.text());
            let follows_call = case.earlier(is_call_or_return) > 0;
            match case.kind() {
                kind if kind.ends_with("cnt") => {
                    !case.function.is_kernel && is_boundary || follows_call
                }
                // llc takes every scalar register as read on the other side of a call.
                "sa_sdst" | "va_sdst" | "va_vcc" => {
                    case.chip.is_in("1200-1201")
                        && (!case.function.is_kernel || is_boundary || follows_call)
                }
                // And it counts no instruction of the callee.
                _ => case.is_soon_after_call(),
            }
        },
    ),
    (
        "llc waits after a lane mask is overwritten, and verify only before it is read",
        |case| {
            case.chip.is_in("1100-1151/64")
                && ["sa_sdst", "va_sdst", "va_vcc"].contains(&case.kind())
                && !case.is_read_unawaited()
        },
    ),
    (
        "a load to LDS may be for other bytes than this access",
        |case| {
            let uses_lds = case.text().starts_with("ds_") || case.text().starts_with("flat_");
            case.kind() == "vmcnt" && uses_lds && case.earlier(is_load_to_lds) > 0
        },
    ),
    ("on gfx8 a flat access is taken to be global", |case| {
        let is_generic =
            |machine: &str| machine.contains("FLAT_") && !machine.contains("addrspace 1");
        case.chip.is_in("803")
            && case.kind().ends_with("cnt")
            && case
                .function
                .lines
                .iter()
                .any(|line| is_generic(&line.machine))
    }),
    (
        "llc refreshes VCCZ in each block, though no half of VCC was written alone",
        |case| {
            let writes_half = |text: &str| {
                text.split(' ')
                    .nth(1)
                    .is_some_and(|first| first.starts_with("vcc_"))
            };
            let writes_whole =
                |text: &str| Operands::of(text).written.contains(&VCC) && !writes_half(text);
            let halves = (0..case.code.0.len()).filter(|&at| writes_half(&case.code.0[at].1));
            let mut stale =
                halves.flat_map(|at| case.code.reached(at, |_, text| writes_whole(text)));
            case.kind() == "vccz" && !stale.any(|at| at == case.added.at)
        },
    ),
    (
        "llc looks further back in a clause of loads if the kernel uses a0",
        |case| {
            let clause = case.code.0[..=case.added.at]
                .iter()
                .rev()
                .take_while(|step| is_access(&step.1) || step.1.starts_with("s_load"));
            case.chip.is_in("908-950") && case.added.what == "s_nop(1)" && clause.count() > 6
        },
    ),
    (
        "llc pads for the length of another MFMA than the one at fault",
        |case| case.kind() == "s_nop" && case.earlier(|text| text.contains("mfma")) >= 2,
    ),
];

const ONLY_OURS: [Difference; 6] = [
    (
        "llc leaves the waits for asynchronous accesses to the source",
        |case| case.kind() == "asynccnt" && case.earlier(|text| text.contains("_async_")) > 0,
    ),
    (
        "--fix may wait sooner, or once more, beside a ds_gws instruction",
        |case| {
            let is_gws = |text: &str| text.starts_with("ds_gws");
            case.kind().ends_with("cnt") && (is_gws(case.text()) || case.earlier(is_gws) > 0)
        },
    ),
    (
        "LLVM 22 wrongly counts a global load to LDS on lgkmcnt",
        |case| {
            case.kind() == "lgkmcnt"
                && case.earlier(|text| text.starts_with("global_") && is_load_to_lds(text)) > 0
        },
    ),
    (
        "llc leaves the wait between an LDS write and a barrier to a fence",
        |case| case.text().starts_with("s_barrier") && ["lgkmcnt", "dscnt"].contains(&case.kind()),
    ),
    (
        "llc follows only one way to a block, and can miss a shorter one",
        |case| !case.kind().ends_with("cnt") && case.earlier(|text| text.contains("branch")) >= 2,
    ),
    (
        "llc looks only at the nearest matrix or dot instruction",
        |case| {
            let is_long = |text: &str| {
                ["mfma", "wmma", "v_dot"]
                    .iter()
                    .any(|part| text.contains(part))
            };
            case.kind().ends_with("nop") && case.earlier(is_long) >= 2
        },
    ),
];

/// Whether it is more than a label, or an instruction that only steers the wave.
fn is_work(text: &str) -> bool {
    let steers = [
        ".LBB",
        "s_branch",
        "s_cbranch",
        "s_endpgm",
        "s_barrier_wait",
        "s_sendmsg ",
        "s_ttracedata",
        "s_denorm_mode",
    ];
    !steers.iter().any(|start| text.starts_with(start))
}

fn is_access(text: &str) -> bool {
    ["ds_", "flat_", "global_", "buffer_", "scratch_"]
        .iter()
        .any(|start| text.starts_with(start))
}

fn is_load_to_lds(text: &str) -> bool {
    text.ends_with(" lds") || text.contains("_load_lds_")
}

fn is_call_or_return(text: &str) -> bool {
    ["s_swappc", "s_setpc", "s_swap_pc", "s_set_pc"]
        .iter()
        .any(|start| text.starts_with(start))
}

const VCC: u32 = 106;

/// The scalar registers of an instruction, by number.
#[derive(Default)]
struct Operands {
    written: BTreeSet<u32>,
    read: BTreeSet<u32>,
}

impl Operands {
    fn of(text: &str) -> Self {
        let name = mnemonic(text);
        let results = match name {
            _ if ["s_cmp", "s_bitcmp", "s_set", "s_cbranch", "v_cmpx"]
                .iter()
                .any(|start| name.starts_with(start)) =>
            {
                0
            }
            _ if ["_co_", "v_addc", "v_subb", "div_scale", "64_u32", "64_i32"]
                .iter()
                .any(|part| name.contains(part))
                && name.starts_with("v_") =>
            {
                2
            }
            _ => 1,
        };
        let mut operands = Self::default();
        for (index, operand) in text[name.len()..].split(',').enumerate() {
            let word = mnemonic(operand.trim_matches([' ', '-', '|']));
            let numbers = word
                .strip_prefix('s')
                .into_iter()
                .flat_map(|rest| rest.trim_matches(['[', ']']).split(':'));
            let numbers: Vec<u32> = match word {
                "vcc" => vec![VCC, VCC + 1],
                "vcc_lo" => vec![VCC],
                "vcc_hi" => vec![VCC + 1],
                _ => numbers.filter_map(|each| each.parse().ok()).collect(),
            };
            if let (Some(&first), Some(&last)) = (numbers.first(), numbers.last()) {
                if index < results {
                    &mut operands.written
                } else {
                    &mut operands.read
                }
                .extend(first..=last);
            }
        }
        if name.starts_with("v_div_fmas") || name.starts_with("s_cbranch_vcc") {
            operands.read.extend([VCC, VCC + 1]);
        }
        operands
    }
}

impl Case<'_> {
    pub fn why_only_llc(&self) -> Option<&'static str> {
        ONLY_LLC
            .iter()
            .find(|(_, holds)| holds(self))
            .map(|found| found.0)
    }

    pub fn why_only_ours(&self) -> Option<&'static str> {
        ONLY_OURS
            .iter()
            .find(|(_, holds)| holds(self))
            .map(|found| found.0)
    }

    /// Why mended code has a nop that clang's has not.
    pub fn why_idler(&self, clangs: &Spaced) -> Option<&'static str> {
        let mut waits = clangs.0[self.added.at]
            .0
            .beyond(&self.code.0[self.added.at].0)
            .into_iter();
        if self.is_soon_after_call() {
            Some("llc does not see the last instructions of a called function")
        } else if self.function.orders_memory
            && self.count() == 1
            && waits.any(|wait| wait.contains("cnt"))
        {
            Some("clang has a wait for the memory model there, which takes up the state")
        } else {
            None
        }
    }

    fn kind(&self) -> &str {
        self.added.kind()
    }

    fn count(&self) -> u32 {
        self.added.what.split(['(', ')']).nth(1).map_or(0, number)
    }

    fn text(&self) -> &str {
        &self.code.0[self.added.at].1
    }

    fn is_soon_after_call(&self) -> bool {
        let before = &self.code.0[self.added.at.saturating_sub(8)..self.added.at];
        before.iter().any(|step| is_call_or_return(&step.1))
    }

    fn has_loop(&self) -> bool {
        (0..self.code.0.len()).any(|at| self.code.successors(at).iter().any(|&next| next <= at))
    }

    /// How many such steps can come before this one. One in a loop can come twice.
    fn earlier(&self, is_such: impl Fn(&str) -> bool) -> usize {
        let such = (0..self.code.0.len()).filter(|&at| is_such(&self.code.0[at].1));
        let times = such.map(|at| {
            let reached = self.code.reached(at, |_, _| false);
            usize::from(reached.contains(&self.added.at)) * (1 + usize::from(reached.contains(&at)))
        });
        times.sum()
    }

    /// Whether arithmetic can read the result that this wait is for, with no such wait on the way.
    fn is_read_unawaited(&self) -> bool {
        let wait = Gap::of(&format!("s_wait_alu {}", self.added.what));
        let waits = |gap: &Gap| wait.beyond(gap).is_empty();
        // llc may move the wait on, to join it with a later one.
        let mut before = (0..self.added.at)
            .rev()
            .map(|at| (at, Operands::of(&self.code.0[at].1).written));
        let is_awaited = |(at, written): &(usize, BTreeSet<u32>)| match (
            self.code.0[*at].1.starts_with("v_"),
            written.first(),
        ) {
            (_, None) => false,
            (false, _) => self.kind() == "sa_sdst",
            (true, Some(&first)) => self.kind() == if first >= VCC { "va_vcc" } else { "va_sdst" },
        };
        let Some((writer, written)) = before.find(is_awaited) else {
            return true;
        };
        written.iter().any(|register| {
            let reached = self.code.reached(writer, |gap, text| {
                waits(gap) || Operands::of(text).written.contains(register)
            });
            reached
                .iter()
                .map(|&at| &self.code.0[at])
                .any(|(gap, text)| {
                    let is_arithmetic =
                        text.starts_with("v_") || text.starts_with("s_") && !text.contains("load");
                    !waits(gap) && is_arithmetic && Operands::of(text).read.contains(register)
                })
        })
    }
}
