//! Operands that an instruction would take, and read otherwise.

use super::{CHIPS, expand, generate, generate_as, instructions};
use crate::common::{Sandbox, cuda12};

/// Each as a call and as a macro's invocation, with what the refusal says.
const REFUSED: [(&str, &str, &str); 19] = [
    (
        "dot4_i32_i8('v0', 'v1', 'v2', 'v0', tmp='v1', tmp2='v6')",
        "dot4_i32_i8 v0, v1, v2, v0, tmp=v1, tmp2=v6, tmp3=v7",
        "share a register",
    ),
    (
        "dot4_i32_i8('v0', 'v5', 'v2', 'v0', tmp='v[BASE+1]', tmp2='v6')",
        "dot4_i32_i8 v0, v5, v2, v0, tmp=v[BASE+1], tmp2=v6, tmp3=v7",
        "share a register",
    ),
    (
        "fmac_mix_lo('v0', 'v1', '-v12', tmp='v12', tmp2='v6')",
        "fmac_mix_lo v0, v1, -v12, tmp=v12, tmp2=v6",
        "share a register",
    ),
    (
        "lane_xor_16('v0', 'v1', stmp='s2', stmp2='s[2]')",
        "lane_xor_16 v0, v1, stmp=s2, stmp2=s[2], tmp=v8, tmp2=v9",
        "share a register",
    ),
    ("mov_b64(1, 0)", "mov_b64 1, 0", "partly overlap"),
    (
        "fmac_pk_f32('BASE', 3, 8)",
        "fmac_pk_f32 BASE, 3, 8",
        "partly overlap",
    ),
    (
        "fmac_bf16_lo('v0', '1.5', 'v2', tmp='v3', tmp2='v4')",
        "fmac_bf16_lo v0, 1.5, v2, tmp=v3, tmp2=v4",
        "`a`",
    ),
    (
        "fmac_mix_hi('v0', '1.0', 'v2', tmp='v3', tmp2='v4')",
        "fmac_mix_hi v0, 1.0, v2, tmp=v3, tmp2=v4",
        "`a`",
    ),
    (
        "fmac_f64('v[0:1]', '0.1', 'v[2:3]')",
        "fmac_f64 v[0:1], 0.1, v[2:3]",
        "low 32 bits are zero",
    ),
    ("add_f32('v0', 2, 'v1')", "add_f32 v0, 2, v1", "such as 2.0"),
    (
        "add_u32('v0', 4 / 2, 'v1')",
        "add_u32 v0, 2.0, v1",
        "a 32-bit integer",
    ),
    ("wait_load(-1)", "wait_load -1", "from 0 to"),
    ("wait_lds('BASE-5')", "wait_lds BASE-5", "from 0 to"),
    (
        "lshl_add_u32('v0', 'v1', 32, 'v2', tmp='v3')",
        "lshl_add_u32 v0, v1, 32, v2, tmp=v3",
        "from 0 to 31",
    ),
    (
        "s_load_b32('s0', 's[2:3]', 6)",
        "s_load_b32 s0, s[2:3], 6",
        "a multiple of 4",
    ),
    (
        "read_lane('s0', 'v0', 64)",
        "read_lane s0, v0, 64",
        "from 0 to 63",
    ),
    (
        "mov_dpp('v0', 'v1', 'row_shr:1 bound_ctrl:0')",
        "mov_dpp v0, v1, \"row_shr:1 bound_ctrl:0\"",
        "write bound_ctrl:1",
    ),
    (
        "mov_dpp('v0', 'v1', 'row_shr:1 row_mask:0x1f')",
        "mov_dpp v0, v1, \"row_shr:1 row_mask:0x1f\"",
        "from 0 to 15",
    ),
    (
        "buffer_load_b32('v0', 'v1', 's[0:3]', 's4', imm=-4)",
        "buffer_load_b32 v0, v1, s[0:3], s4, imm=-4",
        "`imm`",
    ),
];

