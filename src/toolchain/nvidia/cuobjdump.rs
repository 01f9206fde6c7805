//! cuobjdump, which opens CUDA's fat binaries. NVIDIA does not document what is inside one.

use super::cuda;
use crate::error::{Error, Result};
use crate::sys::{Command, scratch_folder};
use crate::toolchain::discovery::Toolchains;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;
use tempfile::TempDir;

const INPUT: &str = "unit.fatbin";

#[derive(Clone)]
pub(crate) struct Cuobjdump {
    path: PathBuf,
    timeout: Duration,
}

/// One image of a fat binary.
#[derive(Default)]
pub(crate) struct Listed {
    /// `elf`, `ptx` or `nvvm`.
    pub kind: String,
    /// Such as `sm_100f`.
    pub target: String,
    /// For PTX, its version.
    pub version: String,
    /// The name under which it can be extracted.
    pub file: Option<String>,
}

/// A fat binary in a folder of its own.
pub(crate) struct Fatbin {
    tool: Cuobjdump,
    folder: TempDir,
}

impl Cuobjdump {
    pub(crate) fn find(toolchains: &Toolchains, timeout: Duration) -> Result<Self> {
        toolchains.named()?;
        let path = cuda::utility("cuobjdump", None, toolchains);
        let missing = "a CUDA fat binary is read with cuobjdump, which was not found; install the CUDA toolkit, or run `pip install nvidia-cuda-cuobjdump` in the active environment";
        let path = path.ok_or_else(|| Error::MissingTool(missing.into()))?;
        Ok(Self { path, timeout })
    }

    pub(crate) fn open(&self, mut fatbin: impl Read) -> Result<Fatbin> {
        let folder = scratch_folder().map_err(Error::io("a temporary folder"))?;
        let input = folder.path().join(INPUT);
        let copy =
            std::fs::File::create(&input).and_then(|mut to| std::io::copy(&mut fatbin, &mut to));
        copy.map_err(Error::io(&input))?;
        let tool = self.clone();
        Ok(Fatbin { tool, folder })
    }
}

impl Fatbin {
    fn run(&self, args: &[&str]) -> Result<String> {
        let Cuobjdump { path, timeout } = &self.tool;
        let command = Command::new(path).in_folder(self.folder.path());
        let finished = command.args(args).arg(INPUT).run(*timeout);
        match finished.ending.code() {
            Some(0) => Ok(finished.stdout_text().into()),
            _ => Err(Error::NoVerdict(format!(
                "a fat binary in it is damaged, or too new for {}, which {}",
                path.display(),
                finished.describe()
            ))),
        }
    }

    /// The headers have the targets, for a file's name drops the `f` of `sm_100f`.
    pub(crate) fn images(&self) -> Result<Vec<Listed>> {
        let (headers, files) = (self.run(&[])?, self.run(&["--list-elf", "--list-ptx"])?);
        let named = |start: &'static str| {
            let lines = files.lines().filter(move |line| line.starts_with(start));
            lines.filter_map(|line| Some(line.split_once(": ")?.1.to_owned()))
        };
        let (mut cubins, mut ptx) = (named("ELF file"), named("PTX file"));
        let mut images: Vec<Listed> = Vec::new();
        for line in headers.lines() {
            let kind = (line.strip_prefix("Fatbin ")).and_then(|it| it.strip_suffix(" code:"));
            match (kind, line.split_once(" = "), images.last_mut()) {
                (Some(kind), ..) => images.push(Listed {
                    kind: kind.into(),
                    file: match kind {
                        "elf" => cubins.next(),
                        "ptx" => ptx.next(),
                        _ => None,
                    },
                    ..Listed::default()
                }),
                (_, Some(("arch", target)), Some(image)) => image.target = target.into(),
                (_, Some(("code version", version)), Some(image)) => {
                    image.version = version.trim_matches(['[', ']']).replace(',', ".");
                }
                _ => {}
            }
        }
        if cubins.next().or(ptx.next()).is_some() || images.iter().any(|it| it.target.is_empty()) {
            return Err(Error::NoVerdict(format!(
                "{} lists a fat binary in a way that is not understood",
                self.tool.path.display()
            )));
        }
        Ok(images)
    }

    /// Extracts every image in one run, which is quicker for a caller that will read them all.
    pub(crate) fn extract_all(&self) -> Result<()> {
        self.run(&["--extract-elf", "all", "--extract-ptx", "all"])
            .map(drop)
    }

    /// The bytes of the image that is [`Listed`] with this file.
    pub(crate) fn read(&self, file: &str) -> Result<Vec<u8>> {
        // The name comes from the binary.
        if file.contains('/') {
            return Err(Error::Invalid(format!("an image in it is named {file:?}")));
        }
        let path = self.folder.path().join(file);
        if !path.exists() {
            let option = match file.ends_with(".ptx") {
                true => "--extract-ptx",
                false => "--extract-elf",
            };
            // Any part of a name will do, and this one cannot be taken for a list or an option.
            let end = file.rfind(".sm_").map_or("all", |at| &file[at..]);
            self.run(&[option, end])?;
        }
        std::fs::read(&path).map_err(|_| {
            Error::NoVerdict(format!(
                "{} did not extract {file}",
                self.tool.path.display()
            ))
        })
    }
}
