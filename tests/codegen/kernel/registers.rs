//! Named registers: where they go, when they are free, and what is refused.

use super::{block, field, generate, generate_file};

/// What the template printed after each `//=`.
fn printed(source: &str) -> Vec<&str> {
    let lines = source.lines();
    lines
        .filter_map(|line| Some(line.split_once("//= ")?.1))
        .collect()
}

#[test]
fn tuples_are_aligned_as_the_chip_needs_and_can_be_indexed() {
    let body = "{% set one, v, s = k.vgprs('x').x, k.vgprs(quad=4, grid=[2, 2]), k.sgprs('t', three=3, two=2) %}
        //= {{ one }} {{ v.quad }} {{ v.quad[1] }} {{ v.quad[-1] }} {{ v.quad[2:] }} {{ v.grid[1] }} {{ v.quad | length }}
        //= {{ s.t }} {{ s.two }} {{ s.three }}";
    let (packed, even) = (
        "v0 v[1:4] v2 v4 v[3:4] v[7:8] 4",
        "v0 v[2:5] v3 v5 v[4:5] v[8:9] 4",
    );
    for (chip, vectors) in [
        ("gfx908", packed),
        ("gfx90a", even),
        ("gfx1201", packed),
        ("gfx1250", even),
    ] {
        let source = generate(body, chip).exits(0).stdout;
        assert_eq!(printed(&source), [vectors, "s7 s[2:3] s[4:6]"], "{chip}");
    }
}

#[test]
fn a_template_can_compare_registers() {
    let body = "{% set v = k.vgprs('a b', quad=4) %}{% if k.n == k.wave_id %}{{ fail('same') }}{% endif %}
        //= {{ [v.a == v.b, v.quad[1] == v.quad[1], v.a in [v.b], v.quad[0:4] == v.quad] | map('int') | join }}
        //= {{ [v.b, v.a, v.b] | unique | sort | join(' ') }} {{ {v.a: 1, v.b: 2}[v.b] }}
        {% call k.loop(k.n, k.n, k.wave_id) %}{% endcall %}";
    let source = generate(body, "gfx1100").exits(0).stdout;
    assert_eq!(printed(&source), ["0101", "v4 v5 2"]);
}

#[test]
fn the_assembler_takes_every_tuple_and_needs_just_the_alignment_that_is_given() {
    let body = "{% set v = k.vgprs('x') %}{% set w = k.vgprs(pair=2) %}
        v_mov_b32 {{ v.x }}, 0
        v_cvt_f64_u32 {{ w.pair }}, {{ v.x }} //= {{ w.pair }}";
    let targets = asmcaps::Targets::builtin();
    for target in targets
        .iter()
        .filter(|it| it.current && it.facts.contains_key("min_initial_sgprs"))
    {
        let source = generate(body, &target.name).exits(0).stdout;
        let odd = generate("v_cvt_f64_u32 v[1:2], 1", &target.name);
        assert_eq!(
            printed(&source) == ["v[1:2]"],
            odd.code == 0,
            "{}",
            target.name
        );
    }
}

#[test]
fn a_block_frees_its_registers_and_the_counts_are_what_was_used() {
    let body = "{% set outer = k.vgprs('a') %}
        {% for _ in range(100) %}{% call k.scope() %}{% set v = k.vgprs(wide=8) %}
        v_mov_b32 {{ v.wide[7] }}, 0
        {% endcall %}{% endfor %}
        {% set later = k.vgprs('b', unused=64) %}{% set acc = k.agprs(sums=3) %}
        {{ op.copy_b32(acc.sums[2], 1000) }}";
    for (chip, expected) in [("gfx908", [67, 3]), ("gfx942", [71, 3])] {
        let source = generate(body, chip).exits(0).stdout;
        let counts = [".vgpr_count", ".agpr_count"].map(|key| field(&source, key));
        assert_eq!(counts, expected, "{chip}:\n{source}");
        assert_eq!(field(&source, ".amdhsa_next_free_vgpr"), expected[0]);
    }
}

#[test]
fn operations_take_scratch_from_the_pool_unless_it_is_named() {
    let call = |scratch| {
        let body = format!(
            "{{% set v = k.vgprs('a b c own') %}}
            {{{{ op.dot4_i32_i8(v.c, k.item_id.x, k.item_id.x, 0{scratch}) }}}}"
        );
        field(&generate(&body, "gfx900").exits(0).stdout, ".vgpr_count")
    };
    assert_eq!([call(""), call(", tmp=v.own")], [7, 6]);
}

