//! The waits and wait states that `gen` places, and what it refuses to write.

mod figures;
mod overwrites;
mod without_tools;

use crate::common::{Ran, Sandbox};

const LOAD_AND_USE: &str = "global_load_dword v1, v[2:3], off\nv_add_f32 v0, v1, v1";

/// A whole kernel with eight VGPRs and eight SGPRs set, whose code starts on line 2.
fn kernel(code: &str) -> String {
    let start = r"{% for r in range(8) %}{{ '\nv_mov_b32 v' ~ r ~ ', 0\ns_not_b32 s' ~ r ~ ', 0' }}{% endfor %}";
    format!(
        ".p2align 8{{{{ '\\n' }}}}k:{start}\n{code}\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 32\n.amdhsa_group_segment_fixed_size 65536\n\
         {{{{ '.amdhsa_accum_offset 8' if has('kernel.accum_offset') else '' }}}}\n.end_amdhsa_kernel\n"
    )
}

fn generate_in(sandbox: &Sandbox, template: &str, options: &str) -> Ran {
    sandbox.write("k.s.j2", template);
    sandbox.run(&format!("gen k.s.j2 --toolchain rustc {options}"))
}

fn generate(template: &str, options: &str) -> Ran {
    generate_in(&Sandbox::sharing(), template, options)
}

/// The instructions that `gen` has put in.
fn placed(ran: Ran) -> Vec<String> {
    let source = ran.exits(0).stdout;
    let lines = source
        .lines()
        .filter_map(|it| it.split_once(" ; asmcaps: "));
    lines.map(|(code, _)| code.trim().into()).collect()
}

/// The instructions of each loop of a kernel, from a label to the branch back to it.
pub fn loops<'a>(assembly: &'a str, kernel: &str) -> Vec<Vec<&'a str>> {
    let lines = (assembly.lines()).map(|it| it.split([';', '/']).next().unwrap().trim());
    let lines = lines.skip_while(|line| *line != format!("{kernel}:"));
    let lines = Vec::from_iter(lines.take_while(|line| !line.starts_with(".amdhsa_kernel")));
    let own = |(at, line): (usize, &&str)| {
        let label = line.split_once("branch")?.1.split_once(' ')?.1;
        let top = (lines[..at].iter()).position(|it| it.strip_suffix(':') == Some(label))?;
        let own = lines[top..=at].iter().copied();
        let own = Vec::from_iter(own.filter(|it| !it.is_empty() && !it.starts_with('.')));
        own.iter()
            .any(|it| it.starts_with("global_load"))
            .then_some(own)
    };
    let loops = Vec::from_iter(lines.iter().enumerate().filter_map(own));
    assert!(!loops.is_empty(), "{assembly}");
    loops
}

/// The states of the `s_nop`s and `v_nop`s among some lines.
pub fn idle_states<'a>(lines: impl IntoIterator<Item = &'a str>) -> u32 {
    let states = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        ["s_nop", count, ..] => count.parse::<u32>().unwrap() + 1,
        ["v_nop", ..] => 1,
        _ => 0,
    };
    lines.into_iter().map(states).sum()
}

#[test]
fn hand_written_lines_and_operations_get_the_least_that_is_right() {
    let code = "{{ op.global_load_b32('v1', 'v[2:3]', 'off') }}\n{{ op.global_load_b32('v4', 'v[2:3]', 'off') }}\n\
                v_add_f32 v0, v1, v1\nv_mov_b32 v5, 0\n{{ op.lane_xor_1('v6', 'v0') }}";
    for (chip, expected) in [
        ("gfx942", &["s_waitcnt vmcnt(1)", "s_nop 0"][..]),
        ("gfx1100", &["s_waitcnt vmcnt(1)"]),
        ("gfx1201", &["s_wait_loadcnt 1"]),
    ] {
        assert_eq!(
            placed(generate(&kernel(code), &format!("-t {chip}"))),
            expected
        );
    }
}

#[test]
fn an_authors_waits_and_nops_stay_and_count() {
    let code = "global_load_dword v1, v[2:3], off\ns_waitcnt vmcnt(0) lgkmcnt(0)\ns_nop 7\nv_add_f32 v0, v1, v1\ns_nop 1\n\
                v_mov_b32_dpp v1, v0 row_mirror";
    let ran = generate(&kernel(code), "-t gfx942").says(code);
    assert_eq!(placed(ran), [""; 0]);
}

