//! Tensile's table of assembler capabilities, under its own names.

use crate::engine::Prober;
use crate::error::{Error, Result};
use crate::matrix::{Matrix, Row, RowStatus, Status};
use crate::probe::Catalogue;
use crate::target::{Config, Fact, Family, Lang};
use indexmap::IndexMap;
use serde::Deserialize;
use std::sync::LazyLock;
use wildmatch::WildMatch;

/// What Tensile gives as the ISA of a kernel that is not for one chip.
const NO_ISA: [u32; 3] = [0, 0, 0];
const SOURCE_PROBE: &str = "hip.kernel";

/// `tensile.toml` describes the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    probe: String,
    variant: Option<String>,
    and: Option<String>,
    #[serde(default)]
    limit: bool,
    at_most: Option<i64>,
}

static ENTRIES: LazyLock<IndexMap<String, Entry>> = LazyLock::new(|| {
    toml::from_str(include_str!("tensile.toml")).expect("the built-in table is valid")
});

impl Entry {
    /// With no row, the toolchain lacks the chip.
    fn value(&self, row: Option<&Row>) -> Result<Fact> {
        let cell = |id: &str| match row {
            Some(row) if (row.results.get(id)).is_none_or(|it| it.status != Status::Misleading) => {
                let cell = row.answer(id)?;
                Ok(Some(cell).filter(|cell| cell.status == Status::Supported))
            }
            _ => Result::Ok(None),
        };
        let own = cell(&self.probe)?;
        if self.limit {
            let found = row.map(|_| own.and_then(|cell| cell.value).unwrap_or(0));
            let least = found.into_iter().chain(self.at_most).min();
            return Ok(Fact::Int(least.unwrap_or(0)));
        }
        let winner = own.and_then(|cell| cell.variant.as_deref());
        let fits = |glob: &String| winner.is_some_and(|name| WildMatch::new(glob).matches(name));
        let other = self.and.as_deref().map(cell).transpose()?;
        Ok(Fact::Bool(
            own.is_some() && self.variant.iter().all(fits) && other.is_none_or(|it| it.is_some()),
        ))
    }
}

impl Prober {
    /// What Tensile's `GetAsmCaps` gives for each ISA version, in order. docs/tensile.md has the
    /// names. Like Tensile, this takes `SupportedSource` for granted, unless `probes_source` has it
    /// compile HIP for each chip.
    ///
    /// ```
    /// use asmcaps::target::Fact;
    ///
    /// let prober = asmcaps::Prober::new().toolchain("rustc");
    /// let tables = prober.tensile_caps(&[[9, 4, 2], [9, 9, 9]], false)?;
    /// assert_eq!(tables[0]["HasMFMA"], Fact::Bool(true));
    /// assert_eq!(tables[1]["SupportedISA"], Fact::Bool(false));
    /// # Ok::<(), asmcaps::Error>(())
    /// ```
    pub fn tensile_caps(
        &self,
        isas: &[[u32; 3]],
        probes_source: bool,
    ) -> Result<Vec<IndexMap<&'static str, Fact>>> {
        let config = |isa: &[u32; 3]| {
            let version = isa.map(|part| part.to_string()).join(".");
            let targets = self.target_database();
            (*isa != NO_ISA).then(|| targets.config_with(&version, self.toolchains()))
        };
        let configs = isas.iter().map(|isa| config(isa).transpose());
        let configs: Vec<Option<Config>> = configs.collect::<Result<_>>()?;
        let matrix = self.tensile_matrix(configs.iter().flatten(), probes_source)?;

        let table = |config: &Option<Config>| {
            let asked = config.as_ref().zip(matrix.as_ref());
            let row = asked.map(|(config, matrix)| matrix.config(&config.name()));
            let row = (row.transpose()?).filter(|row| row.status != RowStatus::UnknownTarget);
            let has_source = match row {
                _ if !probes_source => true,
                Some(row) => row.supports(SOURCE_PROBE)?,
                None => false,
            };
            let mut table = IndexMap::from([
                ("SupportedISA", Fact::Bool(row.is_some())),
                ("SupportedSource", Fact::Bool(has_source)),
            ]);
            for (name, entry) in &*ENTRIES {
                table.insert(name.as_str(), entry.value(row)?);
            }
            Ok(table)
        };
        configs.iter().map(table).collect()
    }

    /// `None` if the toolchain knows none of the chips.
    fn tensile_matrix<'a>(
        &self,
        configs: impl Iterator<Item = &'a Config>,
        probes_source: bool,
    ) -> Result<Option<Matrix>> {
        let distinct = IndexMap::<_, _>::from_iter(configs.map(|it| (it.name(), it.clone())));
        if distinct.is_empty() {
            return Ok(None);
        }
        let ids = (ENTRIES.values()).flat_map(|entry| [Some(&entry.probe), entry.and.as_ref()]);
        let ids = ids.flatten().map(String::as_str);
        let ids = ids.chain(probes_source.then_some(SOURCE_PROBE));
        // `None` asks the tool for its version, which leaves the other processors free to parse.
        let tasks = Vec::from_iter(std::iter::once(None).chain(ids.map(Some)));
        let probes = self.pool().map(&tasks, |id| match id {
            Some(id) => Some(Catalogue::builtin().get(id)),
            None => self.tool(Lang::Amdgcn, Family::Amdgpu).ok().and(None),
        });
        let probes: Catalogue = probes.into_iter().flatten().collect::<Result<_>>()?;
        match self.probe(&probes, &Vec::from_iter(distinct.into_values())) {
            Err(Error::Unknown { what: "target", .. }) => Ok(None),
            matrix => matrix.map(Some),
        }
    }
}

/// The page has this table, word for word.
#[test]
fn the_documented_names_are_the_data() {
    let row = |(name, entry): (&String, &Entry)| {
        let mut answer = format!("`{}`", entry.probe);
        answer.extend((entry.variant.iter()).map(|glob| format!(", in a variant `{glob}`")));
        answer.extend(entry.and.iter().map(|id| format!(" and `{id}`")));
        answer.extend(entry.at_most.map(|most| format!(", but at most {most}")));
        format!("| `{name}` | {answer} |\n")
    };
    let table = String::from_iter(ENTRIES.iter().map(row));
    assert!(
        include_str!("../../docs/tensile.md").contains(&format!("|\n{table}\n")),
        "the table in docs/tensile.md should end with\n{table}"
    );
}