#[test]
fn a_wrong_operand_is_refused_on_every_chip_with_its_line() {
    let sandbox = Sandbox::sharing();
    let others = [
        ("add_u32('v0', 'v1', 'v2 clamp')", "`b` (v2 clamp)"),
        ("add_u32('v0', 'v1', 'v2', dpp='clamp')", "one DPP control"),
        ("add_u32('v0', true, 'v2')", "`a`"),
        ("fmac_pk_f16('v0', '1.0', 'v2')", "halves"),
        ("cmpx('lt_f32', 1, 'v2')", "such as 2.0"),
        (
            "buffer_to_lds_b32('s5', 'v0', 's[0:3]', 'm0')",
            "numbered SGPR",
        ),
        ("mov_b64(255, 0)", "from 0 to 254"),
    ];
    for (call, why) in REFUSED
        .map(|(call, _, why)| (call, why))
        .into_iter()
        .chain(others)
    {
        sandbox.write("k.s.j2", format!(".set BASE, 4\n{{{{ op.{call} }}}}"));
        for chip in ["gfx900", "gfx942", "gfx1201"] {
            let ran = sandbox.run(&format!("gen k.s.j2 -t {chip} --toolchain rustc"));
            ran.exits(2).says("k.s.j2:2:").says(why);
        }
    }
}

fn macros_refuse_with(toolchain: &str) {
    let sandbox = Sandbox::sharing();
    for chip in ["gfx900", "gfx1030"] {
        let options = format!("-t {chip} --toolchain {toolchain}");
        sandbox
            .run(&format!("gen --emit asm {options} -o ops.inc"))
            .exits(0);
        let lines = REFUSED.map(|(_, invocation, _)| format!("op_{invocation}\n"));
        sandbox.write(
            "k.s",
            format!(".include \"ops.inc\"\n.set BASE, 4\n{}", lines.concat()),
        );
        let matrix = sandbox
            .run(&format!("check k.s {options} --format json"))
            .exits(1)
            .matrix();
        let errors = &matrix.configs[0].results["k.s"].errors;
        for (index, (_, invocation, why)) in REFUSED.iter().enumerate() {
            let mut own = errors.iter().filter(|error| error.line == Some(index + 3));
            assert!(
                own.any(|error| error.message.contains(why)),
                "{chip} {invocation}: {errors:?}"
            );
        }
    }
}

#[test]
fn macros_refuse_the_same_operands() {
    macros_refuse_with("rustc");
}

#[test]
#[ignore = "needs clang 14 and 19"]
fn macros_refuse_them_with_older_assemblers() {
    macros_refuse_with("clang-14");
    macros_refuse_with("clang-19");
}

#[test]
fn symbols_and_expressions_that_are_right_pass() {
    let template = ".set BASE, 4
        {{ op.dot4_i32_i8('v0', 'v[BASE]', 'v2', 'v0', tmp='v[BASE + 1]', tmp2='v6', tmp3='v[2*BASE]') }}
        {{ op.add_u32('v[BASE]', 'LATER', 'v[BASE]') }}
        {{ op.add_f32('v0', '-|v1|', '0.5') }} ; a comment
        {{ op.add_f32('v0', 0x40490fdb, 'v1') }}
        {{ op.mov_b64('BASE', 'BASE') }}
        {{ op.wait_load('010') }}
        .set LATER, 1000";
    for chip in CHIPS {
        let code = expand(template, chip).join("\n");
        assert!(
            code.contains("v0, -|v1|, 0.5") && code.contains("cnt(8)") != code.contains("cnt 0x8"),
            "{chip}: {code}"
        );
    }
}

#[test]
fn a_symbol_is_checked_with_the_value_that_it_has_at_each_use() {
    let template = ".set N, 1\n{{ op.wait_load('N') }}\n.set N, -1\n{{ op.wait_load('N') }}";
    generate(template, "gfx1201").exits(2).says("k.s.j2:4:");
    generate("{{ op.wait_load('NOWHERE') }}", "gfx1201")
        .exits(2)
        .says("k.s.j2:1:")
        .says("cannot tell");
}

#[test]
fn an_argument_of_the_templates_own_assembler_macro_is_checked() {
    let template = |tmp| {
        format!(
            ".macro dot a, n\n{{{{ op.dot4_i32_i8('v0', '\\\\a', 'v2', 'v0', tmp='v\\\\n', tmp2='v6') }}}}\n.endm\ndot v1, {tmp}"
        )
    };
    assert_eq!(expand(&template(5), "gfx900").len(), 6);
    generate(&template(1), "gfx942")
        .exits(2)
        .says("k.s.j2:2:")
        .says("share a register");
}

