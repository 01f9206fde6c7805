//! Which files an AMD assembler reads. It writes no dependency file, so each `.include` and
//! `.incbin` is pointed at a folder of ours, and the assembler can read only what we put there.
//! That also gives include folders to rustc's LLVM, and drops byte-order marks.

use super::Assembled;
use crate::amdgpu::statement::{Statement, is_listed, without_comments, words};
use crate::toolchain::{Edit, Job, Reads};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

/// How many `..` a name can start with and still be in our folder.
const DEPTH: usize = 16;

/// Each directive, with the assembler's word for a file of its kind.
const KINDS: [(&str, &str); 2] = [(".include", "include"), (".incbin", "incbin")];

/// The kind of each file that a text includes, and where its name is. Notes if there may be others.
fn named_in(text: &str, reads: &mut Reads) -> Vec<(&'static str, Range<usize>)> {
    let (mut named, mut line_start) = (Vec::new(), 0);
    // Without a dot there is no directive, and without a quote no file.
    if !text.contains('.') || !text.contains(['"', '\\']) {
        return named;
    }
    for line in without_comments(text).split_inclusive('\n') {
        let statement = Statement::parse(line);
        let kind = KINDS.iter().find(|(head, _)| statement.is_one_of(&[head]));
        if let (Some((_, kind)), Some(rest)) = (kind, statement.operands.strip_prefix('"')) {
            let start = line_start + line.trim_end().len() - rest.len();
            named.push((*kind, start..start + rest.find('"').unwrap_or(rest.len())));
        } else {
            // A macro could make a directive that we never see.
            let is_made = statement.head.starts_with(['.', '\\']) && statement.head.contains('\\');
            reads.is_partial |= kind.is_some() || is_made || statement.is_one_of(&[".altmacro"]);
        }
        line_start += line.len();
    }
    named
}

/// As LLVM searches: the working directory, then each folder.
fn find<'a>(
    name: &str,
    folders: impl Iterator<Item = &'a Path>,
    reads: &mut Reads,
) -> Option<PathBuf> {
    for folder in [Path::new("")].into_iter().chain(folders) {
        let file = folder.join(name);
        if file.is_file() {
            reads.files.insert(file.clone());
            return Some(file);
        }
        reads.absent.insert(file);
    }
    None
}

/// The files that a compiler's own assembler reads, whose input we cannot point at our folder.
pub(crate) fn reads_of(assembly: &str, folders: &[&Path]) -> Reads {
    let (mut reads, mut followed) = (Reads::default(), BTreeSet::new());
    let mut waiting = vec![assembly.to_owned()];
    while let Some(text) = waiting.pop() {
        let text = text.replace('\r', "\n");
        // These can put a directive together from pieces.
        reads.is_partial |=
            words(&text).any(|word| is_listed(".macro .irp .irpc", &word.to_ascii_lowercase()));
        for (kind, name) in named_in(&text, &mut reads) {
            // Only the assembler knows what an escape comes to.
            reads.is_partial |= text[name.clone()].contains(['\\', '\u{fffd}']);
            let file = find(&text[name], folders.iter().copied(), &mut reads);
            let file = file.filter(|file| kind == "include" && followed.insert(file.clone()));
            let bytes = file.and_then(|file| std::fs::read(file).ok());
            waiting.extend(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
        }
    }
    reads
}

/// Assembles `input`, after `edit` has been applied to it and to every file that it includes.
pub(super) fn assemble(
    job: &Job,
    input: &str,
    edit: &Edit,
    assemble: &dyn Fn(&str) -> Assembled,
) -> Result<(Assembled, Reads), String> {
    let mut includes = Includes {
        job,
        edit,
        scratch: None,
        staged: BTreeMap::new(),
        reads: Reads::default(),
    };
    let edited = edit(None, input);
    let input = edited.as_deref().unwrap_or(input);
    let pointed = includes.point(input)?;
    loop {
        let mut assembled = assemble(pointed.as_deref().unwrap_or(input));
        // Only the assembler knows the names that its macros make.
        let count = includes.staged.len();
        let mut is_found = true;
        for (kind, name) in includes.missed(&assembled.finished.stderr) {
            is_found &= includes.stage(kind, name)?;
        }
        if includes.staged.len() > count {
            continue;
        }
        if !is_found && job.extra_args().next().is_some() {
            // An argument may name a folder.
            return Ok((assemble(input), Reads::unknown()));
        }
        assembled.finished.stderr = includes.restore(assembled.finished.stderr);
        return Ok((assembled, includes.reads));
    }
}

struct Includes<'a> {
    job: &'a Job<'a>,
    edit: &'a Edit<'a>,
    scratch: Option<tempfile::TempDir>,
    /// From each name, with its prefix, to the real file.
    staged: BTreeMap<String, PathBuf>,
    reads: Reads,
}

