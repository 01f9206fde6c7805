//! The files on which a run of clang's preprocessor depends. gcc's searches in the same way.

use crate::sys::{Command, Finished, scratch_folder};
use crate::toolchain::Reads;
use regex::bytes::regex;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

const RULE: &str = "asmcaps";
const END: &str = "End of search list.\n";

/// Runs clang on an input that it preprocesses, and gives the files that the preprocessor read or
/// looked for. The result's standard error is that of `command` by itself.
pub(super) fn run(command: &Command, input: &str, timeout: Duration) -> (Finished, Reads) {
    let Ok(scratch) = scratch_folder() else {
        return (command.run_on(input.as_bytes(), timeout), Reads::unknown());
    };
    let file = scratch.path().join("reads.d");
    // The driver drops its own `-MF` from a compilation for the device alone.
    let flags = ["-v", "-sys-header-deps", "-MT", RULE, "-dependency-file"].map(OsStr::new);
    let flags = flags.into_iter().chain([file.as_os_str()]);
    let tracked = (command.clone()).args(flags.flat_map(|flag| [OsStr::new("-Xclang"), flag]));
    // The driver's own temporary files then go with ours, even if it is killed.
    let tracked = tracked.env("TMPDIR", scratch.path());
    let mut finished = tracked.run_on(input.as_bytes(), timeout);
    let search = SearchPath::take_from(&mut finished.stderr);
    // A fatal error in the back end comes before the file is written.
    if !file.exists() && finished.stderr.contains("error in backend: ") {
        let only_preprocess = ["-Xclang", "-Eonly"];
        (tracked.args(only_preprocess)).run_on(input.as_bytes(), timeout);
    }
    let files = std::fs::read_to_string(file).ok();
    let reads = match (files.as_deref().and_then(prerequisites), search) {
        (Some(files), Some(search)) => search.reads(&command.args, input, files),
        _ => Reads::unknown(),
    };
    (finished, reads)
}

/// The files of a rule in make's syntax.
fn prerequisites(rule: &str) -> Option<BTreeSet<PathBuf>> {
    let (_, list) = rule.split_once(&format!("{RULE}:"))?;
    let (mut names, mut characters) = (vec![String::new()], list.chars().peekable());
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| match character {
            '\\' => " #\n".contains(*next),
            '$' => *next == '$',
            _ => false,
        });
        match (character, escaped) {
            ('\n', _) => break,
            (' ', _) | (_, Some('\n')) => names.push(String::new()),
            _ => names.last_mut()?.push(escaped.unwrap_or(character)),
        }
    }
    names.retain(|name| !["", "-", "<stdin>"].contains(&name.as_str()));
    Some(names.into_iter().map(PathBuf::from).collect())
}

/// Where a preprocessor looks for headers.
pub(crate) struct SearchPath {
    folders: Vec<PathBuf>,
    /// Those that it would search if they existed.
    missing: Vec<PathBuf>,
}

impl SearchPath {
    /// Cuts out what `-v` wrote.
    fn take_from(stderr: &mut String) -> Option<Self> {
        let start = stderr.find("clang -cc1 version ")?;
        let end = start + stderr[start..].find(END)? + END.len();
        Self::read(stderr.drain(start..end).as_str())
    }

    /// Reads what `-v` wrote.
    pub(crate) fn read(said: &str) -> Option<Self> {
        let (ignored, listed) = said.split_once(END)?.0.split_once("search starts here:")?;
        let missing = ignored.lines().filter_map(|line| {
            line.strip_prefix("ignoring nonexistent directory \"")?
                .strip_suffix('"')
        });
        let folders = listed.lines().filter_map(|line| line.strip_prefix(' '));
        Some(Self {
            folders: folders.map(PathBuf::from).collect(),
            missing: missing.map(PathBuf::from).collect(),
        })
    }

    /// The folders that the arguments do not name as the user's own.
    pub(crate) fn system_folders(&self, args: &[OsString]) -> Vec<&PathBuf> {
        Vec::from_iter(self.folders.iter().filter(|folder| !names(args, folder)))
    }