#[test]
#[ignore = "needs clang 22"]
fn a_name_from_the_preprocessor_is_checked() {
    let run = |tmp| {
        let template = format!(
            "#define A v1\n#define T {tmp}\n{{{{ op.mac_f32('v0', 'A', 'v2', tmp='T') }}}}"
        );
        generate_as("k.S.j2", &template, "-t gfx942 --toolchain clang-22")
    };
    run("v3").exits(0).says("v_mul_f32 T, A, v2");
    run("v1")
        .exits(2)
        .says("k.S.j2:3:")
        .says("share a register");
}

#[test]
fn what_only_some_chips_can_take_is_refused_on_the_others() {
    for chip in ["gfx803", "gfx942", "gfx1100"] {
        for name in ["load_b32", "store_b32_stream"] {
            let call =
                |imm| format!("{{{{ op.buffer_{name}('v0', 'v1', 's[0:3]', 's4', imm={imm}) }}}}");
            generate(&call(4100), chip)
                .exits(1)
                .says("k.s.j2:1:")
                .says("from 0 to 4095");
            assert!(expand(&call(4092), chip)[0].contains("offset:4092"));
        }
    }
    generate(
        "{{ op.buffer_atomic_add_f32('v0', 'v1', 's[0:3]', 's4', imm='4096+4') }}",
        "gfx942",
    )
    .exits(1)
    .says("from 0 to 4095");
    for (call, fits, misfits) in [
        ("read_lane('s0', 'v0', 32)", "gfx942", "gfx1100"),
        ("mma_f16(0, 4, 16)", "gfx942", "gfx1100"),
    ] {
        generate(&format!("{{{{ op.{call} }}}}"), fits).exits(0);
        generate(&format!("{{{{ op.{call} }}}}"), misfits)
            .exits(1)
            .says("k.s.j2:1:");
    }
}

#[test]
fn a_chain_that_is_false_keeps_the_padding() {
    let sandbox = Sandbox::sharing();
    (sandbox.run("report --only op -t gfx942 --toolchain rustc -o m.json")).exits(0);
    let expand = |template: &str, chip: &str| {
        sandbox.write("k.s.j2", template);
        let ran = sandbox.run(&format!("gen k.s.j2 -t {chip} --matrix m.json"));
        instructions(&ran.exits(0).stdout, chip)
    };
    let call = |chain: &str| format!(".set OFF, 0\n{{{{ op.mma_f16(0, 8, 16{chain}) }}}}");
    let (padded, chained) = (
        expand(&call(""), "gfx942"),
        expand(&call(", chain='1'"), "gfx942"),
    );
    assert!(padded.len() > chained.len());
    for (values, expected) in [
        ("false 0 '0' '' 'OFF' '1-1'", &padded),
        ("true 1 'yes' 'next' 'OFF+1'", &chained),
    ] {
        for value in values.split(' ') {
            assert_eq!(
                &expand(&call(&format!(", chain={value}")), "gfx942"),
                expected,
                "{value}"
            );
        }
    }
    let macros = Sandbox::sharing()
        .run("gen --emit asm -t gfx942 --toolchain rustc")
        .exits(0)
        .stdout;
    for (value, expected) in [
        ("", &padded),
        ("0", &padded),
        ("false", &padded),
        ("2-2", &padded),
        ("1", &chained),
        ("true", &chained),
    ] {
        assert_eq!(
            &instructions(
                &format!("{macros}op_mma_f16 0, 8, 16, chain={value}"),
                "gfx942"
            ),
            expected,
            "{value}"
        );
    }
    let invocation = format!("{macros}op_buffer_load_b32 v0, v1, s[0:3], s4, imm=4100");
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s", invocation);
    sandbox
        .run("check k.s -t gfx942 --toolchain rustc")
        .exits(1)
        .says("from 0 to 4095");
}

