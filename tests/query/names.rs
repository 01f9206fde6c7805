//! A name means the same in `query`, in a template and in `when`.

use crate::common::{Ran, Sandbox, cuda13};

/// The exit status of an expression as a query and as a template's requirement, which must agree.
#[track_caller]
fn verdict(sandbox: &Sandbox, expression: &str, options: &str) -> i32 {
    let options = format!("{options} --toolchain rustc");
    let query = Ran::of(sandbox.command(&format!("query {options}")).arg(expression));
    sandbox.write(
        "k.s.j2",
        format!("{{{{ require({expression:?}) }}}}s_endpgm\n"),
    );
    let required = sandbox.run(&format!("gen k.s.j2 {options}"));
    assert_eq!(
        query.code, required.code,
        "{expression}: {query:?} {required:?}"
    );
    query.code
}

fn query_probe(sandbox: &Sandbox, keys: &str, target: &str) -> Ran {
    sandbox.write(
        "p.toml",
        format!("[[probe]]\nid = 'mine.it'\nlang = 'amdgcn'\n{keys}"),
    );
    sandbox.run(&format!(
        "query mine.it -t {target} --probes p.toml --toolchain rustc"
    ))
}

#[test]
fn flags_and_facts_mean_the_same_everywhere() {
    let sandbox = Sandbox::sharing();
    for (expression, code) in [
        ("target.fp8 == 'fnuz'", 0),
        ("fp8 in ['ocp', 'fnuz'] and wave == 64", 0),
        ("2 * wave == 128 and wave == 16 * 4", 0),
        ("'gfx9' in target.name and target.name != 'gfx950'", 0),
        ("target.fp8 == 'ocp'", 1),
        ("xnack", 1),
        ("target.fp8 == 'opc'", 2),
        ("'opc' == target.fp8", 2),
        ("fp8 not in ['ocp', 'fnzu']", 2),
        ("fp8 == 8", 2),
        ("xnack == true", 2),
        ("wave == 46", 2),
        ("lds_bytes == 'large'", 2),
        ("target.name == 'mi300x'", 2),
        ("wave == 64 or lds_byts > 0", 2),
        ("cumode", 2),
    ] {
        assert_eq!(
            verdict(&sandbox, expression, "-t gfx942"),
            code,
            "{expression}"
        );
        let keys = format!("variant = [{{ when = {expression:?}, source = 's_nop 0' }}]");
        query_probe(&sandbox, &keys, "gfx942").exits(code);
    }
}

#[test]
fn probes_mean_the_same_in_a_query_and_a_template() {
    let sandbox = Sandbox::sharing();
    for (expression, code) in [
        ("op.mma_f16 or ptx.mma.m16n8k8.f16", 0),
        ("v_mov_b64 and not ptx.mma.m16n8k8.f16", 0),
        ("dpp.row_share or ptx.mma.m16n8k8.f16", 1),
        ("ptx.mma.m16n8k8.f16", 2),
        ("op.mma_f16 or ptx.mma.m16n8k8.f61", 2),
    ] {
        assert_eq!(
            verdict(&sandbox, expression, "-t gfx942"),
            code,
            "{expression}"
        );
    }
    sandbox.write(
        "p.toml",
        "[[probe]]\nid = 'lds_bytes'\nlang = 'amdgcn'\nsource = 'v_bogus'",
    );
    assert_eq!(
        verdict(&sandbox, "lds_bytes", "-t gfx942 --probes p.toml"),
        1
    );
    assert_eq!(
        verdict(&sandbox, "target.lds_bytes", "-t gfx942 --probes p.toml"),
        0
    );

    let generate = |text: &str| {
        sandbox.write("k.s.j2", format!("; {text}\ns_endpgm\n"));
        sandbox.run("gen k.s.j2 -t gfx942 --toolchain rustc")
    };
    generate(
        "{{ has('xnack') | int }} {{ limit('lds_bytes') }} {{ limit('waitcnt.lgkmcnt_max') }}",
    )
    .exits(0)
    .says("; 0 65536 15");
    generate("{{ limit('dpp.row_bcast') }}").exits(2);
    generate("{{ variant('ptx.op.mma_f16') }}").exits(2);
    generate("{{ 1 if target.fp8 == 'opc' else 2 }}")
        .exits(2)
        .says("`ocp`");
    generate("{# {{ 1 if target.fp8 == 'opc' }} {% if flags.xnack %} #}").exits(0);
}

