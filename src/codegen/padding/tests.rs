use super::{Gaps, Padding, Waits, instructions, widen};
use crate::amdgpu::analysis::EntryKind;
use crate::amdgpu::analysis::chip::Chip;
use crate::probe::Catalogue;
use crate::target::{Config, Fact, Family, Targets};

/// Each fact that is a distance, with a producer and its most demanding consumers.
const DISTANCES: &str = "\
    dpp_wait_states | v_mov_b32 v1, 0 | v_mov_b32 v0, v1 row_mirror
    carry_wait_states | v_add_co_u32 v0, vcc, v1, v2 | v_addc_co_u32 v3, vcc, v4, v5, vcc
    readlane_wait_states | v_mov_b32 v1, 0 | v_readlane_b32 s0, v1, 0
    scalar_write_wait_states | v_readlane_b32 s0, v1, 0 | buffer_load_dword v0, v1, s[4:7], s0 offen
    m0_wait_states | s_mov_b32 m0, 0 | buffer_load_dword v0, s[4:7], s0 offen lds
    wide_store_wait_states | flat_store_dwordx4 v[4:5], v[0:3] | v_mov_b32 v0, 0
    packed_wait_states | v_pk_fma_f16 v0, v1, v2, v3 | v_mov_b32 v1, v0
    dot_wait_states | v_dot4_i32_i8 v0, v1, v2, v3 | v_mov_b32 v1, v0
    mfma_input_wait_states | v_mov_b32 v0, 0 | v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]
    mfma_wait_states | v_mfma_f32_16x16x4f16 a[0:15], v[0:1], v[2:3], 0 | v_accvgpr_read_b32 v4, a0
    mfma_f32_wait_states | v_mfma_f32_16x16x4f32 a[0:3], v0, v1, 0 | v_accvgpr_read_b32 v4, a0
    mfma_f64_wait_states | v_mfma_f64_16x16x4f64 v[0:7], v[8:9], v[8:9], 0 | v_mov_b32 v9, v0 | ds_write_b32 v9, v0
    wmma_wait_slots | v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[8:15], 0 | v_mov_b32 v20, v0
    wmma_i8_wait_slots | v_wmma_i32_16x16x64_iu8 v[0:7], v[8:15], v[8:15], 0 | v_mov_b32 v20, v0";

/// Each fact that says whether some instructions need anything between them.
const FLAGS: &str = "\
    agpr_move_hazard | v_accvgpr_write_b32 a0, 0 | v_accvgpr_read_b32 v0, a0
    scalar_overwrite_hazard | ds_read_addtid_b32 v0 | s_mov_b32 m0, 0
    forwarding_hazard | v_mov_b32 v0, 0 | s_mov_b64 exec, -1 | v_mov_b32 v1, 0 | v_add_f32 v2, v0, v1
    barrier_needs_idle | global_load_dword v0, v[2:3], off | s_barrier";

const MASK_THEN_WRITE: [&str; 3] = [
    "v_cndmask_b32 v0, v1, v2, s[0:1]",
    "s_mov_b64 s[0:1], 0",
    "v_mov_b32 v0, s0",
];

fn remedies(lines: &[&str], config: &Config) -> Vec<String> {
    let (mut gaps, text) = (Gaps::new(), instructions(&lines.join("\n")).unwrap());
    widen(&mut gaps, &text, EntryKind::Fragment, config, &[]);
    gaps.concat()
}

fn idle_states(line: &String) -> i64 {
    let nop = line.strip_prefix("s_nop ");
    nop.map_or((line == "v_nop").into(), |it| {
        it.parse::<i64>().unwrap() + 1
    })
}

fn amd_configs() -> Vec<Config> {
    let targets = Targets::builtin();
    let amd = targets.iter().filter(|it| it.family == Family::Amdgpu);
    amd.map(|it| targets.config(&it.name).unwrap()).collect()
}

#[test]
fn the_hazard_facts_of_each_target_are_those_of_the_analysis() {
    let rows = |table: &'static str| {
        table
            .lines()
            .map(|row| Vec::from_iter(row.trim().split(" | ")))
    };
    for config in amd_configs() {
        let facts = &config.target().facts;
        let Ok(chip) = Chip::of(&config) else {
            assert_eq!(facts.get("dpp_wait_states"), None, "{config}");
            continue;
        };
        let wide = config.with_flag("wave", "64").unwrap_or(config.clone());
        let expect = |name: &str, value: Fact| assert_eq!(facts[name], value, "{name} of {config}");
        for row in rows(DISTANCES) {
            let states = |to: &&str| {
                remedies(&[row[1], to], &config)
                    .iter()
                    .map(idle_states)
                    .sum()
            };
            expect(
                row[0],
                Fact::Int(row[2..].iter().map(states).max().unwrap()),
            );
        }
        for row in rows(FLAGS) {
            expect(row[0], Fact::Bool(!remedies(&row[1..], &wide).is_empty()));
        }
        let when = match [&config, &wide].map(|it| remedies(&MASK_THEN_WRITE, it).is_empty()) {
            [true, true] => "none",
            [true, false] => "wave64",
            _ => "always",
        };
        expect("sgpr_hazard", Fact::Text(when.into()));
        expect("lds_needs_m0", Fact::Bool(chip.is("lds_reads_m0")));
    }
}

/// One that it could not read would go without padding, as a branch does.
#[test]
fn the_analysis_reads_every_built_in_variant() {
    let config = Targets::builtin().config("gfx942").unwrap();
    for probe in Catalogue::builtin().only(["op.*"]).unwrap().probes() {
        for variant in probe
            .variants()
            .iter()
            .filter(|it| it.label() != "code_end" && !it.source.contains("s_cbranch"))
        {
            let padding = Padding::of(&probe, variant, &config, &Default::default(), Waits::Left);
            let mut cases = padding.unwrap().cases.into_iter().flatten().flatten();
            assert!(
                cases.all(|gaps| !gaps.is_empty()),
                "{} {}",
                probe.id(),
                variant.label()
            );
        }
    }
}

#[test]
fn on_a_chip_with_no_rules_an_operation_is_refused_if_any_chip_pads_it() {
    let config = Targets::builtin().config("gfx1170").unwrap();
    for (id, is_refused) in [
        ("op.fmac_f32", false),
        ("op.global_load_b32", false),
        ("op.mma_f16", true),
        ("op.add_f32", true),
    ] {
        let probe = Catalogue::builtin().find(id).unwrap();
        let padding = Padding::of(
            &probe,
            &probe.variants()[0],
            &config,
            &Default::default(),
            Waits::Left,
        );
        assert_eq!(padding.is_err(), is_refused, "{id}");
    }
}