#[test]
fn a_users_operation_is_checked_as_far_as_it_declares() {
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s.j2", "{{ op.sleep(200, long=false) }}");
    let run = |command: &str, takes: &str| {
        let probe = format!(
            "[[probe]]\nid = 'op.sleep'\nlang = 'amdgcn'\noperands = {{ n = '1' }}\noptional = {{ long = '' }}\n{takes}\n\
             source = \"s_sleep {{{{ n }}}}\\n{{{{ if_given(long, 's_nop 7') }}}}\""
        );
        sandbox.write("p.toml", probe);
        sandbox.run(&format!("{command} p.toml -t gfx900 --toolchain rustc"))
    };
    let generate = "gen k.s.j2 --probes";
    assert!(run(generate, "").exits(0).stdout.ends_with("s_sleep 200\n"));
    run(generate, "takes.n = '0..127'")
        .exits(2)
        .says("k.s.j2:1:")
        .says("from 0 to 127");
    run(generate, "takes.m = '0..127'")
        .exits(2)
        .says("unknown operand `m`");
    run(generate, "takes.n = 'i33'")
        .exits(2)
        .says("did you mean `i32`");
    run("lint", "takes.n = '2..127'")
        .exits(1)
        .says("with the examples");

    // A declaration is no part of what was asked of the tool.
    run("report --no-builtin -o m.json --probes", "").exits(0);
    sandbox.write("p.toml", sandbox.read("p.toml") + "\ntakes.n = '0..127'");
    sandbox
        .run("gen k.s.j2 --probes p.toml --matrix m.json -t gfx900")
        .exits(2)
        .says("from 0 to 127");
}

#[test]
#[ignore = "needs clang 22"]
fn a_warning_is_shown_and_refuses_an_operation() {
    let sandbox = Sandbox::sharing();
    sandbox.write("p.toml", "[[probe]]\nid = 'op.scale'\nlang = 'amdgcn'\noperands = { by = '2.0' }\nsource = 'v_fmac_f64 v[0:1], {{ by }}, v[2:3]'");
    let run = |template: &str| {
        sandbox.write("k.s.j2", template);
        sandbox.run("gen k.s.j2 --probes p.toml -t gfx942 --toolchain clang-22")
    };
    run("{{ op.scale('0.1') }}")
        .exits(1)
        .says("k.s.j2:1:")
        .says("Low 32-bits");
    let ran = run("v_fmac_f64 v[0:1], 0.1, v[2:3]").exits(0);
    assert!(
        ran.stderr
            .contains("warning: k.s.j2 for gfx942: generated line 5"),
        "{ran:?}"
    );
}

#[test]
#[ignore = "needs CUDA 12.9"]
fn ptx_operands_are_checked_by_the_declaration_that_is_in_scope() {
    for (work, why) in [
        (
            "{{ op.dot4_i32_i8('%r0', '%r1', '%r2', '%f1') }}",
            Some("%f1 is declared .f32"),
        ),
        (
            "{ .reg .u32 %f1; {{ op.dot4_i32_i8('%r0', '%r1', '%r2', '%f1') }} }",
            None,
        ),
        (
            "{ .reg .u32 %f1; } {{ op.warp_sum_s32('%r0', '%f1') }}",
            Some("%f1 is declared .f32"),
        ),
        (
            "{{ op.dot4_i32_i8('%r0', '%r1', '%r2', 0x100000000) }}",
            Some("a 32-bit integer"),
        ),
        ("{{ op.warp_min_f32('%f0', 1) }}", Some("such as 2.0")),
        ("{{ op.warp_sum_s32('%r0', '%laneid') }}", None),
        (
            "{{ op.mma_f16('%r', '%r', '%r1') }}",
            Some("share a register"),
        ),
    ] {
        let template = format!(
            "{{{{ header() }}}}\n.entry k() {{ .reg .b32 %r<20>; .reg .f32 %f<2>;\n{work}\n}}"
        );
        for chip in ["sm_60", "sm_80"] {
            let ran = generate_as(
                "k.ptx.j2",
                &template,
                &format!("-t {chip} --toolchain {}", cuda12()),
            );
            match why {
                Some(why) => ran.exits(2).says("k.ptx.j2:3:").says(why),
                None => ran.exits(0),
            };
        }
    }
}
