//! `explain`, and the hints of `check`.

use crate::common::{Ran, Sandbox, cuda12, cuda13};
use serde_json::Value;

const OWN_PROBES: &str = r#"
lang = "amdgcn"

[[probe]]
id = "mine.quotes"
source = "s_nop 0 ; it's $(touch pwned) `touch pwned` \\n %s \u001b[2J"

[[probe]]
id = "mine.lines"
source = "EOF = 1\n\ts_mov_b32 s0, EOF ; $HOME '\nEOF"

[[probe]]
id = "mine.include"
source = ".include \"beside.inc\"\ns_mov_b32 s0, TILE"

[[probe]]
id = "mine.pattern"
source = "s_nop 0"
expect = ["s_endpgm"]
"#;

fn in_a_shell(sandbox: &Sandbox, script: &str) -> Ran {
    let mut shell = std::process::Command::new("sh");
    Ran::of(
        shell
            .args(["-c", script])
            .current_dir(sandbox.path(""))
            .env("ASMCAPS_CACHE_DIR", sandbox.path("other cache")),
    )
}

/// Pastes each command that `explain` prints into a shell, and returns them.
fn assert_commands_agree(sandbox: &Sandbox, arguments: &str, status: i32) -> Vec<String> {
    let text = sandbox
        .run(&format!("explain {arguments}"))
        .exits(status)
        .stdout;
    assert!(!text.contains('\x1b'));
    let json = sandbox
        .run(&format!("explain --format json {arguments}"))
        .stdout;
    let explanation = serde_json::from_str::<Value>(&json).unwrap()[0].take();
    let attempts = explanation["attempts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|attempt| (&attempt["command"], &attempt["status"]));
    let mut commands = Vec::new();
    for (command, verdict) in
        attempts.chain([(&explanation["command"], &explanation["cell"]["status"])])
    {
        let Some(command) = command.as_str() else {
            continue;
        };
        assert!(
            text.contains(&format!("{command}\n")),
            "{command} is not in\n{text}"
        );
        let ran = in_a_shell(sandbox, command);
        commands.push(command.to_owned());
        if verdict == "misleading" {
            // The tool accepts it, and asmcaps knows better.
            let is_ours = command.contains("--toolchain");
            ran.exits(if is_ours { 2 } else { 0 });
            continue;
        }
        assert_eq!(ran.code == 0, verdict == "supported", "{command}\n{ran:?}");
        // 2 is asmcaps's "could not tell", and 126 and 127 are the shell's own failures.
        assert!(
            ![126, 127].contains(&ran.code) && (ran.code != 2 || !command.contains("--toolchain")),
            "{command}\n{ran:?}"
        );
    }
    assert!(!commands.is_empty(), "{text}");
    assert!(!sandbox.path("pwned").exists());
    commands
}

/// Returns the command for a plain rejection.
fn assert_amd_commands_agree(toolchain: &str) -> String {
    let sandbox = Sandbox::sharing();
    sandbox.write("my probes/own.toml", OWN_PROBES);
    sandbox.write("my probes/beside.inc", "s_nop 0\n");
    let cases = [
        ("dpp.row_share -t gfx942", 1, 1),
        ("vopd.mul_add_f32 -t gfx1100", 0, 1),
        ("vopd.mul_add_f32 -t gfx1100:wave=64", 1, 1),
        ("waitcnt.lgkmcnt_max -t gfx1030", 0, 2),
        ("op.dot4_i32_i8 -t gfx942", 0, 2),
        ("dot.dot4_i32_i8 -t gfx1100", 2, 1),
        ("v_pk_add_f32 -t gfx942", 0, 1),
        ("v_pk_add_f32 -t gfx1100", 1, 1),
        ("mine.quotes -t gfx942", 0, 1),
        ("mine.lines -t gfx942", 1, 1),
        ("mine.include -t gfx942 -D TILE=4", 0, 1),
        ("mine.pattern -t gfx942", 1, 1),
    ];
    let mut commands = Vec::new();
    for (case, status, count) in cases {
        let found = assert_commands_agree(
            &sandbox,
            &format!("{case} --probes 'my probes' --toolchain {toolchain}"),
            status,
        );
        assert_eq!(found.len(), count, "{case}");
        commands.extend(found);
    }
    commands.swap_remove(0)
}

#[test]
fn for_a_loaded_library_the_command_is_a_check() {
    assert!(assert_amd_commands_agree("rustc").contains("asmcaps check "));
}

#[test]
#[ignore = "needs clang 22 and llvm-mc 22"]
fn for_a_program_the_command_is_its_own() {
    for tool in ["clang-22", "llvm-mc-22"] {
        let command = assert_amd_commands_agree(tool);
        assert!(
            command.contains(tool) && !command.contains("asmcaps"),
            "{command}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22, spirv-tools and CUDA 13"]
fn the_command_agrees_in_every_language() {
    let sandbox = Sandbox::sharing();
    for (case, status) in [
        ("ptx.movmatrix.trans -t sm_80", 0),
        ("ptx.setmaxnreg.inc -t sm_80", 1),
        ("hip.math.prng -t gfx950", 0),
        ("hip.math.prng -t gfx942", 1),
        ("nvvm.dialect.opaque_pointers -t sm_90", 1),
        ("nvvm.dialect.typed_pointers -t sm_90", 0),
        ("mlir.nvvm.libdevice -t sm_90", 0),
        ("spirv.type.f16 -t vulkan", 0),
        ("spirv.atomic.add_i64 -t vulkan", 1),
    ] {
        assert_commands_agree(
            &sandbox,
            &format!(
                "{case} --toolchain clang-22 --toolchain llc-22 --toolchain mlir-opt-22 --toolchain '{}'",
                cuda13()
            ),
            status,
        );
    }
}

#[test]
fn an_explanation_says_where_it_works_and_what_to_use() {
    let sandbox = Sandbox::sharing();
    let explain = |arguments: &str| sandbox.run(&format!("explain {arguments} --toolchain rustc"));
    explain("vopd.mul_add_f32 -t gfx1201 --flag wave=64")
        .exits(1)
        .says("Hint: works with wave=32");
    explain("mfma.f32_16x16x8_xf32 -t gfx950")
        .exits(1)
        .says("not supported on this GPU")
        .says("Hint: works on gfx942\n");
    explain("v_lshl_add_u32 -t gfx803")
        .exits(1)
        .says("replaced by the operation `op.lshl_add_u32`");
    explain("v_mad_f32 -t gfx942")
        .exits(1)
        .says("Hint: write `v_fma_f32 v");
    explain("dpp.row_share -t gfx942")
        .exits(1)
        .says("row_newbcast:1");
    explain("v_dot4_i32_i8 -t gfx1100")
        .exits(2)
        .says("Alias of: v_dot4_i32_iu8")
        .says("Use instead: op.dot4_i32_i8");
    explain("waitcnt.lgkmcnt_max -t gfx1030 --format markdown")
        .exits(0)
        .says("### n = 64: rejected")
        .says("```\n7fff8cbf\n```");
    explain("dpp.row_share -t gfx942,gfx1030")
        .exits(1)
        .says("is supported on gfx1030");
    explain("dpp.row_share -t gfx940")
        .exits(2)
        .says("has no verdict")
        .says("does not know the target");
    explain("dpp.row_shar -t gfx942")
        .exits(2)
        .says("did you mean `dpp.row_share`");
    explain("v_pk_ad_f32 -t gfx942")
        .exits(2)
        .says("did you mean `v_pk_add_f32`");
    explain("dpp.row_share -t gfx942 --format csv")
        .exits(2)
        .says("no csv form");
}

#[test]
#[ignore = "needs clang 19 and 22"]
fn a_hint_names_the_toolchain_that_is_needed() {
    let sandbox = Sandbox::sharing();
    let newer = "needs a newer toolchain: works with clang-22";
    sandbox
        .run("explain kernel.inst_pref_size -t gfx1100 --toolchain clang-19")
        .exits(1)
        .says(newer);
    sandbox
        .run("explain v_prng_b32 -t gfx950 --toolchain clang-19")
        .exits(2)
        .says(newer);
    sandbox
        .run("check -e 'v_add_f16 v0.l, v1.l, v2.h' -t gfx1100:true16=off --toolchain clang-22")
        .exits(1)
        .says("works with true16=");
    sandbox
        .run("explain v_add_i16 -t gfx1100 --toolchain clang-22")
        .exits(1)
        .says("needs an older toolchain: works with clang-19");
    // clang 19 takes this too, but the chip lacks it.
    let removed = sandbox.run("check -e buffer_wbinvl1 -t gfx942 --toolchain clang-22");
    assert!(!removed.exits(1).stdout.contains("clang-19"));
    let both = sandbox
        .run("explain kernel.inst_pref_size -t gfx1100 --toolchain clang-19 --toolchain clang-22")
        .exits(1);
    both.says("unsupported on gfx1100 with clang-19")
        .says("is supported on gfx1100 with clang-22");
}

#[test]
#[ignore = "needs CUDA 13"]
fn a_hint_names_the_ptx_version_that_is_needed() {
    let fp8 = "-e '.reg .f32 f; .reg .b16 h; cvt.rn.satfinite.e4m3x2.f32 h, f, f;'";
    Sandbox::sharing()
        .run(&format!(
            "check {fp8} -t sm_89:ptx=7.8 --toolchain '{}'",
            cuda13()
        ))
        .exits(1)
        .says("works with ptx=8.1");
    let sum = "-e '.reg .b32 r;' -e 'redux.sync.add.s32 r, r, 0xffffffff;'";
    let check = format!("check {sum} -t sm_75 --toolchain '{}'", cuda13());
    (Sandbox::sharing().run(&check).exits(1)).says("can be replaced by the operation `");
}

#[test]
#[ignore = "needs CUDA 12"]
fn a_hint_names_the_version_nearest_to_a_modules_own() {
    let sandbox = Sandbox::sharing();
    let fp8 = ".reg .f32 f; .reg .b16 h; cvt.rn.satfinite.e4m3x2.f32 h, f, f;";
    for (version, target, body, nearest) in
        [("9.0", "sm_75", "", "8.8"), ("7.8", "sm_89", fp8, "8.1")]
    {
        let header = format!(".version {version}\n.target {target}\n.address_size 64\n");
        sandbox.write("k.ptx", format!("{header}.entry k() {{\n{body} ret;\n}}\n"));
        let check = format!("check k.ptx -t {target} --toolchain '{}'", cuda12());
        (sandbox.run(&check).exits(1)).says(&format!("works with ptx={nearest}\n"));
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_search_for_hints_runs_the_tool_only_where_it_may_find_one() {
    let sandbox = Sandbox::new();
    sandbox.script("logging", "echo \"$@\" >> calls\nexec clang-22 \"$@\"");
    let line = "v_mfma_f32_16x16x8_xf32 a[0:3], v[0:1], v[2:3], a[0:3]";
    let check = format!("check -e '{line}' -t gfx90a --toolchain ./logging");
    (sandbox.run(&check).exits(1)).says("help: works on gfx942\n");
    let calls = sandbox.read("calls");
    let words = calls.split_whitespace();
    let chips = std::collections::BTreeSet::from_iter(words.filter(|it| it.starts_with("-mcpu=")));
    assert_eq!(Vec::from_iter(chips), ["-mcpu=gfx90a", "-mcpu=gfx942"]);
    assert!(!calls.contains("-mcode-object-version"), "{calls}");

    sandbox.write("k.s", ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900:xnack+\"");
    let check = sandbox.run("check k.s -t gfx900 --toolchain clang-22");
    check.exits(1).says("works with xnack=on");
}

#[test]
fn check_gives_hints_for_each_failing_line() {
    let sandbox = Sandbox::sharing();
    let check = |arguments: &str| {
        sandbox
            .run(&format!("check {arguments} --toolchain rustc"))
            .exits(1)
    };
    let dual = "-e 'v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v2' -t gfx1100:wave=64";
    check(dual).says("help: works with wave=32");
    assert!(!check(&format!("{dual} --no-hints")).stdout.contains("help"));

    sandbox.write("k.s", "s_nop 0\n  v_lshl_add_u32 v0, v1, 2, v2 ; index\nv_mfma_f32_16x16x8_xf32 a[0:3], v[0:1], v[2:3], a[0:3]\nv_oops v0\n");
    let found = check("k.s -t gfx803")
        .says("write `v_lshlrev_b32 v255, 2, v1`, then `v_add_u32 v0, vcc, v2, v255` (op.lshl_add_u32)")
        .says("help: works on gfx942\n");
    assert_eq!(found.stdout.matches("help").count(), 2, "{}", found.stdout);

    // The unsigned product is not the signed operation's variant, though their mnemonic is one.
    assert!(
        !check("-e 'v_dot4_i32_iu8 v0, v1, v2, v3' -t gfx942")
            .stdout
            .contains("op.dot4_i32_i8")
    );
    // This line fails only because of the one before it.
    assert!(
        !check("-e 'here:' -e 'here:' -t gfx942")
            .stdout
            .contains("help")
    );
}

#[test]
#[ignore = "needs clang-22"]
fn a_hint_takes_one_run_for_each_other_target() {
    let sandbox = crate::lint::logging_clang();
    // The second time, they come from the cache.
    for _ in 0..2 {
        sandbox
            .run("explain hip.dot.sudot8 -t gfx942 --toolchain ./clang")
            .exits(1)
            .says("works on gfx1100");
    }
    let runs = sandbox.read("runs");
    let count = |chip: &str| runs.matches(&format!("--offload-arch={chip} ")).count();
    assert_eq!([count("gfx90a"), count("gfx1100")], [1, 1], "{runs}");
}
