//! `diff` with real tools, progress, colour and completions.

use crate::common::{Ran, Sandbox, cuda13};
use serde_json::Value;
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};

/// The probes with one kind of change on a config, from JSON output.
fn changed(ran: &Ran, kind: &str, config: &str) -> Vec<String> {
    let diff: Value = serde_json::from_str(&ran.stdout).unwrap();
    let changes = diff["changes"].as_array().unwrap().iter();
    let changes = changes.filter(|change| change["kind"] == kind && change["config"] == config);
    changes
        .map(|change| change["probe"].as_str().unwrap().into())
        .collect()
}

#[test]
fn gfx950_loses_xf32_and_gains_the_scaled_conversions() {
    let sandbox = Sandbox::sharing();
    let diff = |options: &str| {
        sandbox
            .run(&format!(
                "diff mi300x gfx950 --toolchain rustc --format json {options}"
            ))
            .exits(1)
    };
    let pair = "gfx942 -> gfx950";
    let catalogue = diff("--only mfma,cvt");
    assert_eq!(
        changed(&catalogue, "lost", pair),
        ["mfma.f32_16x16x8_xf32", "mfma.f32_32x32x4_xf32"]
    );
    assert!(changed(&catalogue, "gained", pair).contains(&"cvt.scalef32_pk_fp4_f32".into()));
    let census = diff("--isa");
    assert_eq!(
        changed(&census, "lost", pair),
        ["v_mfma_f32_16x16x8_xf32", "v_mfma_f32_32x32x4_xf32"]
    );
    assert!(changed(&census, "gained", pair).contains(&"v_cvt_scalef32_pk_fp4_f32".into()));

    sandbox
        .run("report --toolchain rustc -t gfx942,gfx950 --only mfma,cvt --encodings -o m.json")
        .exits(0);
    let saved = sandbox
        .run("diff gfx942 gfx950 --matrix m.json --format json")
        .exits(1);
    assert_eq!(saved.stdout, catalogue.stdout);
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn llvm_22_adds_the_signed_dot_to_gfx1100_as_an_alias() {
    let sandbox = Sandbox::sharing();
    let diff = "diff clang-19 clang-22 --target gfx1100 --format csv";
    sandbox
        .run(&format!("{diff} --only dot"))
        .exits(1)
        .says("meaning,dot.dot4_i32_i8,gfx1100,\"now misleading: `v_dot4_i32_i8` is an alias of `v_dot4_i32_iu8`");
    sandbox
        .run(&format!("{diff} --only dot --fail-on loss --target gfx950"))
        .exits(2)
        .says("target unknown to the toolchain before: gfx950")
        .says("does not know the target gfx950");
    sandbox
        .run(&format!(
            "{diff} --only dot --fail-on loss --target 'gfx95*'"
        ))
        .exits(0);
    sandbox
        .run(&format!("{diff} --only dot --fail-on loss"))
        .exits(0);
    sandbox
        .run("diff clang-22 clang-19 --target gfx942,gfx950 --only dot --fail-on loss")
        .exits(2)
        .says("cannot tell whether gfx950");
}

#[test]
fn a_committed_matrix_guards_the_toolchain() {
    let sandbox = Sandbox::new();
    sandbox
        .run("report --toolchain rustc -t gfx942,gfx1030 --only dpp -o base.json")
        .exits(0);
    let guard = |options: &str| sandbox.run(&format!("diff base.json --toolchain rustc {options}"));
    guard("").exits(0).says("No differences");

    let baseline = sandbox.read("base.json");
    let claim = |id: &str, from: &str, to: &str| {
        baseline.replace(
            &format!(r#""{id}": {{"status":"{from}""#),
            &format!(r#""{id}": {{"status":"{to}""#),
        )
    };
    sandbox.write(
        "base.json",
        claim("dpp.row_share", "supported", "unsupported"),
    );
    guard("").exits(1).says("+ dpp.row_share");
    guard("--fail-on loss").exits(0);

    sandbox.write(
        "base.json",
        claim("dpp.row_share", "unsupported", "supported"),
    );
    guard("--fail-on loss").exits(1).says("- dpp.row_share");
    guard("--fail-on loss --target gfx1030").exits(0);
    assert_eq!(
        Ran::of(
            sandbox
                .command("diff base.json rustc")
                .env("GPU_TARGETS", "gfx1030")
        )
        .code,
        1
    );
    sandbox.write("needed.txt", "# ours\ndpp.row_shl  # always\n");
    guard("--require-file needed.txt").exits(0);
    guard("--require-file needed.txt --require 'dpp.row_sha*'").exits(1);
    guard("--require dpp.row_shar")
        .exits(2)
        .says("did you mean `dpp.row_share`");

    sandbox.write("base.json", claim("dpp.row_share", "supported", "error"));
    sandbox.write("last.md", "the last good diff");
    guard("-o last.md").exits(2).says("the tool failed before");
    assert_eq!(sandbox.read("last.md"), "the last good diff");
}

#[test]
fn sides_that_make_no_sense_are_errors() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "no matrix");
    for (sides, cause) in [
        ("absent.json gfx942", "absent.json"),
        ("notes.txt gfx942", "not a matrix"),
        ("gfx942 mi300z", "did you mean `mi300"),
        ("gfx942", "the other side has to be one"),
        ("gfx942 'gfx11*'", "a side is one"),
        ("gfx942 gfx999 --only dpp --toolchain rustc", "gfx999"),
        ("rustc clang-999 --only dpp", "clang-999"),
    ] {
        sandbox.run(&format!("diff {sides}")).exits(2).says(cause);
    }
}

#[test]
#[ignore = "needs llc 22 and CUDA 13"]
fn a_compiler_beside_a_toolkit_is_no_rival_to_it() {
    let (sandbox, cuda) = (Sandbox::new(), cuda13());
    sandbox.write(
        "p.toml",
        r#"probe = [
            { id = "a.ptx", lang = "ptx", source = "ret;" },
            { id = "a.nvvm", lang = "nvvm-ir", source = "define void @f() { ret void }" },
        ]"#,
    );
    let library = std::fs::read_dir(format!("{cuda}/lib"))
        .unwrap()
        .map(|file| file.unwrap().path());
    let library = library
        .filter(|file| file.to_string_lossy().contains("libnvvm.so"))
        .min()
        .unwrap();
    for (other, tools) in [
        (cuda.clone(), &["libnvvm"][..]),
        (format!("{cuda}/bin/ptxas"), &["libnvvm"]),
        (library.display().to_string(), &["llc", "libnvvm"]),
    ] {
        let report = "report --no-builtin --probes p.toml -t 'sm_90*a' --format json";
        let ran = sandbox.run(&format!(
            "{report} --toolchain llc-22 --toolchain '{other}'"
        ));
        let rows = ran.exits(0).matrix().configs;
        assert_eq!(rows.len(), tools.len(), "{other}");
        for (row, tool) in rows.iter().zip(tools) {
            assert!(row.supports("a.ptx").unwrap());
            let cell = &row.results["a.nvvm"];
            assert!(
                cell.toolchain
                    .as_ref()
                    .unwrap()
                    .to_lowercase()
                    .starts_with(tool),
                "{cell:?}"
            );
            assert_eq!(cell.confirmed, Some(true));
        }
    }
}