#[test]
fn running_out_lists_what_is_live() {
    let body = "{% set v = k.vgprs('offset', sums=[31, 8]) %}
        {% call k.scope() %}{% set gone = k.vgprs('gone') %}{% endcall %}
        {% set more = k.vgprs(inputs=8) %}";
    let ran = generate(body, "gfx1100").exits(1).says("k.s.j2:4:");
    let expected = "no room for `inputs`, of 8 VGPRs: gfx1100 has 256, and these are live:\n  v[0:247]: sums\n  v248: offset\n";
    assert!(ran.stderr.ends_with(expected), "{}", ran.stderr);
    generate("{% set s = k.sgprs(many=[30, 4]) %}", "gfx942")
        .exits(1)
        .says("SGPRs");
    generate("{% set a = k.agprs('sum') %}", "gfx1100")
        .exits(1)
        .says("gfx1100 has 0");
    generate(
        "{% set v = k.vgprs(huge=[1000000000, 1000000000, 4]) %}",
        "gfx942",
    )
    .exits(1);
    generate(
        "{% set l = k.lds('f32', a=10000) %}{% set m = k.lds('f32', b=10000) %}",
        "gfx942",
    )
    .exits(1)
    .says("a: 40000");
}

#[test]
fn a_large_work_group_gets_only_the_registers_that_let_it_start() {
    for (chip, most) in [
        ("gfx906", 64),
        ("gfx942", 128),
        ("gfx1030", 128),
        ("gfx1030:cumode=on", 64),
    ] {
        for (last, code) in [(most - 1, 0), (most, 1)] {
            for body in [
                format!("v_mov_b32 v{last}, 0"),
                format!("{{% set v = k.vgprs(all={last} + 1) %}}"),
            ] {
                let template = block("", &body).replace("=128", "=1024");
                generate_file(&template, &format!("-t {chip}")).exits(code);
            }
        }
    }
}

#[test]
fn named_registers_keep_clear_of_numbered_ones_wherever_those_stand() {
    let body = "{% set v, s = k.vgprs('a b'), k.sgprs('t') %}
        //= {{ k.item_id.x }} {{ k.group_id.x }} {{ v.a }} {{ v.b }} {{ s.t }}
        v_mov_b32 v0, 1 // v3
        s_mov_b64 s[2:2+1], 0
        {{ op.dot4_i32_i8(v.a, k.item_id.x, k.item_id.x, 0, tmp='v1', tmp2='v2') }}
        {{ op.mov_b64(4, 4) }}";
    let source = generate(body, "gfx900")
        .exits(0)
        .says("v_mov_b32 v3, v0")
        .says("s_mov_b32 s4, s2")
        .stdout;
    assert_eq!(printed(&source), ["v3 s4 v6 v7 s5"]);
}

#[test]
fn text_that_hides_its_registers_needs_them_listed() {
    for (before, body, cause) in [
        (".set BASE, 1\n", "v_mov_b32 v[BASE], 0", "`v[BASE]`"),
        (
            ".macro clear\nv_mov_b32 v1, 0\n.endm\n",
            "clear",
            "`.macro`",
        ),
        ("", ".long 0x7e020280 // v_mov_b32 v1, 0", "`.long`"),
        ("", ".irp n, 1\nv_mov_b32 v\\n, 0\n.endr", "`v\\n`"),
    ] {
        let body =
            format!("{body}\n{{% set v = k.vgprs('a b') %}} //= {{{{ v.a }}}} {{{{ v.b }}}}");
        let run = |more| generate_file(&format!("{before}{}", block(more, &body)), "-t gfx1100");
        run("").exits(2).says(cause).says("numbered=");
        assert_eq!(printed(&run(", numbered='v1'").exits(0).stdout), ["v0 v2"]);
    }
}