#[test]
fn the_source_and_the_object_both_pass_verify() {
    let sandbox = Sandbox::sharing();
    for (options, file) in [("", "k.s"), ("--object", "k.hsaco")] {
        let options = format!("-t gfx942 {options} -o {file}");
        generate_in(&sandbox, &kernel(LOAD_AND_USE), &options).exits(0);
        (sandbox.run(&format!("verify {file} -t gfx942 --toolchain rustc"))).exits(0);
    }
}

#[test]
fn a_fragment_is_padded_at_its_ends_and_not_within() {
    let template = "{{ op.mma_f16(0, 8, 16) }}\n{{ op.mma_f16(4, 8, 16) }}\n";
    let source = generate(template, "-t gfx942").exits(0).stdout;
    let states = source.split("v_mfma").map(|part| idle_states(part.lines()));
    assert_eq!(Vec::from_iter(states), [19, 0, 7]);
}

#[test]
fn a_fragments_end_touches_no_register_that_a_load_may_yet_write() {
    let template =
        "{{ op.global_load_b32('v0', 'v[2:3]', 'off') }}\n{{ op.cmpx('lt_u32', 'v4', 'v5') }}";
    for chip in ["gfx1010", "gfx1100", "gfx1201:wave=64"] {
        let placed = placed(generate(template, &format!("-t {chip}")));
        assert_eq!(placed.last().unwrap(), "v_cmp_eq_u32_e64 null, 0, 0");
    }
}

#[test]
fn an_operation_that_is_never_reached_keeps_its_own_padding() {
    let multiply = "{{ op.mma_f16(0, 8, 16) }}";
    for template in [
        format!(".macro step\n{multiply}\n.endm"),
        format!(".ifdef LATER\n{multiply}\n.endif"),
        format!("s_endpgm\nelsewhere: {multiply}"),
    ] {
        let source = generate(&template, "-t gfx942").exits(0).stdout;
        let states = source
            .split("v_mfma")
            .map(|part| idle_states(part.lines().map(|it| it.trim_start_matches("elsewhere:"))));
        assert_eq!(Vec::from_iter(states), [2, 7], "{source}");
    }
}

#[test]
fn a_fault_that_no_insertion_mends_names_the_templates_lines() {
    let sandbox = Sandbox::sharing();
    sandbox.write(
        "part.j2",
        "{# Two lines\n#}\n{% macro far(n) %}\n  v_mov_b32 v{{ n }}, 0\n{% endmacro %}",
    );
    let code = format!("{{% import 'part.j2' as part %}}\n{LOAD_AND_USE}\n{{{{ part.far(40) }}}}");
    generate_in(&sandbox, &kernel(&code), "-t gfx900 -o k.s")
        .exits(1)
        .says("part.j2:4: ")
        .says("make `.amdhsa_next_free_vgpr` 41, at k.s.j2:10");
    assert!(!sandbox.path("k.s").exists());

    sandbox.write("both.inc", LOAD_AND_USE);
    generate_in(&sandbox, &kernel(".include \"both.inc\""), "-t gfx900")
        .exits(1)
        .says("both.inc:2: ")
        .says("s_waitcnt vmcnt(0)");
    assert_eq!(sandbox.read("both.inc"), LOAD_AND_USE);

    let jumps_over = format!("{LOAD_AND_USE}\ns_cbranch_scc0 3\n{LOAD_AND_USE}");
    generate(&kernel(&jumps_over), "-t gfx900")
        .exits(1)
        .says("k.s.j2:6: ")
        .says("use a label");
}

#[test]
fn a_rule_can_be_set_aside() {
    let template = kernel(LOAD_AND_USE);
    assert_eq!(
        placed(generate(&template, "-t gfx900 --allow load-wait")),
        [""; 0]
    );
    generate(&template, "-t gfx900 --allow load-wiat")
        .exits(2)
        .says("did you mean `load-wait`");
}

