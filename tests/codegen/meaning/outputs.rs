//! Whole kernels, and the files that they go to.

use crate::common::{Sandbox, repo, sharing_prober};
use asmcaps::codegen::Generated;
use asmcaps::{Catalogue, Oracle, Template};

#[test]
fn when_one_write_fails_no_file_is_replaced() {
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s.j2", "s_endpgm");
    sandbox.write("gfx900/k", "kept");
    sandbox.write("k-gfx900", "kept");
    // A folder where a file should be, and a file where a folder should be.
    sandbox.write("k-gfx942/inside", "");
    sandbox.write("gfx942", "");
    for what in ["k.s.j2", "k.s.j2 --object", "--emit rust"] {
        for (pattern, first) in [("k-{target}", "k-gfx900"), ("{target}/k", "gfx900/k")] {
            let command = format!("gen {what} -t gfx900,gfx942 --toolchain rustc -o {pattern}");
            sandbox.run(&command).exits(2).says("gfx942");
            assert_eq!(sandbox.read(first), "kept", "{command}");
        }
    }
    assert_eq!(sandbox.path("gfx900").read_dir().unwrap().count(), 1);
}

#[test]
fn files_that_were_replaced_before_a_failure_are_put_back() {
    let sandbox = Sandbox::sharing();
    let old = sandbox.write("old", "kept");
    // Only the renaming finds out that a name is too long.
    let files = [old, sandbox.path("new"), sandbox.path(&"n".repeat(300))];
    asmcaps::plumbing::write_files(files.map(|path| (path, "replaced"))).unwrap_err();
    assert_eq!(sandbox.read("old"), "kept");
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
}

fn example(toolchain: &str, target: &str) -> Generated {
    let oracle = Oracle::live(sharing_prober(toolchain), Catalogue::builtin());
    let config = oracle.prober().target_database().config(target).unwrap();
    let template = Template::from_file(repo("examples/kernels/dot_i8.s.j2"), None).unwrap();
    oracle.compile(&template, &config).unwrap()
}

#[test]
#[ignore = "needs clang 14, 16, 19 and 22, and llvm-readelf 22"]
fn an_examples_metadata_has_the_version_of_its_object() {
    let sandbox = Sandbox::sharing();
    for (toolchain, target, abi, minor) in [
        ("clang-14", "gfx900", 2, 1),
        ("clang-16", "gfx900", 2, 1),
        ("clang-16", "gfx900:cov=5", 3, 2),
        ("clang-19", "gfx900", 3, 2),
        ("clang-22", "gfx900", 4, 2),
        ("clang-22", "gfx900:cov=4", 2, 1),
    ] {
        let object = sandbox.write("k.hsaco", example(toolchain, target).object.unwrap());
        let read = duct::cmd!("llvm-readelf-22", "--file-header", "--notes", object)
            .read()
            .unwrap();
        let words = Vec::from_iter(read.split_whitespace()).join(" ");
        for part in [
            format!("ABI Version: {abi} "),
            format!("amdhsa.version: - 1 - {minor} "),
        ] {
            assert!(
                words.contains(&part),
                "{toolchain} {target} lacks {part}:\n{read}"
            );
        }
    }
}

#[test]
#[ignore = "needs clang 22"]
fn an_example_for_gfx1250_starts_as_llvm_24_starts_a_kernel() {
    let start = |target| {
        let source = example("clang-22", target).source;
        let lines = source
            .lines()
            .skip_while(|line| *line != "dot_i8:")
            .skip(1)
            .map(|line| line.split("//").next().unwrap().trim());
        let code = lines.filter(|line| !line.is_empty());
        Vec::from_iter(code.take(4).map(String::from))
    };
    assert_eq!(
        start("gfx1250"),
        [
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 25, 1), 1",
            "s_mov_b64 s[64:65], 0",
            "v_nop",
            "global_prefetch_b8 v0, s[64:65] scope:SCOPE_SE"
        ]
    );
    assert!(start("gfx1201")[0].starts_with("s_load_b128"));
}
