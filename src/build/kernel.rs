use super::{Built, BuiltKernel, SkippedKernel};
use crate::codegen::Template;
use crate::error::{Error, Result};
use crate::query::Oracle;
use crate::target::{Code, Config, Lang};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A template for [`Build`](crate::build::Build) to turn into code objects.
#[derive(Clone, Debug)]
pub struct Kernel {
    path: PathBuf,
    name: String,
    values: Vec<(String, String)>,
    requirements: Vec<String>,
    allowed: Vec<String>,
    is_optional: bool,
}

impl Kernel {
    /// The template in this file. Its name up to the first dot names the kernel, and the rest gives
    /// the language, which is AMD assembly if it says nothing else.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let name = file.split('.').next().unwrap_or_default().into();
        Self {
            path,
            name,
            values: Vec::new(),
            requirements: Vec::new(),
            allowed: Vec::new(),
            is_optional: false,
        }
    }

    /// Gives it another name, as when one template is built with different values.
    pub fn named(self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self
        }
    }

    /// Gives the template a variable: see [`Template::set`].
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.values.push((name.into(), value.to_string()));
        self
    }

    /// Adds a condition to those that the template has itself.
    pub fn requires(mut self, expression: &str) -> Self {
        self.requirements.push(expression.into());
        self
    }

    /// Sets a rule aside: see [`Template::allow`].
    pub fn allow(mut self, rule: &str) -> Self {
        self.allowed.push(rule.into());
        self
    }

    /// Skips it, with a warning that says why, for a target that cannot have it. Otherwise that
    /// fails the build. A broken tool or a mistyped name fails it either way.
    pub fn optional(self) -> Self {
        Self {
            is_optional: true,
            ..self
        }
    }

    fn template(&self) -> Result<Template> {
        if self.name.is_empty() || self.name.contains(|c: char| c == '/' || c.is_control()) {
            return Err(Error::Invalid(format!(
                "{:?} cannot be a kernel's name, which is part of a file name",
                self.name
            )));
        }
        let lang = Lang::of_file(&self.path).unwrap_or(Lang::Amdgcn);
        let mut template = Template::from_file(&self.path, Some(lang))?;
        for expression in &self.requirements {
            template = template.require(expression);
        }
        for rule in &self.allowed {
            template = template.allow(rule);
        }
        for (name, value) in &self.values {
            template = template.set(name, value);
        }
        Ok(template)
    }
}

/// Builds every kernel, and returns the files to write.
pub(super) fn build_all(
    kernels: &[Kernel],
    oracle: &Oracle,
    configs: &[Config],
    folder: &Path,
    built: &mut Built,
    files: &mut BTreeSet<PathBuf>,
) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let templates: Vec<Template> = kernels
        .iter()
        .map(Kernel::template)
        .collect::<Result<_>>()?;
    let mut work = Vec::new();
    for (kernel, template) in kernels.iter().zip(&templates) {
        // Also when it is skipped on every target, an edit may change that.
        files.extend(template.files());
        for config in oracle.usable(template.lang(), configs)? {
            work.push((kernel, template, config));
        }
    }
    let (mut stems, mut outputs) = (BTreeSet::new(), Vec::new());
    let results = oracle.prober().pool().map(&work, |(_, template, config)| {
        if oracle.is_live() {
            oracle.compile(template, config)
        } else {
            oracle.generate(template, config)
        }
    });
    for ((kernel, template, config), result) in work.iter().zip(results) {
        let (name, target) = (kernel.name.clone(), config.name());
        let stem = format!("{name}.{}", config.file_stem());
        if !stems.insert(stem.clone()) {
            return Err(Error::Invalid(format!(
                "two kernels for {target} are named {name}; give one another name with `named`"
            )));
        }
        let generated = match result {
            Err(Error::Unsupported(reason)) if kernel.is_optional => {
                built.skipped.push(SkippedKernel {
                    name,
                    target,
                    reason,
                });
                continue;
            }
            Err(Error::Unsupported(reason)) => {
                return Err(Error::Unsupported(format!(
                    "the kernel {name} cannot be built for {target}: {reason}"
                )));
            }
            result => result?,
        };
        let source = folder.join(format!("{stem}{}", template.lang().extension()));
        outputs.push((source.clone(), generated.source.into_bytes()));
        generated
            .warnings
            .iter()
            .for_each(|warning| super::warn(warning));
        let object = generated.object.map(|bytes| {
            let extension = config.target().family.object_extension();
            let path = folder.join(format!("{stem}.{extension}"));
            outputs.push((path.clone(), bytes));
            path
        });
        let variants = generated
            .variants
            .iter()
            .flat_map(|(id, names)| names.iter().map(|name| (id.clone(), name.clone())))
            .collect();
        let mut config = config.clone();
        if template.lang() != Lang::Ptx {
            config.code = Code::MACHINE;
        }
        built.kernels.push(BuiltKernel {
            name,
            target,
            source,
            object,
            variants,
            config,
        });
        files.extend(generated.files);
    }
    Ok(outputs)
}

#[test]
fn a_kernel_gets_its_waits_unless_their_rule_is_allowed() {
    let prober = crate::engine::Prober::new().toolchain("rustc");
    let prober = prober.cache(crate::store::Cache::off());
    let config = prober.target_database().config("gfx900").unwrap();
    let oracle = Oracle::live(prober, crate::probe::Catalogue::builtin());
    for (allowed, has_wait) in [("dpp", true), ("load-wait", false)] {
        let kernel = Kernel::new("examples/kernels/wave_sum.s.j2").allow(allowed);
        let generated = oracle.compile(&kernel.template().unwrap(), &config);
        assert_eq!(generated.unwrap().source.contains("load-wait"), has_wait);
    }
}