#[test]
fn shared_options_are_taken_wherever_they_apply() {
    let sandbox = Sandbox::sharing();
    let run = |command: &str| sandbox.run(&format!("{command} --encodings --toolchain rustc"));
    run("explain dpp.row_shr -t gfx942").exits(0);
    run("diff gfx942 gfx950 --only dpp.row_shr").exits(0);
    assert_eq!(
        run("isa -t gfx942 --only '*xf32'")
            .exits(0)
            .stdout
            .lines()
            .count(),
        2
    );
    for command in ["explain", "query", "targets", "toolchains"] {
        let help = sandbox.run(&format!("{command} --help")).says("json");
        assert!(!help.stdout.contains("csv"), "{command}");
    }
}

#[test]
fn a_probe_that_a_matrix_lacks_is_not_called_unknown() {
    let sandbox = Sandbox::new();
    sandbox
        .run("report --toolchain rustc -t gfx942 --only dpp.row_shr -o m.json")
        .exits(0);
    let query = |id: &str| {
        sandbox
            .run(&format!("query {id} -t gfx942 --matrix m.json"))
            .exits(2)
    };
    query("dpp.row_bcast").says("saved without `dpp.row_bcast`");
    query("dpp.row_bcas").says("unknown probe");
    let matrix = asmcaps::Matrix::load(sandbox.path("m.json")).unwrap();
    let error = matrix.configs[0].supports("dpp.row_bcast").unwrap_err();
    assert_eq!(
        error.to_string(),
        "`dpp.row_bcast` was not probed on gfx942"
    );
}

