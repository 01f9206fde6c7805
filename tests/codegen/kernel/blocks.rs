//! What a kernel block and the blocks in it accept. tests/emulator runs what they give.

use super::{block, field, generate, generate_file};
use crate::common::Sandbox;

#[test]
fn a_faulty_signature_is_refused_with_its_cause() {
    for (call, cause) in [
        ("'a b', group_size=64", "`a b`"),
        ("'k\\n.end', group_size=64", "letters, digits"),
        ("'k', 'float x', group_size=64", "`float` is no type"),
        ("'k', 'f32', group_size=64", "`f32` is no argument"),
        ("'k', 'const', group_size=64", "`const` is no argument"),
        ("'k', 'f32 **x', group_size=64", "is no argument"),
        ("'k', 'void x', group_size=64", "`void` is no type"),
        ("'k', 'u32 n, i8 n', group_size=64", "`n` already"),
        ("'k', 'u32 wave_id', group_size=64", "`wave_id` already"),
        ("'k'", "`group_size`"),
        ("'k', group_size=0", "`group_size`"),
        ("'k', group_size='64'", "`group_size`"),
        ("'k', group_size=[32, 33]", "1024 work-items"),
        ("'k', group_size=[1, 1, 1, 1]", "three numbers"),
        ("'k', group_size=64, numbered='vcc'", "`vcc` is none"),
        ("'k', group_size=64, size=3", "size"),
    ] {
        let template = format!("\n{{% call(k) kernel({call}) %}}\n\n{{% endcall %}}");
        generate_file(&template, "-t gfx942")
            .exits(2)
            .says("k.s.j2:2:")
            .says(cause);
    }
}

#[test]
fn a_misused_block_is_refused_at_its_line() {
    let within = |head: &str, body: &str| format!("{{% call k.{head} %}}{body}{{% endcall %}}");
    let reduction = "{{ k.reduce('sum_f32', k.item_id.x, k.item_id.x) }}";
    for (body, cause) in [
        ("{{ k.m }}".into(), "k.m"),
        ("{{ op.lane_id(k.typo) }}".into(), "typo"),
        (within("masked('lt_u32', k.typo, 1)", "\n\n"), "typo"),
        ("{{ k.barrier() }}".into(), "op.barrier("),
        (
            "{% call(i) k.scope() %}\n{% endcall %}".into(),
            "{% call k.scope() %}",
        ),
        (
            within(
                "masked('lt_u32', k.item_id.x, 1)",
                &within("scope()", "\ns_barrier\n"),
            ),
            "a barrier",
        ),
        ("{{ k.item_id.w }}".into(), "undefined"),
        ("{{ k.vgpr('a') }}".into(), "vgprs"),
        ("{{ k.vgprs('a a') }}".into(), "twice"),
        ("{{ k.vgprs('a[4]') }}".into(), "quad=4"),
        ("{{ k.vgprs(4) }}".into(), "names in quotes"),
        ("{{ k.vgprs(a=0) }}".into(), "size of `a`"),
        ("{{ k.vgprs(a=1.5) }}".into(), "size of `a`"),
        ("{{ k.lds(a=4) }}".into(), "lds(\"f32\""),
        ("{{ k.scope() }}".into(), "{% call k.scope() %}"),
        ("{{ k.reduce('sum_f16', 'v0', 'v0') }}".into(), "sum_f32"),
        ("{{ k.matrix('op.add_u32') }}".into(), "matrix multiply"),
        (within("masked('lt_u32', k.n)", ""), "TEST, A, B"),
        (within("masked('<', k.n, 1)", ""), "`lt_u32`"),
        (
            within("masked('lt_f32', k.item_id.x, 2)", ""),
            "such as 2.0",
        ),
        (
            within("when('lt_u32', k.item_id.x, 1)", ""),
            "scalar register",
        ),
        (within("loop(0, 0, k.n)", ""), "counter"),
        (within("loop(k.n, 0, k.n)", ""), "its end"),
        (within("loop(k.n, 9, 1, -1)", ""), "upwards"),
        (within("loop(k.n, 0, 9, stride=2)", ""), "stride"),
        (
            within("masked('lt_u32', k.item_id.x, 1)", reduction),
            "needs every lane",
        ),
        (
            within("loop(k.item_id.x, 0, 9)", "{{ op.barrier() }}"),
            "needs every lane",
        ),
        (within("loop(k.n, 0, 9, step=k.typo)", ""), "undefined"),
        (format!("// {reduction}"), "in a comment"),
        (
            format!("; {}", within("masked('lt_u32', k.item_id.x, 1)", "")),
            "in a comment",
        ),
        (block("", "").replace('\n', ""), "has not ended"),
    ] {
        generate(&body, "gfx942")
            .exits(2)
            .says("k.s.j2:2:")
            .says(cause);
    }
    generate(&within("when('lt_u32', k.n, 1)", reduction), "gfx942").exits(0);
    let ragged = block("", reduction).replace("=128", "=96");
    generate_file(&ragged, "-t gfx1100").exits(0);
    generate_file(&ragged, "-t gfx942")
        .exits(1)
        .says("does not fill its waves of 64");
}