impl Includes<'_> {
    /// The text with our folder in front of each file's name, if it has any.
    fn point(&mut self, text: &str) -> Result<Option<String>, String> {
        let (mut pointed, mut copied) = (String::new(), 0);
        for (kind, name) in named_in(text, &mut self.reads) {
            let prefix = self.prefix(kind)?;
            pointed += &text[copied..name.start];
            pointed += &prefix.replace('\\', "\\\\").replace('"', "\\\"");
            copied = name.start;
            self.stage(kind, &text[name])?;
        }
        Ok((copied > 0).then(|| pointed + &text[copied..]))
    }

    fn prefix(&mut self, kind: &str) -> Result<String, String> {
        let scratch = match &mut self.scratch {
            Some(scratch) => scratch,
            none => none.insert(crate::sys::scratch_folder().map_err(unstaged)?),
        };
        Ok(prefix_in(scratch.path(), kind))
    }

    /// Puts a copy where the assembler will look for `name`, and says whether there is such a file.
    fn stage(&mut self, kind: &str, name: &str) -> Result<bool, String> {
        let copy = self.prefix(kind)? + name;
        if self.staged.contains_key(&copy) {
            return Ok(true);
        }
        let Some(file) = find(name, self.job.include_folders(), &mut self.reads) else {
            return Ok(false);
        };
        let ups = Path::new(name)
            .components()
            .filter(|part| *part == Component::ParentDir);
        if ups.count() > DEPTH {
            return Err(format!(
                "cannot include {name}, which has more than {DEPTH} `..`"
            ));
        }
        let folder = Path::new(&copy).parent().unwrap_or(Path::new(""));
        std::fs::create_dir_all(folder).map_err(unstaged)?;
        let is_taken = Path::new(&copy).exists();
        let twin = (self.staged.iter()).find(|(other, _)| is_taken && is_same_file(other, &copy));
        if let Some((_, twin)) = twin.filter(|(_, twin)| !is_same_file(twin, &file)) {
            let (twin, file) = (twin.display(), file.display());
            return Err(format!(
                "cannot tell the included files {twin} and {file} apart; name one by its full path"
            ));
        }
        let is_new = twin.is_none();
        self.staged.insert(copy.clone(), file.clone());
        if is_new {
            self.copy(kind, &file, &copy)?;
        }
        Ok(true)
    }

    fn copy(&mut self, kind: &str, file: &Path, copy: &str) -> Result<(), String> {
        let unread = |why: &dyn std::fmt::Display| format!("cannot be given its input: {why}");
        let unread_file = |error: std::io::Error| unread(&format!("{}: {error}", file.display()));
        if kind == "incbin" {
            std::fs::File::open(file).map_err(unread_file)?;
            let file = std::path::absolute(file).map_err(unread_file)?;
            return std::os::unix::fs::symlink(file, copy).map_err(unstaged);
        }
        let text = crate::text::read_source(file).map_err(|error| unread(&error))?;
        // The file may include itself, and that must find this copy.
        std::fs::write(copy, "").map_err(unstaged)?;
        let edited = (self.edit)(Some(file), &text);
        let pointed = self.point(edited.as_deref().unwrap_or(&text))?;
        // Bytes that are not UTF-8 have been replaced, and in a string they matter.
        if edited.is_none()
            && text.contains('\u{fffd}')
            && without_comments(&text).contains('\u{fffd}')
        {
            return match pointed {
                None => std::fs::copy(file, copy).map(drop).map_err(unread_file),
                Some(_) => Err(unread(&format!(
                    "{} is not UTF-8; save it as UTF-8",
                    file.display()
                ))),
            };
        }
        std::fs::write(copy, pointed.or(edited).unwrap_or(text)).map_err(unstaged)
    }

    /// The files that the assembler says it looked for in our folder, in vain.
    fn missed<'e>(&self, stderr: &'e str) -> Vec<(&'static str, &'e str)> {
        let mut missed = Vec::new();
        for (kind, prefix) in self.prefixes() {
            let lead = format!("error: Could not find {kind} file '{prefix}");
            let name = |line: &'e str| Some((kind, line.split_once(&lead)?.1.strip_suffix('\'')?));
            missed.extend(stderr.lines().filter_map(name));
        }
        missed
    }

    /// Puts the real files' names back into diagnostics.
    fn restore(&self, mut stderr: String) -> String {
        for (copy, file) in &self.staged {
            stderr = stderr.replace(&format!("{copy}:"), &format!("{}:", file.display()));
        }
        (self.prefixes()).fold(stderr, |stderr, (_, prefix)| stderr.replace(&prefix, ""))
    }

    fn prefixes(&self) -> impl Iterator<Item = (&'static str, String)> {
        let folders = self.scratch.iter().map(|scratch| scratch.path());
        folders.flat_map(|folder| KINDS.map(|(_, kind)| (kind, prefix_in(folder, kind))))
    }
}

fn prefix_in(scratch: &Path, kind: &str) -> String {
    format!("{}/{kind}/{}", scratch.display(), "d/".repeat(DEPTH))
}

fn is_same_file(a: impl AsRef<Path>, b: impl AsRef<Path>) -> bool {
    let real = |path: &Path| path.canonicalize().ok();
    real(a.as_ref()).is_some_and(|a| Some(a) == real(b.as_ref()))
}

fn unstaged(error: std::io::Error) -> String {
    format!("has no temporary folder for its included files: {error}")
}