/// All that the command writes, with a terminal as its standard output and error.
fn on_a_terminal(mut command: std::process::Command) -> String {
    let (mut reader, mut writer) = (0, 0);
    let null = std::ptr::null_mut;
    // SAFETY: openpty fills in two new descriptors, which nothing else owns.
    let (reader, writer) = unsafe {
        assert_eq!(
            libc::openpty(&mut reader, &mut writer, null(), null() as _, null() as _),
            0
        );
        for descriptor in [reader, writer] {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
        (OwnedFd::from_raw_fd(reader), OwnedFd::from_raw_fd(writer))
    };
    let mut child = command
        .env("TERM", "xterm")
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    drop(command);
    let mut written = Vec::new();
    // Linux reports the end of a terminal's output as an error.
    let _ = std::fs::File::from(reader).read_to_end(&mut written);
    child.wait().unwrap();
    String::from_utf8(written).unwrap()
}

#[test]
fn a_terminal_gets_progress_and_colour_and_a_pipe_gets_neither() {
    let sandbox = Sandbox::new();
    sandbox.script("slow", "sleep 2");
    let slow = "report --toolchain ./slow --target gfx942 --only dpp --timeout 3";
    let shown = on_a_terminal(sandbox.command(slow));
    let (_, last_line) = shown
        .rsplit_once("\x1b[2K")
        .expect("the progress line is cleared");
    assert!(
        shown.contains("asking the toolchain") && last_line.contains("error:"),
        "{shown:?}"
    );
    assert!(!sandbox.run(slow).exits(2).stderr.contains("asking"));

    let report = || {
        let mut command = sandbox.command("report --toolchain rustc --target gfx942 --only dpp");
        command
            .env_remove("NO_COLOR")
            .env_remove("CLICOLOR")
            .env_remove("CLICOLOR_FORCE");
        command
    };
    let green = "\x1b[32m";
    assert!(on_a_terminal(report()).contains(green));
    assert!(!Ran::of(&mut report()).exits(0).stdout.contains('\x1b'));
    let mut plain = report();
    plain.env("NO_COLOR", "1");
    assert!(!on_a_terminal(plain).contains(green));
}

#[test]
fn every_command_has_an_example_and_completions() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").exits(0).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<&str> = names.filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.contains(&"diff"));
    let scripts = ["bash", "zsh", "fish"]
        .map(|shell| sandbox.run(&format!("completions {shell}")).exits(0).stdout);
    for name in names {
        let help = sandbox.run(&format!("{name} --help")).exits(0).stdout;
        let (_, examples) = help.split_once("Example").expect(name);
        assert!(examples.contains(&format!(" asmcaps {name}")), "{name}");
        assert!(scripts.iter().all(|script| script.contains(name)), "{name}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    for arguments in [
        "completions bash",
        "schema",
        "diff gfx942 gfx942 --toolchain rustc --only dpp",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Ran::of(sandbox.command(arguments).stdout(writer))
                .exits(0)
                .stderr,
            ""
        );
    }
}
