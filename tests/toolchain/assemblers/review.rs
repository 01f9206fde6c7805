//! What each AMD assembler read, and what it really encoded.

use crate::common::{Sandbox, catalogue, probe, prober};
use asmcaps::matrix::{Cell, Status};
use std::collections::BTreeSet;

/// Runs a check for rustc's LLVM, and in an ignored test for the two programs.
macro_rules! on_every_assembler {
    ($($check:ident),*) => {$(
        mod $check {
            #[test]
            fn on_rustc() {
                super::$check("rustc");
            }

            #[test]
            #[ignore = "needs clang 22 and llvm-mc 19"]
            fn on_programs() {
                super::$check("clang-22");
                super::$check("llvm-mc-19");
            }
        }
    )*};
}

on_every_assembler!(
    a_number_that_is_cut_down_is_misleading,
    a_cut_number_is_found_through_macros_symbols_and_includes,
    warnings_and_undefined_symbols_are_shown,
    included_files_are_followed_and_their_answers_kept,
    included_files_may_be_saved_in_any_way,
    the_object_has_the_version_that_the_source_states,
    an_error_is_blamed_on_its_own_line,
    a_cell_does_not_depend_on_what_its_neighbours_expect
);

/// The cell of each text, all checked in one command.
fn cells(sandbox: &Sandbox, options: &str, texts: &[&str]) -> Vec<Cell> {
    let names: Vec<String> = (0..texts.len()).map(|at| format!("{at:02}.s")).collect();
    for (name, text) in names.iter().zip(texts) {
        sandbox.write(name, text);
    }
    let ran = sandbox.run(&format!(
        "check {} --format json {options}",
        names.join(" ")
    ));
    let row = ran.matrix().configs.remove(0);
    row.results.values().map(|cell| (**cell).clone()).collect()
}

fn a_number_that_is_cut_down_is_misleading(toolchain: &str) {
    let cases = [
        (
            "buffer_load_dword v0, v1, s[0:3], s4 offen offset:4100",
            "`offset:4`",
        ),
        (
            "buffer_store_dword v0, v1, s[0:3], s4 offen offset:0x1000",
            "`offset:0`",
        ),
        (
            "buffer_atomic_add v0, v1, s[0:3], s4 offen offset: 60000 + 5",
            "`offset:2661`",
        ),
        (
            "tbuffer_load_format_x v0, v1, s[0:3], s4 offen offset:8196",
            "`offset:4`",
        ),
        ("s_nop 70000", "`4464`"),
        ("s_waitcnt 0x10000", "`0`"),
        ("s_sleep -70000", "`-4464`"),
        (
            "v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0x1f",
            "`row_mask:15`",
        ),
        ("s_atc_probe 300, s[4:5], 0", "`44`"),
        ("buffer_load_dword v0, v1, s[0:3], s4 offen offset:4095", ""),
        ("ds_read_b32 v0, v1 offset:65535", ""),
        ("s_movk_i32 s0, 0xffff\ns_movk_i32 s0, -32768", ""),
        (
            "v_mov_b32 v0, 0x3f800000\nv_mov_b32 v0, 0xffffffff\nv_mov_b32 v0, -100",
            "",
        ),
        (
            "v_mov_b32_dpp v0, v1 row_bcast:31 bound_ctrl:1\nv_add_f32 v0, v1, v2 mul:2",
            "",
        ),
        ("; s_nop 70000\n.if 0\ns_nop 70000\n.endif", ""),
    ];
    let options = format!("-t gfx900 --toolchain {toolchain}");
    let cells = cells(&Sandbox::new(), &options, &cases.map(|case| case.0));
    for ((text, encoded), cell) in cases.iter().zip(cells) {
        match cell.diagnostic.as_deref() {
            None => assert_eq!((cell.status, *encoded), (Status::Supported, ""), "{text}"),
            Some(why) => {
                assert_eq!(cell.status, Status::Misleading, "{text}: {why}");
                assert!(
                    why.ends_with(&format!("encoded as {encoded}")),
                    "{text}: {why}"
                );
            }
        }
    }
}

