//! An operation of several lines, in text that was written as if it had one.

use super::{expand, generate, generate_as};
use crate::common::{cuda12, prober};
use asmcaps::{Catalogue, Lang, Oracle, Template};

const ADD: &str = "{{ op.mac_f32('v0', 'v1', 'v1', tmp='v2') }}";

#[test]
fn nothing_runs_of_an_operation_in_a_comment() {
    let in_macro = format!("{{% macro add() %}}{ADD}{{% endmacro %}}");
    for line in [
        "// ADD",
        "; was ADD",
        "# ADD",
        "/* ADD */",
        "/*\nADD\n*/",
        "// ADD ADD",
        "// {{ add() }}",
        "; {{ add() | indent(2) }}",
        "// {{ op.wait_load('NOWHERE') }}",
    ] {
        let template = format!(
            "{in_macro}\ns_nop 3 \n{}\ns_endpgm",
            line.replace("ADD", ADD)
        );
        assert_eq!(
            expand(&template, "gfx942"),
            ["s_nop 3", "s_endpgm"],
            "{line}"
        );
    }
    for line in [
        "/* ; */ ADD",
        "/* // */ here: ADD ; the sum",
        "\"a;b\": ADD",
    ] {
        let template = format!("s_nop 15\ns_nop 15\n{}", line.replace("ADD", ADD));
        assert_eq!(expand(&template, "gfx942").len(), 4, "{line}");
    }
}

#[test]
fn an_operation_keeps_its_lines_indentation() {
    generate(&format!("\t  {ADD}\ns_endpgm"), "gfx942")
        .exits(0)
        .says("\n\t  v_mul_f32 v2, v1, v1\n\t  v_add_f32 v0, v2, v0\ns_endpgm\n");
}

#[test]
#[ignore = "needs clang 22"]
fn a_preprocessor_directive_cannot_hold_several_lines() {
    generate_as(
        "k.S.j2",
        &format!("\n#define SUM {ADD}"),
        "-t gfx942 --toolchain clang-22",
    )
    .exits(2)
    .says("k.S.j2:2:");
}

/// The machine code of a kernel that does `work` between loading and storing its registers.
fn cubin(chip: &str, work: &str) -> Vec<u8> {
    let text = "{{ header() }}
        .entry k(.param .u64 at) {
          .reg .f32 %acc<8>; .reg .b32 %a<4>, %b<4>, %op_a, %plain; .reg .b64 %at; .reg .pred %p, %never;
          ld.param.u64 %at, [at];
          setp.eq.u64 %p, %at, 64;
          setp.eq.u32 %never, 1, 0;
          {% for name in ['%acc', '%a', '%b'] %}
          ld.global.v4.b32 { {{ name }}0, {{ name }}1, {{ name }}2, {{ name }}3 }, [%at + {{ 16 * loop.index }}];
          {% endfor %}
          ld.global.v4.b32 { %acc4, %acc5, %acc6, %acc7 }, [%at];
          WORK
          st.global.v4.b32 [%at], { %acc0, %acc7, %a0, %b0 };
        }";
    let oracle = Oracle::live(prober(&cuda12()), Catalogue::builtin());
    let config = oracle.prober().target_database().config(chip).unwrap();
    let template = Template::from_text("k", Lang::Ptx, text.replace("WORK", work));
    oracle.compile(&template, &config).unwrap().object.unwrap()
}

#[test]
#[ignore = "needs CUDA 12.9"]
fn a_ptx_guard_holds_for_the_whole_operation() {
    let multiply = "{{ op.mma_f16('%acc', '%a', '%b') }}";
    for chip in ["sm_60", "sm_75"] {
        let (nothing, always) = (cubin(chip, ""), cubin(chip, multiply));
        assert!(nothing != always);
        for (before, expected) in [
            ("@%never", &nothing),
            ("@%never // why\n", &nothing),
            ("//", &nothing),
            ("@!%never", &always),
        ] {
            assert!(
                cubin(chip, &format!("{before} {multiply}")) == *expected,
                "{chip} {before}"
            );
        }
        let twice = cubin(chip, &format!("@%p {multiply}\n@%p {multiply}"));
        assert!(twice != nothing && twice != always);
    }
}

#[test]
#[ignore = "needs CUDA 12.9"]
fn a_variants_own_registers_hide_none_of_the_callers() {
    let dot = |name: &str| {
        cubin(
            "sm_60",
            &format!(
                "mov.b32 {name}, %a1; {{{{ op.dot4_i32_i8('{name}', '{name}', '%b1', '%a2') }}}} mov.b32 %a0, {name};"
            ),
        )
    };
    assert!(dot("%op_a") == dot("%plain"));
}
