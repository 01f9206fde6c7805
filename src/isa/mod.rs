//! AMD instructions by mnemonic, with no probe written for them.

mod census;
mod disassembler;
mod mnemonic;
mod operands;
mod spelling;
mod sweep;

use crate::engine::{Findings, Outcome, Session, Survey};
use crate::toolchain::{ConfigFault, Want};
use crate::{
    Catalogue, Cell, Config, Error, Family, Flags, Lang, Matrix, Probe, ProbeInfo, Prober, Result,
    RowStatus, Status, Targets,
};
use mnemonic::Wanted;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use wildmatch::WildMatch;

/// What the assembler says of a mnemonic that it has, when more operands could follow.
const TOO_FEW: &str = "too few operands";

impl Prober {
    /// Every instruction that the toolchain has for some AMD configs, keyed by mnemonic, each with
    /// an example, its encoding and its forms. With `only`, just those that match one of its globs.
    ///
    /// A mnemonic that one row has gets a cell in every row: `unsupported`, or an alias.
    ///
    /// ```
    /// let prober = asmcaps::Prober::new().toolchain("rustc");
    /// let configs = prober.configs("gfx942,gfx950", &Default::default())?;
    /// let census = prober.census(&configs, &["*xf32".into()])?;
    /// assert!(census.configs[0].supports("v_mfma_f32_16x16x8_xf32")?);
    /// assert!(!census.configs[1].supports("v_mfma_f32_16x16x8_xf32")?);
    /// # Ok::<(), asmcaps::Error>(())
    /// ```
    pub fn census(&self, configs: &[Config], only: &[String]) -> Result<Matrix> {
        self.census_beside(configs, only, &Matrix::default())
    }

    /// A [`census`](Self::census) that also has a cell for each mnemonic of `other`, so that the
    /// two can be compared.
    pub fn census_beside(
        &self,
        configs: &[Config],
        only: &[String],
        other: &Matrix,
    ) -> Result<Matrix> {
        let only: Vec<String> = only.iter().map(|glob| glob.to_ascii_lowercase()).collect();
        let globs: Vec<WildMatch> = only.iter().map(|glob| WildMatch::new(glob)).collect();
        let is_selected =
            |name: &str| globs.is_empty() || globs.iter().any(|glob| glob.matches(name));
        let row_key = |session: &Session| (session.config.name(), session.tool.identity);
        let taken = Mutex::new(HashMap::new());
        let first = self.instructions(&[], configs, &|session| {
            let mut findings = census::take(session)?;
            findings.cells.retain(|name, _| is_selected(name));
            taken
                .lock()
                .unwrap()
                .insert(row_key(session), findings.clone());
            Ok(findings)
        })?;

        // A plain name may be an alias, or have a suffix, and the sweep finds neither.
        let named: Vec<&str> = only
            .iter()
            .map(String::as_str)
            .filter(|glob| !glob.contains(['*', '?']))
            .collect();
        let catalogue = Catalogue::default();
        self.ensure_spelled_as_mnemonics(&catalogue, &named)?;
        let mut wanted: Wanted = named.iter().map(|name| (*name, None)).collect();
        for (name, cell) in first
            .configs
            .iter()
            .chain(&other.configs)
            .flat_map(|row| &row.results)
        {
            if could_be_mnemonic(name) && is_selected(name) {
                let hint = wanted.entry(name).or_default();
                *hint = hint.or(cell.text.as_deref());
            }
        }
        let mut rows = first
            .configs
            .iter()
            .filter(|row| row.status == RowStatus::Ok);
        if rows.all(|row| row.results.len() == wanted.len()) {
            return Ok(first);
        }
        let matrix = self.instructions(&[], configs, &|session| {
            let mut findings: Findings = taken
                .lock()
                .unwrap()
                .get(&row_key(session))
                .cloned()
                .unwrap_or_default();
            let mut missing = wanted.clone();
            missing.retain(|name, _| !findings.cells.contains_key(*name));
            findings
                .cells
                .extend(mnemonic::resolve(session, &catalogue, &missing, true)?);
            Ok(findings)
        })?;
        self.ensure_known(&catalogue, &named, &matrix)?;
        Ok(matrix)
    }