fn a_cut_number_is_found_through_macros_symbols_and_includes(toolchain: &str) {
    let sandbox = Sandbox::new();
    sandbox.write(
        "load.inc",
        ".macro load dst, rest:vararg\n/* any\nwidth */ buffer_load_dword v[\\dst], v1, s[srd:srd+3], s4 offen \\rest\n.endm\n",
    );
    let kernel = ".include \"load.inc\"\nsrd = 0\n.set at, 0\n.rept COUNT\n.set at, at + 1024\n.endr\nload 0, offset:at\ns_endpgm\n";
    sandbox.write("k.s", kernel);
    sandbox.write("k.s.j2", kernel);
    let run = |command: &str, rest: &str| {
        sandbox.run(&format!("{command} --toolchain {toolchain} {rest}"))
    };
    run("check k.s", "-t gfx942 -D COUNT=3").exits(0);
    (run("check k.s", "-t gfx942 -D COUNT=5").exits(2))
        .says("k.s:7:1")
        .says("`offset:5120` does not fit its field in buffer_load_dword, and is encoded as `offset:1024`");
    // The field is wider there.
    run("check k.s", "-t gfx1201 -D COUNT=5").exits(0);
    run("gen k.s.j2", "-t gfx942 -D COUNT=3").exits(0);
    let refused = run("gen k.s.j2", "-t gfx942 -D COUNT=5")
        .exits(1)
        .says("`offset:1024`");
    assert_eq!(refused.stdout, "");
}

const DESCRIPTOR: &str = ".rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n";

fn warnings_and_undefined_symbols_are_shown(toolchain: &str) {
    let sandbox = Sandbox::new();
    let options = format!("-t gfx900 --toolchain {toolchain}");
    let texts = [
        "v_mov_b32 v0, TILE",
        "s_nop 0",
        "s_nop 0\nv_rcp_f64 v[0:1], 0.1",
        "v_mov_b32 v0, off",
        ".set TILE, 1\nv_mov_b32 v0, TILE",
    ];
    let said = |cell: Cell| {
        assert_eq!(cell.status, Status::Supported);
        Vec::from_iter(
            cell.warnings
                .iter()
                .map(|said| (said.line, said.message[..6].to_owned())),
        )
    };
    let said = Vec::from_iter(cells(&sandbox, &options, &texts).into_iter().map(said));
    // LLVM 19 gives that warning no place.
    let line = (toolchain != "llvm-mc-19").then_some(2);
    let one = |line, start: &str| vec![(line, start.to_owned())];
    assert_eq!(
        said,
        [
            one(None, "`TILE`"),
            vec![],
            one(line, "Can't "),
            one(None, "`off` "),
            vec![]
        ]
    );
    sandbox
        .run(&format!("check 00.s {options}"))
        .exits(0)
        .says("`TILE` is undefined");

    sandbox.write("part.s.j2", texts[0]);
    sandbox.write(
        "whole.s.j2",
        format!(".p2align 8\nk:\n{}\ns_endpgm\n{DESCRIPTOR}", texts[0]),
    );
    let generate = |rest: &str| sandbox.run(&format!("gen {rest} {options}"));
    generate("part.s.j2").exits(0).says("`TILE` is undefined");
    generate("whole.s.j2").exits(2).says("`TILE` is undefined");
    generate("whole.s.j2 -D TILE=4").exits(0);
}

fn included_files_are_followed_and_their_answers_kept(toolchain: &str) {
    let sandbox = Sandbox::new();
    // No search of this text finds either name.
    sandbox.write(
        "src/k.s",
        ".macro take name\n.INCLUDE \"\\name\\().inc\"\n.endm\ntake part\n.incbin \"../data.bin\"\n",
    );
    sandbox.write("src/part.inc", "s_nop 0\n");
    sandbox.write("data.bin", [0; 4]);
    let check = || {
        sandbox.run(&format!(
            "check src/k.s -t gfx900 --no-hints --toolchain {toolchain}"
        ))
    };
    let written = || {
        let entries = std::fs::read_dir(sandbox.path("cache")).unwrap().flatten();
        entries
            .map(|entry| entry.metadata().unwrap().modified().unwrap())
            .max()
    };
    check().exits(0);
    let first = written();
    check().exits(0);
    assert_eq!(written(), first, "the answer came from the cache");

    sandbox.write("src/part.inc", "v_bad\n");
    check().exits(1).says("invalid instruction");
    // The working directory is searched first.
    sandbox.write("part.inc", "s_nop 1\n");
    check().exits(0);
    std::fs::remove_file(sandbox.path("data.bin")).unwrap();
    check().exits(2).says("'../data.bin'");
}