    /// What a run that read `files` depends on.
    pub(crate) fn reads(&self, args: &[OsString], input: &str, files: BTreeSet<PathBuf>) -> Reads {
        let mut reads = Reads::default();
        let mut looked_for: BTreeSet<PathBuf> = self.missing.iter().cloned().collect();

        // A quoted name is first looked for beside the file that has it. A system header gains
        // a neighbour only in an upgrade, which changes the header too.
        let system = self.system_folders(args);
        let beside: BTreeSet<&Path> = (files.iter())
            .filter(|file| !system.iter().any(|folder| file.starts_with(folder)))
            .filter_map(|file| file.parent())
            .chain([Path::new("")])
            .collect();
        let before = |index: usize| {
            let earlier = self.folders[..index].iter().map(PathBuf::as_path);
            beside.iter().copied().chain(earlier)
        };
        for file in &files {
            let listed = self.folders.iter().map(PathBuf::as_path).enumerate();
            for (index, folder) in listed.chain(beside.iter().map(|folder| (0, *folder))) {
                // clang writes `./x` as `x`.
                let folder = folder.strip_prefix(".").unwrap_or(folder);
                if let Ok(name) = file.strip_prefix(folder) {
                    looked_for.extend(before(index).map(|earlier| earlier.join(name)));
                }
            }
        }

        let arguments = args.join(OsStr::new("\n")).into_encoded_bytes();
        let texts = files.iter().map(|file| std::fs::read(file).ok());
        for text in texts.chain([Some(input.into()), Some(arguments)]) {
            let Some(asked) = text.and_then(|text| names_asked_about(&text)) else {
                reads.is_partial = true;
                continue;
            };
            for name in asked {
                looked_for.extend(before(self.folders.len()).map(|folder| folder.join(&name)));
            }
        }
        // A missing folder stands for all that it could hold.
        let is_missing = |path: &&Path| !path.as_os_str().is_empty() && !path.exists();
        for path in &looked_for {
            match path.ancestors().take_while(is_missing).last() {
                Some(missing) => reads.absent.insert(missing.into()),
                None => reads.files.insert(path.into()),
            };
        }
        reads.files.extend(files);
        reads
    }
}

/// Whether some arguments name a folder as one of the user's own.
fn names(args: &[OsString], folder: &Path) -> bool {
    args.windows(2).any(|pair| {
        let [flag, next] = [&pair[0], &pair[1]].map(|word| word.to_string_lossy());
        let joined = ["-I", "-iquote"].map(|start| flag.strip_prefix(start));
        (joined.into_iter().flatten())
            .any(|rest| Path::new(if rest.is_empty() { &*next } else { rest }) == folder)
    })
}

/// The names that a text gives to `__has_include` and its like, which clang reports only if it
/// finds them. `None` if one may be made by a macro. This decides only what is cached.
fn names_asked_about(text: &[u8]) -> Option<Vec<String>> {
    let operator = regex!(
        r#"(?-u)__has_(?:\s*##\s*)?(?:include_next|include|embed)(?:\s*\(\s*[<"]([^>"\n]+)[>"])?"#
    );
    let no_use =
        regex!(r"(?-u)(?:defined\s*\(?|#\s*(?:ifn?def|define|undef)|//.*|#\s*endif.*)\s*$");
    let text = regex!(r"(?-u)\\[ \t\r]*\n").replace_all(text, b"");
    let mut names = Vec::new();
    for found in operator.captures_iter(&text) {
        let line = text[..found.get(0)?.start()].rsplit(|&byte| byte == b'\n');
        match found.get(1) {
            Some(name) => names.push(String::from_utf8(name.as_bytes().into()).ok()?),
            None if line.take(1).any(|before| no_use.is_match(before)) => {}
            None => return None,
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_gives_back_the_names_that_make_needs_escaped() {
        let files = prerequisites("theirs asmcaps: i.h a\\ b/h\\#$$.h \\\n  e:f.txt\n\ni.h:\n");
        let expected = ["i.h", "a b/h#$.h", "e:f.txt"].map(PathBuf::from);
        assert_eq!(files, Some(expected.into()));
    }

    #[test]
    fn a_name_that_a_macro_makes_is_not_known() {
        let asked = |text: &str| names_asked_about(text.as_bytes());
        let plain =
            "#if defined(__has_include) && __has_in\\\nclude ( <a/b.h> )\n#endif // __has_include";
        assert_eq!(asked(plain), Some(vec!["a/b.h".into()]));
        assert_eq!(asked("#if __has_include(NAME)"), None);
        assert_eq!(asked("#define HAS __has_include"), None);
    }
}