#[test]
fn relative_moves_hide_their_registers_in_any_letter_case() {
    for line in ["V_MOVRELD_B32 v0, 0", "v_swaprel_b32 v0, v1"] {
        generate(line, "gfx1100").exits(2).says("numbered=");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_define_hides_registers_however_it_is_spaced() {
    let sandbox = crate::common::Sandbox::sharing();
    for directive in ["#define", "#  define"] {
        let kernel = block("", "v_mov_b32 X, 0");
        sandbox.write("k.S.j2", format!("{directive} X v1\n{kernel}"));
        let ran = sandbox.run("gen k.S.j2 -t gfx1100 --toolchain clang-22");
        ran.exits(2).says("`#define`");
    }
}

#[test]
fn two_names_never_have_one_register_at_once() {
    let early = "{% set x = k.item_id.x %}{% set text = op.dot4_i32_i8(x, x, x, 0) %}{% set v = k.vgprs('kept') %}
        v_mov_b32 {{ v.kept }}, 1
        {{ text }}";
    let escaped = "{% set ns = namespace() %}
        {% call k.scope() %}{% set ns.it = k.vgprs('gone').gone %}
        v_mov_b32 {{ ns.it }}, 0
        {% endcall %}{% set v = k.vgprs('kept') %}
        v_mov_b32 {{ v.kept }}, 1
        v_mov_b32 {{ ns.it }}, 2";
    let out_of_line = |label: &str, target: &str| {
        format!(
            "{{% call k.scope() %}}{{% set v = k.vgprs('kept') %}}
            v_mov_b32 {{{{ v.kept }}}}, 1
            s_branch slow
            {label}: v_mov_b32 v9, {{{{ v.kept }}}}
            {{% endcall %}}
            s_endpgm
            slow: {{{{ op.select_b32('v8', 'vcc', 1000, 2000) }}}}
            s_branch {target}"
        )
    };
    for body in [
        early,
        escaped,
        &out_of_line("back", "back"),
        &out_of_line("1", "1b"),
    ] {
        generate(body, "gfx900")
            .exits(2)
            .says("`kept`")
            .says("would both be in v");
    }
    let after_the_block = out_of_line("other", "back").replace("s_endpgm", "back: s_endpgm");
    generate(&after_the_block, "gfx900").exits(0);
    let leaking = format!(
        "{{% set ns = namespace() %}}{}",
        block("", "{% set ns.it = k.n %}")
    );
    let other = block("", "s_mov_b32 {{ ns.it }}, 0").replace("'k'", "'other'");
    generate_file(&(leaking.clone() + &other), "-t gfx942")
        .exits(2)
        .says("another kernel");
    generate_file(&(leaking + "s_mov_b32 {{ ns.it }}, 0"), "-t gfx942")
        .exits(2)
        .says("outside");
}

#[test]
fn an_operand_that_goes_by_its_first_register_takes_a_tuple_of_just_its_width() {
    let multiply = |acc, a| {
        format!("{{% set v = k.vgprs(acc={acc}, a={a}) %}}{{{{ op.mma_f16(v.acc, v.a, v.a) }}}}")
    };
    generate_file(
        &block("", &multiply(4, 2)),
        "-t gfx942 --allow unset-register",
    )
    .exits(0)
    .says("v[0:0+3], v[4:4+1]");
    generate(&multiply(2, 2), "gfx942")
        .exits(1)
        .says("must be 4 VGPRs");
    generate(&multiply(4, 2), "gfx908")
        .exits(1)
        .says("must be 4 AGPRs");
    generate_file("{{ op.mov_b64('v[2:3]', 'v[4:5]') }}", "-t gfx942")
        .exits(0)
        .says("v[2:2+1], v[4:4+1]");
    for wrong in ["v2", "s[2:3]", "-v[2:3]", "[v2, v7]", "v[3:4]"] {
        generate_file(
            &format!("{{{{ op.mov_b64('{wrong}', 'v[4:5]') }}}}"),
            "-t gfx906",
        )
        .exits(2);
    }
}

#[test]
fn the_amount_of_a_wide_shift_may_be_in_the_last_register_that_is_used() {
    let body =
        "{% set v = k.vgprs(all=8) %}{% for it in v.all %}\nv_mov_b32 {{ it }}, 1\n{% endfor %}
        v_lshlrev_b64 {{ v.all[0:2] }}, {{ v.all[7] }}, {{ v.all[2:4] }}";
    for (chip, count) in [("gfx90a", 9), ("gfx942", 8)] {
        assert_eq!(
            field(&generate(body, chip).exits(0).stdout, ".vgpr_count"),
            count
        );
    }
}

#[test]
fn a_register_must_be_set_before_it_is_read() {
    let summing = |start: &str| {
        format!(
            "{{% call k.scope() %}}{{% set old = k.vgprs(all=4) %}}\nv_mov_b32 {{{{ old.all[1] }}}}, 0\n{{% endcall %}}
            {{% set v = k.vgprs(sums=2) %}}{start}
            {{% call k.loop(k.n, 0, 9) %}}
            {{{{ op.fmac_f32(v.sums[1], k.item_id.x, k.item_id.x) }}}}
            {{% endcall %}}"
        )
    };
    for chip in ["gfx900", "gfx1201"] {
        for start in [
            "",
            "v_mov_b32 {{ v.sums[0] }}, 0",
            "// v_mov_b32 {{ v.sums[1] }}, 0",
        ] {
            generate(&summing(start), chip)
                .exits(1)
                .says("`sums` is read before anything has set it");
        }
        for start in [
            "V_MOV_B32 {{ v.sums[1] }}, 0",
            "{{ op.lane_xor(v.sums[1], k.item_id.x, 1) }}",
            "v_writelane_b32 {{ v.sums[1] }}, 0, 0",
            "{{ op.global_load_b64(v.sums, k.item_id.x, k.p) }}",
        ] {
            generate(&summing(start), chip).exits(0);
        }
    }
}