fn included_files_may_be_saved_in_any_way(toolchain: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", ".include \"a.inc\"\n");
    let check = |contents: &[u8]| {
        sandbox.write("a.inc", contents);
        sandbox.run(&format!(
            "check k.s -t gfx900 --no-hints --toolchain {toolchain}"
        ))
    };
    check(b"\xef\xbb\xbfs_nop 0\r\n; caf\xe9\r\n").exits(0);
    check(b"\xef\xbb\xbfs_nop 0\r\nv_bad\r\n")
        .exits(1)
        .says("a.inc:2:1");
    check(b"\xff\xfes\0_\0").exits(2).says("UTF-16");
    check(b"a:\n.ascii \"caf\xe9\"\n.if . - a != 4\n.err\n.endif\n").exits(0);
}

fn the_object_has_the_version_that_the_source_states(toolchain: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("version.inc", ".amdhsa_code_object_version 4\n");
    let generate = |start: &str, target: &str| {
        sandbox.write(
            "k.s.j2",
            format!("{start}\n.p2align 8\nk:\ns_endpgm\n{DESCRIPTOR}"),
        );
        sandbox.run(&format!(
            "gen k.s.j2 -t {target} --toolchain {toolchain} --object -o k.hsaco"
        ))
    };
    for (start, version) in [
        (".amdhsa_code_object_version 4; comment", 4),
        (".set V, 4\n.amdhsa_code_object_version V + 1", 5),
        (".include \"version.inc\"", 4),
        (
            ".if 0\n.amdhsa_code_object_version 4\n.else\n.amdhsa_code_object_version 5\n.endif",
            5,
        ),
    ] {
        generate(start, "gfx900").exits(0);
        let header = std::fs::read(sandbox.path("k.hsaco")).unwrap();
        assert_eq!(header[8] + 2, version, "{start}");
    }
    generate(".amdhsa_code_object_version 3", "gfx900").exits(2);
    generate(".amdhsa_code_object_version 4", "gfx900:cov=5")
        .exits(2)
        .says("has version 4");
}

fn an_error_is_blamed_on_its_own_line(toolchain: &str) {
    let texts = [
        "s_nop 0\n.short nowhere",
        ".set stride, 4 * width\n.set width, 3 +",
        ".byte nowhere",
    ];
    let cells = cells(
        &Sandbox::new(),
        &format!("-t gfx900 --toolchain {toolchain}"),
        &texts,
    );
    for (cell, line) in cells.iter().zip([2, 2, 1]) {
        let lines = BTreeSet::from_iter(cell.errors.iter().map(|error| error.line));
        assert_eq!(lines, [Some(line)].into(), "{cell:?}");
    }
}

fn a_cell_does_not_depend_on_what_its_neighbours_expect(toolchain: &str) {
    let probes = catalogue(
        r#"
        lang = "amdgcn"
        probe = [
          { id = "a.first", source = "s_nop 0", expect = ["s_nop 0"] },
          { id = "b.distance", source = "a:\ns_nop 0\nb:\n.if b-a != 4\n.err\n.endif" },
          { id = "c.aligned", source = ".p2align 8\nv_mov_b32 v0, v1", forbid = ["s_nop"] },
          { id = "d.section", source = ".section .text.k\nv_mov_b32 v0, v1", expect = ["v_mov_b32"] },
          { id = "e.branch", source = "loop:\ns_branch loop", expect = ["s_branch loop"] },
          { id = "f.symbol", source = "v_mov_b32 v0, TILE", expect = ["v0, TILE"] },
          { id = "g.padding", source = "v_nop\n.p2align 4\nv_nop", forbid = ["s_nop"] },
          { id = "h.data", source = ".long 0xbf800000", forbid = ["s_nop"] },
        ]"#,
    );
    let row = probe(&prober(toolchain), &probes, "gfx900")
        .configs
        .remove(0);
    for (id, cell) in &row.results {
        let needs_listing = toolchain == "rustc" && **id >= *"e";
        let right = if needs_listing {
            Status::Error
        } else {
            Status::Supported
        };
        assert_eq!(cell.status, right, "{id}: {cell:?}");
    }
}