#[test]
fn code_that_cannot_be_followed_is_written_only_if_that_is_allowed() {
    let table = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, s0\ns_setpc_b64 s[4:5]\n{{ op.lane_xor_1('v1', 'v0') }}";
    generate(&kernel(table), "-t gfx900")
        .exits(2)
        .says("k.s.j2:4: ")
        .says("--allow unfollowed");
    for template in [&kernel(table), table] {
        let ran = generate(template, "-t gfx900 --allow unfollowed").exits(0);
        assert!(ran.stderr.contains("not verified") && ran.stdout.contains("not verified"));
        ran.says("s_setpc_b64 s[4:5]\ns_nop 1\nv_mov_b32_dpp");
    }
    generate(
        &kernel(&format!("{LOAD_AND_USE}\n{table}")),
        "-t gfx900 --allow unfollowed",
    )
    .exits(1)
    .says("k.s.j2:3: ")
    .says("it needs `s_waitcnt vmcnt(0)`");
}

#[test]
fn no_code_can_be_followed_on_a_chip_whose_rules_are_not_known() {
    let template = "{{ op.fmac_f32('v0', 'v1', 'v2') }}";
    generate(template, "-t gfx705")
        .exits(2)
        .says("of gfx705 are not known");
    generate(template, "-t gfx705 --allow unfollowed")
        .exits(0)
        .says("v_fma_f32");
}

#[test]
#[ignore = "needs clang-22 and llc-22"]
fn inline_assembly_is_verified() {
    let sandbox = Sandbox::sharing();
    let run = |name: &str, text: &str| {
        sandbox.write(name, text);
        sandbox.run(&format!(
            "gen {name} -t gfx942 --toolchain clang-22 --toolchain llc-22"
        ))
    };
    let hip = "extern \"C\" __attribute__((global)) void k(float *p) {\n  asm volatile(R\"(\n    global_load_dword v1, %0, off\n    \
               {{ emit('op.lane_xor_1', 'v2', 'v1') }}\n  )\" :: \"v\"(p) : \"v1\", \"v2\");\n}\n";
    let source = run("k.hip.j2", hip)
        .exits(0)
        .says("s_nop 1")
        .says("s_waitcnt vmcnt(0) ; asmcaps: ");
    sandbox.write("k.hip", source.stdout);
    sandbox
        .run("verify k.hip -t gfx942 --toolchain clang-22")
        .exits(0);

    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\n  call void asm sideeffect \
              \"global_load_dword v1, $0, off\\0AWAIT\\0Av_mov_b32 v2, v1\", \"v,~{v1},~{v2}\"(ptr addrspace(1) %p)\n  ret void\n}\n";
    run(
        "k.ll.j2",
        &ir.replace("WAIT", "{{ emit('op.wait_load', 0) }}"),
    )
    .exits(0);
    run("k.ll.j2", &ir.replace("WAIT", ""))
        .exits(1)
        .says("s_waitcnt vmcnt(0)");
}

#[test]
#[ignore = "needs CMake"]
fn cmake_can_allow_a_rule() {
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s.j2", kernel("s_setpc_b64 s[0:1]"));
    sandbox.run("cmake-module -o Asmcaps.cmake").exits(0);
    let cmake = |arguments: &[&str]| {
        let mut command =
            crate::common::without_ambient_settings(std::process::Command::new("cmake"));
        Ran::of(command.current_dir(sandbox.path("")).args(arguments))
    };
    let executable = format!("-DASMCAPS_EXECUTABLE={}", env!("CARGO_BIN_EXE_asmcaps"));
    for (options, code) in [("", 1), ("ALLOW dpp unfollowed", 0)] {
        sandbox.write(
            "CMakeLists.txt",
            format!("cmake_minimum_required(VERSION 3.21)\nproject(k NONE)\ninclude(Asmcaps.cmake)\nasmcaps_add_kernel(k k.s.j2 {options})\n"),
        );
        cmake(&[
            "-B",
            "out",
            &executable,
            "-DGPU_TARGETS=gfx900",
            "-DASMCAPS_TOOLCHAIN=rustc",
        ])
        .exits(code);
    }
    cmake(&["--build", "out"]).exits(0);
    assert!(sandbox.path("out/k.gfx900.hsaco").exists());
}
