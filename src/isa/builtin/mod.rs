//! Compiler builtins by name, called with operands that come from their signatures.

mod signature;

use super::uses::{self, Proof, Settled, Use};
use crate::engine::{Findings, Session};
use crate::error::Result;
use crate::matrix::Cell;
use crate::target::Lang;
use crate::text::is_name_char;
use crate::toolchain::llvm::device_c::names::is_target_builtin;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use signature::{Arguments, Signature, complaints, signatures};

const UNKNOWN: &str = "the compiler has no such builtin";
/// What an immediate is tried with. Sizes and masks cannot be 0, 4 is a memory order, and the
/// codes of comparisons start at 32.
const NUMBERS: [&str; 6] = ["0", "1", "4", "15", "16", "32"];
/// The only text that these builtins take is a memory scope.
const SCOPE: &str = "\"workgroup\"";
/// How many calls of each kind are compiled.
const TRIES: usize = NUMBERS.len();

/// The language whose compiler has builtins that are named so.
pub(super) fn lang_of(name: &str) -> Option<Lang> {
    let is_builtin = is_target_builtin(name) && name.is_ascii() && name.chars().all(is_name_char);
    is_builtin.then(|| match name.contains("amdgcn") {
        true => Lang::Hip,
        false => Lang::Cuda,
    })
}

/// Whether a cell says that the compiler does not know the name at all.
pub(super) fn is_unknown(cell: &Cell) -> bool {
    cell.diagnostic.as_deref() == Some(UNKNOWN)
}

/// Kernels that call one builtin.
#[derive(Serialize, Deserialize)]
struct Calls {
    has_result: bool,
    /// With constants only where the front end demands them.
    live: Vec<String>,
    /// With every integer constant. The compiler may fold these away, so they come second.
    constant: Vec<String>,
}

pub(super) fn resolve(session: &mut Session, names: &[&str]) -> Result<Findings> {
    let calls = session.remember(("builtins", names), || calls(session, names))?;
    let (mut done, mut open) = (Vec::new(), Vec::new());
    for (&name, calls) in names.iter().zip(&calls) {
        match calls {
            Some(calls) => open.push((name, calls, None)),
            None => done.push((name, Settled::rejected(UNKNOWN))),
        }
    }
    let store = match session.lang {
        Lang::Cuda => "st.",
        _ => "_store",
    };
    for is_live in [true, false] {
        let names = Vec::from_iter(open.iter().map(|(name, ..)| *name));
        let uses = Vec::from_iter(open.iter().map(|(_, calls, _)| {
            let kernels = if is_live {
                &calls.live
            } else {
                &calls.constant
            };
            let expect = calls.has_result.then_some(store);
            Vec::from_iter((kernels.iter()).map(|it| Use::new(it.clone()).expecting(expect)))
        }));
        let settled = uses::settle(session, &names, &uses, &|_, why| proof(why))?;
        for ((name, calls, first), now) in std::mem::take(&mut open).into_iter().zip(settled) {
            match first {
                None if now.is_open => open.push((name, calls, Some(now))),
                None => done.push((name, now)),
                Some(first) => done.push((name, Settled::or(first, now))),
            }
        }
    }
    Ok(uses::findings(session, done))
}

fn proof(why: &str) -> Proof {
    if why.contains("needs target feature") {
        Proof::Final
    } else if why.contains("not supported on subtarget") || super::ptx::blames_target(why) {
        Proof::Given
    } else {
        Proof::Elsewhere
    }
}