    /// Whether each AMD config has each mnemonic, found by assembling it and with no census.
    ///
    /// A name that is no instruction on any target is an error. With [`encodings`](Self::encodings)
    /// a cell has an example, and an alias says what it becomes. An alias that changes the meaning
    /// is known by the `alias` probes, both built-in and in `catalogue`.
    ///
    /// ```
    /// let prober = asmcaps::Prober::new().toolchain("rustc");
    /// let configs = prober.configs("gfx942,gfx1100", &Default::default())?;
    /// let matrix = prober.mnemonics(&Default::default(), &["v_pk_add_f32"], &configs)?;
    /// assert!(matrix.configs[0].supports("v_pk_add_f32")?);
    /// assert!(!matrix.configs[1].supports("v_pk_add_f32")?);
    /// # Ok::<(), asmcaps::Error>(())
    /// ```
    pub fn mnemonics(
        &self,
        catalogue: &Catalogue,
        names: &[&str],
        configs: &[Config],
    ) -> Result<Matrix> {
        self.probe_with_mnemonics(catalogue, &[], names, configs, self.encodings)
    }

    /// One matrix for probes and mnemonics. With `explains`, an alias says what it becomes.
    pub(crate) fn probe_with_mnemonics(
        &self,
        catalogue: &Catalogue,
        probes: &[Arc<Probe>],
        names: &[&str],
        configs: &[Config],
        explains: bool,
    ) -> Result<Matrix> {
        self.ensure_spelled_as_mnemonics(catalogue, names)?;
        let matrix = self.resolve(catalogue, probes, names, configs, explains)?;
        self.ensure_known(catalogue, names, &matrix)?;
        Ok(matrix)
    }

    /// An error unless `name` is an instruction on some AMD target.
    pub(crate) fn ensure_is_mnemonic(&self, catalogue: &Catalogue, name: &str) -> Result<()> {
        let anywhere = &current_amd_configs()?[..1];
        self.probe_with_mnemonics(catalogue, &[], &[name], anywhere, false)?
            .ensure_no_errors()
    }

    fn resolve(
        &self,
        catalogue: &Catalogue,
        probes: &[Arc<Probe>],
        names: &[&str],
        configs: &[Config],
        explains: bool,
    ) -> Result<Matrix> {
        let wanted = names.iter().map(|name| (*name, None)).collect();
        self.instructions(probes, configs, &|session| {
            let cells = mnemonic::resolve(session, catalogue, &wanted, explains)?;
            Ok(Findings {
                cells,
                ..Findings::default()
            })
        })
    }

    fn instructions(
        &self,
        probes: &[Arc<Probe>],
        configs: &[Config],
        survey: &Survey,
    ) -> Result<Matrix> {
        if let Some(config) = configs.first().filter(|_| !configs.iter().any(is_amd)) {
            return Err(Error::Invalid(format!(
                "only AMD instructions can be asked for by mnemonic, and {config} is no AMD target"
            )));
        }
        let mut matrix = self.survey(probes, configs, Lang::Amdgcn, survey)?;
        let info = ProbeInfo {
            lang: Lang::Amdgcn,
            hash: String::new(),
            doc: String::new(),
            link: None,
            snippets: Vec::new(),
        };
        for name in matrix.configs.iter().flat_map(|row| row.results.keys()) {
            matrix
                .probes
                .entry(name.clone())
                .or_insert_with(|| info.clone());
        }
        Ok(matrix)
    }

    fn ensure_spelled_as_mnemonics(&self, catalogue: &Catalogue, names: &[&str]) -> Result<()> {
        let others = names.iter().filter(|name| !could_be_mnemonic(name));
        Error::all(
            others
                .map(|name| unknown(catalogue, name, &Matrix::default()))
                .collect(),
        )
    }