#[test]
fn a_value_from_the_users_target_file_is_no_slip() {
    let sandbox = Sandbox::sharing();
    sandbox.write(
        "t.toml",
        "[target.gfx942]\nfacts.mine = { source = 'us', fp8 = 'odd' }",
    );
    let keys = "variant = [{ when = \"fp8 == 'odd'\", source = 's_nop 0' }]";
    query_probe(&sandbox, keys, "gfx942 --targets-file t.toml").exits(0);
    query_probe(&sandbox, keys, "gfx950 --targets-file t.toml").exits(1);
    query_probe(&sandbox, keys, "gfx950").exits(2);
}

#[test]
fn only_a_fact_that_is_read_is_needed() {
    let sandbox = Sandbox::sharing();
    let operation = |source: &str| {
        query_probe(
            &sandbox,
            &format!("operands = {{}}\nsource = {source:?}"),
            "gfx942",
        )
    };
    for source in [
        "s_nop 0 ; see target.md",
        "s_nop 0 {# {{ target.md }} #}",
        "s_nop 0 ; {{ 'target.md' }}",
        "{% set target = { 'md': 1 } %}s_nop {{ target.md }}",
        "s_nop {{ target.md | default(0) }}",
        "s_nop {{ target.md if target.md is defined else 0 }}",
    ] {
        operation(source).exits(0);
    }
    for source in [
        "s_nop {{ target.md }}",
        "s_nop {{ target.md }} ; target.md is new",
    ] {
        operation(source).exits(2).says("not recorded: md");
    }
    operation("s_nop {{ 1 if target.fp8 == 'opc' else 0 }}")
        .exits(2)
        .says("`ocp`");
    let guarded = |when: &str| {
        let keys = format!("variant = [{{ when = {when:?}, source = 's_nop 0' }}]");
        query_probe(&sandbox, &keys, "gfx942")
    };
    guarded("target.md > 0").exits(2).says("not recorded: md");
    guarded("'target.md' not in target.name").exits(0);
}

#[test]
#[ignore = "needs CUDA 13"]
fn a_no_on_a_plain_nvidia_target_names_the_sibling_that_has_it() {
    let sandbox = Sandbox::sharing();
    let run = |command: &str| sandbox.run(&format!("{command} --toolchain {}", cuda13()));
    let wgmma = "ptx.wgmma.m64n8k16.f16";
    run(&format!("query {wgmma} -t sm_90"))
        .exits(1)
        .says("sm_90a has it");
    run("query ptx.tcgen05.mma.f16 -t sm_90,sm_100")
        .exits(1)
        .says("sm_100a and sm_100f have it");
    run(&format!("explain {wgmma} -t sm_90"))
        .exits(1)
        .says("the same chip as sm_90a");
    sandbox.write("k.ptx.j2", format!("{{{{ require('{wgmma}') }}}}"));
    run("gen k.ptx.j2 -t sm_90").exits(1).says("sm_90a has it");
    for question in [
        format!("{wgmma} -t sm_80"),
        format!("{wgmma} -t sm_100"),
        format!("'{wgmma} and ptx.tcgen05.mma.f16' -t sm_90"),
    ] {
        let ran = run(&format!("query {question} --format json")).exits(1);
        assert!(!ran.stdout.contains("siblings"), "{ran:?}");
    }

    run(&format!(
        "report --only {wgmma} -t sm_90,sm_90a -o both.json"
    ))
    .exits(0);
    let saved = sandbox.run(&format!("query {wgmma} -t sm_90 --matrix both.json"));
    saved.exits(1).says("sm_90a has it");
}

#[test]
fn an_ordinary_mistake_is_told_what_to_write() {
    let sandbox = Sandbox::sharing();
    for (line, advice) in [
        ("query 'v_mfma*'", "`asmcaps isa` lists"),
        ("query 'v_add_f32 v0, v1, v2'", "`asmcaps check -e`"),
        ("query 'cp.async;'", "give a name alone"),
        ("query 'v_nop()'", "give a name alone"),
        ("query 'mfma dot4'", "join names with `and`"),
        ("query V_PK_ADD_F32", "did you mean `v_pk_add_f32`?"),
        ("archs mfma --as hipcc", "names, nvcc, clang, torch, cmake"),
    ] {
        let ran = sandbox.run(&format!("{line} -t gfx90a --toolchain rustc"));
        ran.exits(2).says(advice);
    }
}
