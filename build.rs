//! Compiles the probe files in, and fingerprints the source so that no cache outlives its logic.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn files_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_under(&path)?);
        } else {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn main() -> io::Result<()> {
    let mut table = String::from("[\n");
    for path in files_under(Path::new("probes"))? {
        if path
            .extension()
            .is_some_and(|extension| extension == "toml")
        {
            let text = fs::read_to_string(&path)?;
            // An index of first id parts lets a query parse only the files that could hold its id.
            let mut subjects: Vec<&str> = text
                .lines()
                .filter_map(|line| line.strip_prefix("id = \"")?.split(['.', '"']).next())
                .collect();
            subjects.dedup();
            table += &format!("BuiltinFile::new({path:?}, &{subjects:?}, {text:?}),\n");
        }
    }
    let count = table.lines().count() - 1;
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(
        out.join("builtin.rs"),
        format!("static BUILTIN: [BuiltinFile; {count}] = {table}];\n"),
    )?;

    let mut hasher = DefaultHasher::new();
    for path in files_under(Path::new("src"))? {
        fs::read(path)?.hash(&mut hasher);
    }
    println!("cargo::rustc-env=ASMCAPS_SOURCE_HASH={:x}", hasher.finish());
    println!("cargo::rerun-if-changed=probes\ncargo::rerun-if-changed=src");
    Ok(())
}