    /// A slip of the pen must not read as "no".
    fn ensure_known(&self, catalogue: &Catalogue, names: &[&str], matrix: &Matrix) -> Result<()> {
        let is_unknown = |name: &str, matrix: &Matrix| {
            let mut cells = matrix
                .configs
                .iter()
                .filter_map(|row| row.results.get(name))
                .peekable();
            cells.peek().is_some() && cells.all(|cell| mnemonic::is_unknown(cell))
        };
        // A name that a built-in probe uses is real, and merely newer than this toolchain.
        let is_real = |name: &str| {
            Catalogue::default()
                .mentioning(name)
                .any(|probe| words(probe).any(|word| word == name))
        };
        let doubtful: Vec<&str> = names
            .iter()
            .copied()
            .filter(|name| is_unknown(name, matrix) && !is_real(name))
            .collect();
        if doubtful.is_empty() {
            return Ok(());
        }
        // The assembler's suggestions, and the halves of dual instructions, depend on the target.
        let elsewhere = self.resolve(catalogue, &[], &doubtful, &current_amd_configs()?, false)?;
        let slips = doubtful.iter().filter(|name| is_unknown(name, &elsewhere));
        Error::all(
            slips
                .map(|name| unknown(catalogue, name, &elsewhere))
                .collect(),
        )
    }
}

/// Whether a name could be asked about, as opposed to being a probe id or assembler syntax.
pub(crate) fn could_be_mnemonic(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
}

fn current_amd_configs() -> Result<Vec<Config>> {
    let mut configs = Targets::builtin().select("current", &Flags::default())?;
    configs.retain(is_amd);
    Ok(configs)
}

fn is_amd(config: &Config) -> bool {
    config.target().family == Family::Amdgpu
}

/// The mnemonics in a probe's AMD assembly.
fn words(probe: &Probe) -> impl Iterator<Item = &str> {
    let variants = probe
        .variants()
        .iter()
        .filter(|_| probe.lang == Lang::Amdgcn);
    let lines = variants.flat_map(|variant| variant.source.lines());
    lines
        .flat_map(spelling::mnemonics)
        .filter(|word| could_be_mnemonic(word))
}

fn unknown(catalogue: &Catalogue, name: &str, asked: &Matrix) -> Error {
    let cells = asked.configs.iter().filter_map(|row| row.results.get(name));
    let offered = cells.flat_map(|cell| mnemonic::suggestions(cell));
    let in_probes = catalogue
        .mentioning("")
        .flat_map(|probe| words(probe).chain([probe.id()]));
    Error::unknown("instruction", name, offered.chain(in_probes))
}

/// For each line, why the assembler rejects it, if it does.
fn rejections(session: &Session, lines: &[&str]) -> Result<Vec<Option<String>>> {
    let outcomes = session
        .outcomes(lines, Want::Verdict)?
        .into_iter()
        .zip(lines);
    outcomes
        .map(|(outcome, line)| match outcome {
            Outcome::Accepted(_) => Ok(None),
            Outcome::Rejected(mut errors) => Ok(Some(errors.swap_remove(0).message)),
            Outcome::Failed(why) => Err(failure(session, line, &why)),
        })
        .collect()
}

/// For each line, which the assembler has accepted, a cell with its canonical text and bytes.
fn encoded(session: &Session, lines: &[&str]) -> Result<Vec<Cell>> {
    let outcomes = session.outcomes(lines, Want::Text)?.into_iter().zip(lines);
    outcomes
        .map(|(outcome, line)| match outcome {
            Outcome::Accepted(output) => {
                let listed = session.lang.syntax().encoding(&output.text);
                let (text, encoding) = listed
                    .map(|(text, bytes)| (text.into(), bytes.into()))
                    .unzip();
                Ok(Cell {
                    status: Status::Supported,
                    text,
                    encoding,
                    ..Cell::default()
                })
            }
            Outcome::Rejected(_) => Err(failure(session, line, "changed its answer")),
            Outcome::Failed(why) => Err(failure(session, line, &why)),
        })
        .collect()
}

fn failure(session: &Session, line: &str, why: &str) -> Error {
    session.no_verdict(&ConfigFault::Broken(format!("{why}, on `{line}`")))
}