/// `None` for a name that is no builtin.
fn calls(session: &Session, names: &[&str]) -> Result<Vec<Option<Calls>>> {
    let by_name = signatures(session, names)?;
    let known = Vec::from_iter(names.iter().filter_map(|name| by_name.get(*name)));
    let integers = |signature: &Signature| {
        Vec::from_iter(signature.parameters.iter().map(|it| it.is_integer()))
    };

    // A parameter is an immediate if the front end objects when it alone is not constant.
    let mut trials = Vec::new();
    for &signature in &known {
        let all = with_constants(signature, &integers(signature), "1");
        trials.push((signature, all.clone()));
        trials.extend((0..all.len()).map(|at| {
            let mut arguments = all.clone();
            arguments[at] = arguments[at].filter(|_| signature.parameters[at].is_text());
            (signature, arguments)
        }));
    }
    let mut said = complaints(session, &trials)?.into_iter();
    let mut groups = Vec::new();
    for &signature in &known {
        let (mut immediates, otherwise) = (integers(signature), said.next().flatten());
        for (is_immediate, why) in immediates.iter_mut().zip(said.by_ref()) {
            *is_immediate &= why.is_some() && why != otherwise;
        }
        let both = [immediates, integers(signature)];
        groups.extend(both.map(|constants| (signature, choices(signature, &constants))));
    }

    let each = (groups.iter()).flat_map(|(it, all)| all.iter().map(|one| (*it, one.clone())));
    let mut said = complaints(session, &Vec::from_iter(each))?.into_iter();
    let mut kernels = groups.iter().map(|(signature, choices)| {
        let judged = Vec::from_iter(choices.iter().zip(said.by_ref()));
        let is_fit =
            |why: &Option<String>| why.as_deref().is_none_or(|why| proof(why) == Proof::Final);
        let fit = Vec::from_iter(judged.iter().filter(|(_, why)| is_fit(why)));
        // With none, the first shows why.
        let tries = if fit.is_empty() {
            vec![&judged[0]]
        } else {
            fit
        };
        let kernels = tries.into_iter().map(|(it, _)| signature.kernel(it));
        Vec::from_iter(kernels.take(TRIES))
    });
    let calls = names.iter().map(|name| {
        Some(Calls {
            has_result: by_name.get(*name)?.has_result(),
            live: kernels.next()?,
            constant: kernels.next()?,
        })
    });
    Ok(calls.collect())
}

fn with_constants(signature: &Signature, constants: &[bool], number: &'static str) -> Arguments {
    let all = signature.parameters.iter().zip(constants);
    let argument = |(parameter, is_constant): (&signature::Type, &bool)| match parameter.is_text() {
        true => Some(SCOPE),
        false => is_constant.then_some(number),
    };
    all.map(argument).collect()
}

/// Values for the constants: all the same, and then each by itself among zeros.
fn choices(signature: &Signature, constants: &[bool]) -> Vec<Arguments> {
    let all = |number| with_constants(signature, constants, number);
    let mut choices = IndexSet::<Arguments>::from_iter(["0", "1"].map(all));
    for at in (0..constants.len()).filter(|&at| constants[at]) {
        choices.extend(NUMBERS.map(|number| {
            let mut arguments = all("0");
            arguments[at] = Some(number);
            arguments
        }));
    }
    choices.into_iter().collect()
}

/// The builtins that are one slip of the pen from a name. clang suggests none, and has no list.
pub(super) fn neighbours(session: &Session, name: &str) -> Result<Vec<String>> {
    let mut spellings = IndexSet::new();
    for at in 0..=name.len().min(100) {
        let (head, tail) = name.split_at(at);
        let (next, rest) = tail.split_at(tail.len().min(1));
        let (after, end) = rest.split_at(rest.len().min(1));
        spellings.extend([format!("{head}{rest}"), format!("{head}{after}{next}{end}")]);
        for c in ('a'..='z').chain('0'..='9').chain(['_']) {
            spellings.extend([format!("{head}{c}{tail}"), format!("{head}{c}{rest}")]);
        }
    }
    spellings.retain(|spelling| lang_of(spelling).is_some());
    let spellings = Vec::from_iter(spellings.iter().map(String::as_str));
    Ok(signatures(session, &spellings)?.into_keys().collect())
}
