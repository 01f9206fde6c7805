//! The files that a tool's arguments may lead it to.

use crate::sys::Stamp;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The identity of each file that some arguments could name, as in `--config=FILE` or `@FILE`, and
/// of those that such a file names in turn.
pub(crate) fn files_named_in(args: &[String]) -> BTreeMap<PathBuf, Stamp> {
    /// Anything larger is no list of arguments.
    const MAX_ARGUMENT_FILE_BYTES: u64 = 64 << 10;
    let mut files = BTreeMap::new();
    let mut waiting: Vec<(PathBuf, String)> = args
        .iter()
        .map(|arg| (PathBuf::new(), arg.clone()))
        .collect();
    while let Some((folder, arg)) = waiting.pop() {
        let name = arg.replace("<CFGDIR>", ".");
        let names = [
            name.as_str(),
            name.rsplit(['=', '@', ',']).next().unwrap_or_default(),
        ];
        for file in names
            .iter()
            .flat_map(|name| [PathBuf::from(name), folder.join(name)])
            .filter_map(|file| file.canonicalize().ok())
        {
            let Ok(size) = file.metadata().map(|file| file.len()) else {
                continue;
            };
            if file.is_file()
                && files.insert(file.clone(), Stamp::of(&file)).is_none()
                && size <= MAX_ARGUMENT_FILE_BYTES
            {
                let text = std::fs::read_to_string(&file).unwrap_or_default();
                let words = text
                    .split_whitespace()
                    .map(|word| word.trim_matches(['"', '\'']));
                waiting
                    .extend(words.map(|word| (file.parent().unwrap_or(&file).into(), word.into())));
            }
        }
    }
    files
}
