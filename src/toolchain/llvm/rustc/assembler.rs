//! Makes the assembly of an empty module, which is all that the C API has, behave as an assembler.

use super::{Library, amd_task, listing};
use crate::amdgpu::elf;
use crate::amdgpu::number::integer;
use crate::amdgpu::statement::{Statement, without_comments};
use crate::sys::{Ending, Finished};
use crate::toolchain::llvm::assembly::{Assembled, Assembler};
use crate::toolchain::{Job, Want};

const VERSION: &str = "asmcaps_version";

impl Assembler for Library {
    /// The back end sets these symbols to 0 for the empty module, which would overrule a compiler's
    /// listing and leave its kernels too few registers. The new name keeps every column.
    fn adapted(&self, text: &str) -> Option<String> {
        const COUNTS: &str = "amdgpu.max_num_";
        (text.contains(COUNTS)).then(|| text.replace(COUNTS, "amdgpu.max.num_"))
    }

    fn assemble(&self, job: &Job, input: &str, keeps_object: bool) -> Assembled {
        let once = |input, keeps_object| {
            let assembled = self.assemble_once(job, input, keeps_object);
            assembled.unwrap_or_else(Assembled::without_output)
        };
        let assembled = once(input, keeps_object);
        if !assembled.finished.ending.is_trap() {
            return assembled;
        }
        // LLVM has no relocation of under 32 bits but a branch's. Asked for another, a program
        // falls into the code for that one, and this library traps.
        let branches = narrow_data_as_branches(input);
        let retried = once(&branches, false);
        let mut errors = retried
            .finished
            .stderr
            .lines()
            .filter(|line| line.contains(": error: "))
            .peekable();
        if errors.peek().is_some() && errors.all(|line| line.contains(": error: undefined label "))
        {
            return Assembled::without_output(Finished {
                ending: assembled.finished.ending,
                ..retried.finished
            });
        }
        assembled
    }
}

fn narrow_data_as_branches(source: &str) -> String {
    let branch = |line: &str| {
        let statement = Statement::parse(line);
        let mut values = statement.operands.split(',').map(str::trim);
        let is_narrow = statement.is_one_of(&[".byte", ".short", ".2byte"]);
        match values.find(|value| is_narrow && integer(value).is_none()) {
            Some(symbol) => line.replacen(statement.text, &format!("s_branch {symbol}"), 1) + "\n",
            None => format!("{line}\n"),
        }
    };
    without_comments(source).lines().map(branch).collect()
}

impl Library {
    /// The error is any run that gave no object.
    fn assemble_once(
        &self,
        job: &Job,
        input: &str,
        keeps_object: bool,
    ) -> Result<Assembled, Finished> {
        let label = match job.want {
            Want::Text => format!("{}:", listing::END),
            _ => String::new(),
        };
        // The back end's padding never ends if the code stops at an odd offset.
        let source = format!("{input}\n\n.text\n{label}\n.p2align 2, 0xff\n");
        let (object, stderr) = self.object(job, &source, job.config.chosen("cov"), false)?;
        let Some(mut object) = object else {
            return Err(Finished::new(Ending::Exited(1), stderr));
        };
        // In a real assembler a directive sets the version. Here only the module's flag does.
        if let Some(version) = self.stated_version(job, &source, keeps_object)?
            && elf::version(&object) != Some(version)
        {
            let again = match version {
                4..100 => {
                    self.object(job, &source, Some(&version.to_string()), true)?
                        .0
                }
                _ => None,
            };
            let unsupported = format!("Unsupported code object version {}", version as i64);
            object = again.ok_or(Finished::not_started(unsupported))?;
        }
        let mut assembled = Assembled::without_output(Finished::new(Ending::Exited(0), stderr));
        if job.want == Want::Text {
            assembled.listing = Ok(listing::of(self, job, &object)?);
        }
        if keeps_object {
            elf::drop_last_note(&mut object)
                .ok_or(Finished::not_started("its object has no metadata note"))?;
            assembled.object = object;
        }
        Ok(assembled)
    }

    /// What `.amdhsa_code_object_version` comes to. A macro of that name takes the directive's place,
    /// and leaves the number in the object.
    fn stated_version(
        &self,
        job: &Job,
        source: &str,
        keeps_object: bool,
    ) -> Result<Option<usize>, Finished> {
        let is_hidden = || {
            source.to_ascii_lowercase().contains(".include")
                || keeps_object && source.contains('\\')
        };
        if !source.contains(".amdhsa_code_object_version") && !is_hidden() {
            return Ok(None);
        }
        let recorded = format!(
            ".macro .amdhsa_code_object_version {VERSION}_:vararg\n.set {VERSION}, \\{VERSION}_\n.endm\n{source}"
        );
        let (object, _) = self.object(job, &recorded, None, true)?;
        let unknown = Finished::not_started("it cannot tell the source's code object version");
        let symbols = object.as_deref().and_then(elf::symbols).ok_or(unknown)?;
        let symbol = symbols.iter().find(|symbol| symbol.name == VERSION);
        Ok(symbol.map(|symbol| symbol.value))
    }

    /// The object, unless there was an error, and the diagnostics.
    fn object(
        &self,
        job: &Job,
        source: &str,
        version: Option<&str>,
        is_quiet: bool,
    ) -> Result<(Option<Vec<u8>>, String), Finished> {
        let request = amd_task("assemble", job.config)
            .with("source", source)
            .with_all("code_object_version", version)
            .with_flag("quiet", is_quiet);
        let (reply, log) = self.call(job, request)?;
        Ok((reply.all("output").next().map(Vec::from), log))
    }
}
