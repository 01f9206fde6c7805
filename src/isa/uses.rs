//! Answers for a name from snippets that use it with guessed operands. A rejection is a no only
//! with proof that the operands were not at fault.

use crate::engine::{Findings, Session};
use crate::error::Result;
use crate::matrix::{Cell, Status};
use crate::probe::Probe;
use crate::target::{Config, Flags, Lang};
use std::collections::HashSet;
use std::sync::Arc;

/// A snippet that uses a name.
#[derive(Clone)]
pub(super) struct Use {
    source: String,
    /// What the output must hold, or else the tool has dropped the work.
    expect: Option<&'static str>,
    answered_by: Option<Arc<str>>,
}

impl Use {
    pub(super) fn new(source: String) -> Self {
        Self {
            source,
            expect: None,
            answered_by: None,
        }
    }

    pub(super) fn expecting(self, expect: Option<&'static str>) -> Self {
        Self { expect, ..self }
    }

    /// For a snippet that uses a longer name than the one that was asked about.
    pub(super) fn answering_as(self, name: &str) -> Self {
        Self {
            answered_by: Some(name.into()),
            ..self
        }
    }

    fn probe(&self, name: &str, lang: Lang) -> Probe {
        let mut probe = Probe::plain(name, lang, &self.source);
        let definition = Arc::make_mut(&mut probe.definition);
        definition.expect = Vec::from_iter(self.expect.map(Into::into));
        // The kernel around a builtin does nothing but load and store.
        definition.one_operation = lang != Lang::Ptx;
        probe
    }
}

/// What shows that a rejection is of the name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Proof {
    /// The tool's words, which no other operands could change.
    Final,
    /// The tool's words, or operands that are known to be right.
    Given,
    /// Another target that accepts the same snippet.
    Elsewhere,
    None,
}

/// What came of a name's uses.
pub(super) struct Settled {
    pub cell: Cell,
    /// Whether no use is valid anywhere, so that others are worth trying. The cell is an error.
    pub is_open: bool,
    by: Option<Use>,
}

impl Settled {
    pub(super) fn rejected(why: &str) -> Self {
        Self {
            cell: Cell::unsupported(why),
            is_open: false,
            by: None,
        }
    }

    fn by((by, cell): &(&Use, Cell)) -> Self {
        let cell = Cell {
            text: Some(by.source.as_str().into()),
            encoding: None,
            answered_by: by.answered_by.clone(),
            ..cell.clone()
        };
        Self {
            cell,
            is_open: false,
            by: Some((*by).clone()),
        }
    }

    fn open(first: Option<&(&Use, Cell)>) -> Self {
        let why = first.and_then(|(_, cell)| cell.diagnostic.as_deref());
        let why = why.map(|why| format!(" ({why})")).unwrap_or_default();
        let why = format!(
            "no valid use of it was found on any target{why}; to ask with your own operands, use `asmcaps check`"
        );
        let cell = Cell {
            diagnostic: Some(why.into()),
            ..Cell::default()
        };
        Self {
            cell,
            is_open: true,
            by: None,
        }
    }

    /// The result of a later try, if that has settled the name.
    pub(super) fn or(self, later: Self) -> Self {
        if later.is_open { self } else { later }
    }
}

/// `uses` has the likeliest first. `proof` takes a name and why a use of it was rejected.
pub(super) fn settle(
    session: &mut Session,
    names: &[&str],
    uses: &[Vec<Use>],
    proof: &dyn Fn(&str, &str) -> Proof,
) -> Result<Vec<Settled>> {
    let is_taken = |cell: &Cell| matches!(cell.status, Status::Supported | Status::Misleading);
    let proof = |at: usize, cell: &Cell| match cell.status {
        Status::Unsupported => proof(names[at], cell.diagnostic.as_deref().unwrap_or_default()),
        // A crash on a use that is valid stays an error, and ends the search.
        _ => Proof::Elsewhere,
    };
    let mut tried: Vec<Vec<(&Use, Cell)>> = vec![Vec::new(); names.len()];
    for (skip, take) in [(0, 1), (1, usize::MAX)] {
        let is_over = |at, cell| is_taken(cell) || proof(at, cell) == Proof::Final;
        let open = (0..names.len()).filter(|&at| !tried[at].iter().any(|(_, it)| is_over(at, it)));
        let next = |at: usize| (uses[at].iter().skip(skip).take(take)).map(move |it| (at, it));
        let asked = Vec::from_iter(open.flat_map(next));
        for ((at, by), cell) in asked.iter().zip(judge(session, names, &asked)?) {
            tried[*at].push((by, cell));
        }
    }
    let mut settled = Vec::from_iter(tried.iter().enumerate().map(|(at, tried)| {
        let taken = tried.iter().find(|(_, cell)| is_taken(cell));
        let proven = || {
            (tried.iter()).find(|(_, cell)| matches!(proof(at, cell), Proof::Final | Proof::Given))
        };
        (taken.or_else(proven)).map_or_else(|| Settled::open(tried.first()), Settled::by)
    }));

    let doubtful = |settled: &[Settled]| {
        let open = (0..names.len()).filter(|&at| settled[at].is_open);
        let all = open.flat_map(|at| tried[at].iter().map(move |one| (at, one)));
        Vec::from_iter(all.filter(|(at, (_, cell))| proof(*at, cell) == Proof::Elsewhere))
    };
    if doubtful(&settled).is_empty() {
        return Ok(settled);
    }
    for config in witnesses(session)? {
        let doubtful = doubtful(&settled);
        let asked = Vec::from_iter(doubtful.iter().map(|(at, (by, _))| (*at, *by)));
        // The tool may not know this one.
        let cells = judge(&mut session.on(&config), names, &asked).unwrap_or_default();
        for ((at, here), there) in doubtful.into_iter().zip(cells) {
            if is_taken(&there) && settled[at].is_open {
                settled[at] = Settled::by(here);
            }
        }
    }
    Ok(settled)
}

fn judge(session: &mut Session, names: &[&str], uses: &[(usize, &Use)]) -> Result<Vec<Cell>> {
    if uses.is_empty() {
        return Ok(Vec::new());
    }
    let lang = session.lang;
    let probe = |(at, by): &(usize, &Use)| Arc::new(by.probe(names[*at], lang));
    let cells = session.cells(&Vec::from_iter(uses.iter().map(probe)))?;
    Ok(cells.into_iter().map(Option::unwrap_or_default).collect())
}

/// The targets of a session's family that between them have all that is in use. The newest have the most, so they come first.
fn witnesses(session: &Session) -> Result<Vec<Config>> {
    let targets = session.prober.target_database();
    let mut configs = targets.select("current,sm_*a", &Flags::default())?;
    let family = session.config.target().family;
    configs.retain(|config| config.target().family == family && config != session.config);
    configs.reverse();
    // Chips of one generation differ only in their `a` targets.
    let mut seen = HashSet::new();
    configs.retain(|config| {
        let target = config.target();
        let own = target.name.ends_with('a').then(|| target.name.clone());
        seen.insert((target.generation.clone(), own))
    });
    Ok(configs)
}

/// The cells, with the snippets that the engine finds their lowerings from.
pub(super) fn findings(session: &Session, settled: Vec<(&str, Settled)>) -> Findings {
    let mut findings = Findings::default();
    for (name, Settled { cell, by, .. }) in settled {
        findings.cells.insert(name.into(), Arc::new(cell));
        (findings.probes).extend(by.map(|by| by.probe(name, session.lang)));
    }
    findings
}