#[test]
fn blocks_leave_vcc_alone_and_do_not_overwrite_a_live_scc() {
    for head in [
        "masked('lt_u32', k.item_id.x, 1000)",
        "when('lt_u32', k.n, 9)",
        "loop(k.n, 0, 9)",
        "loop(k.item_id.x, 0, 9)",
    ] {
        let inner = format!("{{% call k.{head} %}}\ns_nop 0\n{{% endcall %}}");
        for chip in ["gfx906", "gfx1100"] {
            let source = generate(&inner, chip).exits(0).stdout;
            assert!(!source.contains("vcc"), "{source}");
            let live = format!(
                "s_cmp_eq_u32 {{{{ k.n }}}}, 0\n{inner}\ns_cselect_b32 {{{{ k.n }}}}, 1, 2"
            );
            generate(&live, chip).exits(1).says("overwrites SCC");
        }
    }
}

#[test]
fn a_file_holds_several_kernels_with_one_metadata() {
    let template = "{% for size in [1, 40] %}{% call(k) kernel('copy' ~ size, 'u32 *y, u32 no', group_size=64) %}
        {% set v, lds = k.vgprs(all=size), k.lds('u8', first=size) %}
        v_mov_b32 {{ v.all[-1] }}, {{ k.no }} // at {{ k.lds('f64', second=[2, size]).second }}
        {% endcall %}{% endfor %}";
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s.j2", template);
    for version in ["4", "5", "6"] {
        let options = format!("-t gfx1100 --flag cov={version} --toolchain rustc");
        sandbox
            .run(&format!("gen k.s.j2 {options}"))
            .exits(0)
            .says("// at 16")
            .says("// at 48");
        sandbox
            .run(&format!("gen k.s.j2 {options} --object -o k.hsaco"))
            .exits(0);
        let listed = sandbox.run("inspect k.hsaco --format json").exits(0).stdout;
        let second = listed.split_once("copy40").unwrap().1;
        assert_eq!(
            (
                field(&listed, "\"registers\""),
                field(&listed, "\"shared_bytes\"")
            ),
            (1, 32)
        );
        assert_eq!(
            (
                field(second, "\"registers\""),
                field(second, "\"shared_bytes\"")
            ),
            (40, 688)
        );
    }
    generate_file(&block("", "").repeat(2), "-t gfx942")
        .exits(2)
        .says("`k` already");
    let own = block("", "") + ".amdgpu_metadata\n.end_amdgpu_metadata\n";
    generate_file(&own, "-t gfx942")
        .exits(2)
        .says("none of its own");
}

#[test]
fn a_fault_in_the_authors_own_line_names_it() {
    let body = "{% set v = k.vgprs('a') %}\n{% call k.scope() %}\nds_store_b32 {{ k.item_id.x }}, {{ k.item_id.x }} offset:64\n{% endcall %}";
    generate(body, "gfx1100")
        .exits(1)
        .says("k.s.j2:4: ")
        .says("[lds-size]");
}

#[test]
fn a_line_that_the_assembler_rejects_is_named() {
    let body = "\nv_mul_f32 {{ k.item_id.x }}, {{ k.p[0] }}, {{ k.n }}";
    generate(body, "gfx942")
        .exits(1)
        .says("k.s.j2:3: ")
        .says("constant bus");
}

#[test]
fn with_no_tool_the_block_waits_for_its_own_loads() {
    let sandbox = Sandbox::sharing();
    sandbox
        .run("report --only op -t gfx942 --toolchain rustc -o m.json")
        .exits(0);
    sandbox.write(
        "k.s.j2",
        block("", "v_mov_b32 v1, {{ k.n }}\n{{ op.wait_load(0) }}"),
    );
    sandbox
        .run("gen k.s.j2 -t gfx942 --matrix m.json -o k.s")
        .exits(0);
    sandbox
        .run("verify k.s -t gfx942 --toolchain rustc")
        .exits(0);
}

#[test]
fn a_block_is_for_amd_assembly_on_a_chip_that_is_known() {
    generate_file(&block("", ""), "-t gfx803").exits(0);
    generate_file(&block("", ""), "-t gfx700")
        .exits(2)
        .says("lacks");
    generate_file("{{ kernel }}", "-t gfx942 --set kernel=s_endpgm")
        .exits(0)
        .says("s_endpgm");
}
