//! Instructions, builtins and features by name, with no probe written for them.

mod assembler;
mod builtin;
mod census;
mod disassembler;
mod feature;
mod group;
mod kind;
mod mnemonic;
mod names;
mod operands;
mod ptx;
mod sweep;
#[cfg(test)]
mod tests;
mod uses;

pub use feature::Feature;
pub(crate) use group::{add_groups, members};
pub(crate) use kind::{Kind, is_mnemonic, plain_names};

use crate::engine::{Findings, Prober, Session, Survey};
use crate::error::Result;
use crate::matrix::{Matrix, ProbeInfo};
use crate::probe::{Catalogue, Probe};
use crate::target::{Config, Family, Lang};
use mnemonic::Wanted;
use ptx::grammar;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use wildmatch::WildMatch;

impl Prober {
    /// Every instruction that the toolchain has for some AMD or NVIDIA configs, each with an example.
    /// An AMD mnemonic also has its encoding and its forms, and with [`lowerings`](Self::lowerings) a PTX form
    /// has its lowering. With `only`, just those
    /// that match one of its globs, and any name in it that [`mnemonics`](Self::mnemonics) takes.
    ///
    /// A name that one row has gets a cell in every row of its family: `unsupported`, `misleading`,
    /// or an alias.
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
    pub(crate) fn census_beside(
        &self,
        configs: &[Config],
        only: &[String],
        other: &Matrix,
    ) -> Result<Matrix> {
        let as_spelled = |word: &String| match Kind::of(word) {
            Some(_) => word.clone(),
            None => word.to_ascii_lowercase(),
        };
        let only = Vec::from_iter(only.iter().map(as_spelled));
        let globs = Vec::from_iter(only.iter().map(|it| WildMatch::new_case_insensitive(it)));
        let is_selected =
            |name: &str| globs.is_empty() || globs.iter().any(|glob| glob.matches(name));
        // A plain name may be an alias, or have a suffix, and the sweep finds neither.
        let mut named = Vec::from_iter(only.iter().map(String::as_str));
        named.retain(|glob| !glob.contains(['*', '?']));
        let catalogue = Catalogue::default();
        names::ensure_spelled(&catalogue, &named)?;
        names::ensure_some_apply(&named, configs)?;

        let amd = Vec::from_iter(configs.iter().filter(|it| is_amd(it)).cloned());
        let has_globs = only.is_empty() || named.len() < only.len();
        let sweeps = !amd.is_empty() && (has_globs || named.iter().any(|it| is_mnemonic(it)));
        let row_key = |session: &Session| (session.config.name(), session.tool.identity());
        let taken = Mutex::new(HashMap::new());
        let mut first = Matrix::default();
        if sweeps {
            first = self.survey(&[], &amd, &[(Lang::Amdgcn, "")], &|session| {
                let mut findings = census::take(session)?;
                findings.cells.retain(|name, _| is_selected(name));
                let mut taken = taken.lock().unwrap();
                taken.insert(row_key(session), findings.clone());
                Ok(findings)
            })?;
        }
        let (mnemonics, mut others): (Vec<&str>, Vec<&str>) =
            named.iter().partition(|it| is_mnemonic(it));
        let mut wanted: Wanted = mnemonics.into_iter().map(|name| (name, None)).collect();
        let rows = first.configs.iter().chain(&other.configs);
        for (name, cell) in rows.flat_map(|row| &row.results) {
            // A probe's id can look like a name, but only a probe has a hash.
            let is_probe = other.probes.get(name).is_some_and(|it| !it.hash.is_empty());
            match Kind::of(name).filter(|_| is_selected(name) && !is_probe) {
                Some(Kind::Mnemonic) => {
                    let hint = wanted.entry(name).or_default();
                    *hint = hint.or(cell.text.as_deref());
                }
                Some(_) => others.push(name),
                None => {}
            }
        }
        if (configs.iter()).any(|config| config.target().family == Family::Nvidia) {
            let mut forms = Vec::from_iter(grammar::forms().filter(|form| is_selected(form)));
            forms.extend(named.iter().flat_map(|name| grammar::forms_under(name)));
            others.extend_from_slice(&forms);
        }
        // With no AMD target, a glob that matches no form still has rows to say so.
        let lang = if sweeps { Lang::Amdgcn } else { Lang::Ptx };
        let langs = Vec::from_iter((sweeps || has_globs).then_some(lang));
        let asked = Asked::new(&catalogue, &others);
        let matrix = asked.matrix(self, &[], configs, &langs, &|session| {
            let findings = taken.lock().unwrap().get(&row_key(session)).cloned();
            let mut findings = findings.unwrap_or_default();
            let mut missing = wanted.clone();
            missing.retain(|name, _| !findings.cells.contains_key(*name));
            let cells = mnemonic::resolve(session, &catalogue, &missing, true)?;
            findings.cells.extend(cells);
            Ok(findings)
        })?;
        names::ensure_known(self, &catalogue, &named, &matrix, configs)?;
        Ok(matrix)
    }

