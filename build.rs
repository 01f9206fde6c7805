//! Compiles the helper and the probe files in, and fingerprints the source so that no cache
//! outlives its logic.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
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

fn fingerprint(folder: &str, seed: impl Hash) -> io::Result<String> {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    for path in files_under(Path::new(folder))? {
        fs::read(path)?.hash(&mut hasher);
    }
    Ok(format!("{:x}", hasher.finish()))
}

/// The flags of this build that say how to link for its target. Others, such as a sanitizer's or
/// a profiler's, are not for the helper.
fn link_flags() -> Vec<String> {
    let mut flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    for (apart, joined) in [
        ("-C", "-C"),
        ("--codegen", "-C"),
        ("-L", "-L"),
        ("--sysroot", "--sysroot="),
    ] {
        flags = flags.replace(&format!("{apart}\x1f"), joined);
    }
    let kept = ["-Clink", "-Ctarget-", "-Crelocation", "-L", "--sysroot"];
    let is_kept = |flag: &&str| kept.iter().any(|start| flag.starts_with(start));
    let linker = env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}"));
    let flags = flags.split('\x1f').filter(is_kept).map(String::from);
    linker.into_iter().chain(flags).collect()
}

/// Compiles `src/helper` for the platform that the library will run on.
fn compile_helper(out: &Path) -> io::Result<()> {
    let (program, stamp) = (out.join("helper"), out.join("helper.stamp"));
    let target = env::var("TARGET").expect("cargo sets TARGET");
    let mut rustc = Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC"));
    rustc
        .args([
            "src/helper/main.rs",
            "--crate-name=helper",
            "--edition=2024",
        ])
        .args([
            "--cap-lints=allow",
            "-Copt-level=1",
            "-Cpanic=abort",
            "-Cstrip=symbols",
        ])
        .args(["--target", &target])
        .args(link_flags())
        .arg("-o")
        .arg(&program);
    let inputs = fingerprint("src/helper", format!("{rustc:?}"))?;
    if fs::read_to_string(&stamp).is_ok_and(|old| old == inputs) {
        return Ok(());
    }
    fs::write(&stamp, "")?;
    if rustc.status()?.success() {
        return fs::write(stamp, inputs);
    }
    // `cargo check` and `cargo doc` for another platform must work without its linker. Off Unix,
    // the library itself says what is wrong.
    if env::var("HOST").is_ok_and(|host| host == target) && cfg!(unix) {
        return Err(io::Error::other("src/helper did not compile"));
    }
    println!(
        "cargo::warning=cannot link a program for {target}, so this build of asmcaps can run no tool"
    );
    fs::write(program, "")
}

fn main() -> io::Result<()> {
    let mut table = String::from("[\n");
    for path in files_under(Path::new("probes"))? {
        if path
            .extension()
            .is_some_and(|extension| extension == "toml")
        {
            let text = fs::read_to_string(&path)?;
            // This index lets a query parse only the files that could hold its id.
            let stems: Vec<&str> = text
                .lines()
                .filter_map(|line| line.strip_prefix("id = \"")?.split(['{', '"']).next())
                .collect();
            table += &format!("BuiltinFile::new({path:?}, &{stems:?}, {text:?}),\n");
        }
    }
    let count = table.lines().count() - 1;
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(
        out.join("builtin.rs"),
        format!("static BUILTIN: [BuiltinFile; {count}] = {table}];\n"),
    )?;

    compile_helper(&out)?;
    println!(
        "cargo::rustc-env=ASMCAPS_SOURCE_HASH={}",
        fingerprint("src", ())?
    );
    println!("cargo::rerun-if-changed=probes\ncargo::rerun-if-changed=src");
    Ok(())
}