    /// Whether each config has each name, with no census. A name is an AMD mnemonic, a PTX
    /// instruction or the start of one, a compiler's builtin, or a [`Feature`]. It has cells only in
    /// the rows of its families.
    ///
    /// A name that no target has is an error. With [`encodings`](Self::encodings)
    /// a mnemonic has an example, and an alias says what it becomes. A name that the chip lacks, or that
    /// means something else there, is `misleading`; the `alias` probes of `catalogue` add to those.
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
        self.probe_with_names(catalogue, &[], names, configs, self.encodings)
    }

    /// One matrix for probes and other names. With `explains`, an alias says what it becomes.
    pub(crate) fn probe_with_names(
        &self,
        catalogue: &Catalogue,
        probes: &[Arc<Probe>],
        names: &[&str],
        configs: &[Config],
        explains: bool,
    ) -> Result<Matrix> {
        names::ensure_spelled(catalogue, names)?;
        if probes.is_empty() {
            names::ensure_some_apply(names, configs)?;
        }
        let matrix = resolve(self, catalogue, probes, names, configs, explains)?;
        names::ensure_known(self, catalogue, names, &matrix, configs)?;
        Ok(matrix)
    }
}

fn resolve(
    prober: &Prober,
    catalogue: &Catalogue,
    probes: &[Arc<Probe>],
    names: &[&str],
    configs: &[Config],
    explains: bool,
) -> Result<Matrix> {
    let (mnemonics, others): (Vec<&str>, Vec<_>) = names.iter().partition(|it| is_mnemonic(it));
    let langs = Vec::from_iter((!mnemonics.is_empty() || names.is_empty()).then_some(Lang::Amdgcn));
    let wanted = mnemonics.into_iter().map(|name| (name, None)).collect();
    Asked::new(catalogue, &others).matrix(prober, probes, configs, &langs, &|session| {
        let cells = mnemonic::resolve(session, catalogue, &wanted, explains)?;
        Ok(Findings {
            cells,
            ..Findings::default()
        })
    })
}

/// Names other than AMD mnemonics, with what has to be asked in order to answer them.
struct Asked<'a> {
    names: BTreeSet<&'a str>,
    /// The members of the features.
    probes: Vec<Arc<Probe>>,
    /// The builtins, and the PTX instructions with the forms that they are prefixes of.
    by_lang: BTreeMap<Lang, BTreeSet<&'a str>>,
}

impl<'a> Asked<'a> {
    fn new(catalogue: &Catalogue, names: &[&'a str]) -> Self {
        let (mut probes, mut by_lang) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
        for &name in names {
            let members = members(name, &Family::ALL).into_iter();
            let lang = match Kind::of(name) {
                Some(Kind::Builtin(lang)) => lang,
                Some(Kind::Ptx) => Lang::Ptx,
                _ => {
                    let probe = |id| catalogue.find(id).or_else(|| Catalogue::builtin().find(id));
                    probes.extend(members.filter_map(probe));
                    continue;
                }
            };
            let own = by_lang.entry(lang).or_default();
            own.extend(members.map(|form| -> &str { form }).chain([name]));
        }
        Self {
            names: names.iter().copied().collect(),
            probes,
            by_lang,
        }
    }

    /// `amd` finds the cells of mnemonics, if `langs` has their language. Each of `langs` has rows
    /// even if no name is in it.
    fn matrix(
        &self,
        prober: &Prober,
        probes: &[Arc<Probe>],
        configs: &[Config],
        langs: &[Lang],
        amd: &Survey,
    ) -> Result<Matrix> {
        let all = Catalogue::from_iter(self.probes.iter().chain(probes).cloned()).probes();
        let langs = BTreeSet::from_iter(langs.iter().chain(self.by_lang.keys()).copied());
        let langs = langs.into_iter().map(|lang| match lang {
            Lang::Hip | Lang::Cuda => (lang, "__global__ void probe() {}"),
            _ => (lang, ""),
        });
        let mut matrix = prober.survey(&all, configs, &Vec::from_iter(langs), &|session| {
            let names = self.by_lang.get(&session.lang).into_iter().flatten();
            let names = Vec::from_iter(names.copied());
            match session.lang {
                Lang::Amdgcn => amd(session),
                Lang::Ptx => ptx::resolve(session, &names),
                _ => builtin::resolve(session, &names),
            }
        })?;
        let names = Vec::from_iter(self.names.iter().copied());
        add_groups(&mut matrix, &names);

        let members = names.iter().flat_map(|name| members(name, &Family::ALL));
        let mut unasked = BTreeSet::from_iter(members.filter(|id| !self.names.contains(id)));
        unasked.retain(|id| probes.iter().all(|probe| probe.id() != *id));
        matrix.probes.retain(|id, _| !unasked.contains(&**id));
        for row in &mut matrix.configs {
            row.results.retain(|id, _| !unasked.contains(&**id));
            for name in row.results.keys() {
                let describe = || describe(name, row.family);
                matrix.probes.entry(name.clone()).or_insert_with(describe);
            }
        }
        Ok(matrix)
    }
}

fn describe(name: &str, family: Family) -> ProbeInfo {
    let kind = Kind::of(name);
    ProbeInfo {
        lang: (kind.and_then(|kind| kind.lang(family))).unwrap_or(family.main_lang()),
        hash: String::new(),
        doc: match kind {
            Some(Kind::Feature(feature)) => feature.doc.clone(),
            _ => String::new(),
        },
        link: None,
        file: None,
        snippets: Vec::new(),
    }
}

fn is_amd(config: &Config) -> bool {
    config.target().family == Family::Amdgpu
}
