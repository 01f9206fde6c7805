//! The census: every instruction that a chip has.

use super::{ask, configs};
use crate::common::{Ran, Sandbox, prober, sharing_prober};
use asmcaps::matrix::{Cell, Status};
use asmcaps::target::Family;
use asmcaps::{Catalogue, Lang, Probe, Prober, Row};
use std::collections::BTreeSet;
use std::path::Path;

const CHIPS: [&str; 7] = [
    "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250",
];

fn census(prober: &Prober, target: &str) -> Row {
    prober
        .census(&configs(prober, target), &[])
        .unwrap()
        .configs
        .remove(0)
}

fn text(cell: &Cell) -> &str {
    cell.text.as_deref().unwrap()
}

/// Every name that LLVM's AMD assembler matches, read from the library's own table, in which each
/// name follows its length. The sweep has no part in it.
fn matcher_table(library: &Path) -> Vec<String> {
    let bytes = std::fs::read(library).unwrap();
    let inside = regex::bytes::Regex::new(r"\x09v_add_f32")
        .unwrap()
        .find(&bytes)
        .unwrap()
        .start();
    let mut at = bytes[..inside].iter().rposition(|byte| *byte == 0).unwrap() + 1;
    let mut names = Vec::new();
    while bytes[at] != 0 {
        let end = at + 1 + usize::from(bytes[at]);
        names.push(String::from_utf8_lossy(&bytes[at + 1..end]).into_owned());
        at = end;
    }
    // Comparisons are listed again with a suffix.
    names.retain(|name| !name.ends_with("_e32"));
    assert!(names.len() > 2000, "this is not the table: {names:?}");
    names
}

/// The names in the table that the target has, that are no aliases, and that the census lacks.
fn missed(prober: &Prober, table: &[String], row: &Row) -> Vec<String> {
    let others: Vec<&str> = table
        .iter()
        .map(String::as_str)
        .filter(|name| !row.results.contains_key(*name))
        .collect();
    let answers = ask(&prober.clone().encodings(true), &others, &row.name)
        .unwrap()
        .configs
        .remove(0)
        .results;
    let is_alias = |cell: &Cell| {
        cell.alias_of
            .as_ref()
            .is_some_and(|name| row.results.contains_key(name))
    };
    let missed = answers
        .iter()
        .filter(|(_, cell)| cell.status == Status::Supported && !is_alias(cell));
    missed.map(|(name, _)| name.to_string()).collect()
}

fn assert_complete_and_valid(toolchain: &str, library: &Path, chips: &[&str]) {
    let (tool, table) = (sharing_prober(toolchain), matcher_table(library));
    // A run of rustc's LLVM costs a tenth of a process, so that thousands are affordable.
    let alone = prober("rustc").batching(false);
    for chip in chips {
        let row = census(&tool, chip);
        let (found, missed) = (row.results.len(), missed(&tool, &table, &row));
        println!("{chip}: {found} found, missed {missed:?}");
        // `v_mul_lo_i32` has the bytes of `v_mul_lo_u32`, so no disassembler prints it.
        assert!(
            found > 1000 && missed.iter().all(|name| name == "v_mul_lo_i32"),
            "{chip} lacks {missed:?}"
        );

        let mut examples = Catalogue::default();
        let probes = row
            .results
            .iter()
            .map(|(name, cell)| Probe::from_text(name, Lang::Amdgcn, text(cell)));
        examples.add(probes).unwrap();
        let checked = alone.probe(&examples, &configs(&alone, chip)).unwrap();
        for (name, cell) in &row.results {
            let status = checked.configs[0].results[name].status;
            let is_taken = matches!(status, Status::Supported | Status::Misleading);
            assert!(is_taken && status == cell.status, "{chip}: {}", text(cell));
            assert!(
                text(cell).contains(&**name) && cell.encoding.is_some(),
                "{name}: {cell:?}"
            );
        }
    }
}

#[test]
fn rustcs_census_is_complete_and_every_example_assembles_alone() {
    let library = prober("rustc").tool(Lang::Amdgcn, Family::Amdgpu).unwrap();
    assert_complete_and_valid("rustc", library.path(), &["gfx950", "gfx1201:wave=64"]);
}

#[test]
#[ignore = "needs clang-22 and llvm-mc-22"]
fn llvm_22s_census_is_complete_and_every_example_assembles_alone() {
    let loaded = duct::cmd!("ldd", which::which("llvm-mc-22").unwrap())
        .read()
        .unwrap();
    let library = loaded
        .split_whitespace()
        .find(|word| word.contains("/libLLVM"))
        .unwrap();
    assert_complete_and_valid("clang-22", Path::new(library), &CHIPS);
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn a_program_and_a_library_find_the_same_instructions_and_forms() {
    for chip in ["gfx942", "gfx1030", "gfx1100", "gfx1250"] {
        let [program, library] = ["llvm-mc-22", "rustc"].map(|tool| {
            let cells = census(&sharing_prober(tool), chip).results.into_iter();
            cells
                .map(|(name, cell)| (name, cell.forms.clone()))
                .collect::<BTreeSet<_>>()
        });
        let differences: Vec<_> = program.symmetric_difference(&library).collect();
        assert!(differences.is_empty(), "{chip}: {differences:?}");
    }
}

#[test]
#[ignore = "needs clang-16"]
fn a_clang_with_no_llvm_mc_uses_the_library_that_it_loads() {
    let row = census(&prober("clang-16"), "gfx1100");
    assert!(row.toolchain.starts_with("clang-16") && row.results.len() > 1100);
    assert!(row.supports("v_wmma_f32_16x16x16_f16").unwrap());
}

#[test]
#[ignore = "needs clang-22"]
fn clang_runs_four_times_for_a_census_and_has_the_last_word() {
    let sandbox = Sandbox::new();
    let behind = |filter: &str| {
        let log = sandbox.write("runs", "");
        let body = format!(
            r#"case "$*" in *-mcpu=gfx942*) ;; *) exec clang-22 "$@" ;; esac
echo >> {}
{filter} | clang-22 "$@""#,
            log.display()
        );
        let clang = sandbox.script("clang", &body);
        census(&prober(clang.to_str().unwrap()), "gfx942").results
    };
    let mut whole = behind("cat");
    // With no cache, two of them are for the controls.
    assert_eq!(sandbox.read("runs").len(), 4);
    whole.remove("v_sat_pk_u8_i16").unwrap();
    assert_eq!(behind("sed s/^v_sat_pk_u8_i16/s_nop/"), whole);
}

#[test]
fn examples_have_the_operands_of_the_wave_size() {
    let [narrow, wide] = ["gfx1201", "gfx1201:wave=64"]
        .map(|config| census(&sharing_prober("rustc"), config).results);
    assert!(text(&narrow["v_wmma_f32_16x16x16_f16"]).contains(" v[0:7], v[32:35],"));
    assert!(text(&wide["v_wmma_f32_16x16x16_f16"]).contains(" v[0:3], v[32:33],"));
    assert_eq!(
        text(&narrow["v_cmp_lt_f32"]),
        "v_cmp_lt_f32_e32 vcc_lo, v32, v64"
    );
    assert_eq!(
        text(&wide["v_cmp_lt_f32"]),
        "v_cmp_lt_f32_e32 vcc, v32, v64"
    );
    assert!(narrow.contains_key("v_dual_and_b32") && !wide.contains_key("v_dual_and_b32"));
}

/// The two ways to an answer share nothing but the assembler.
#[test]
fn the_forms_in_a_census_are_those_that_assemble_by_name() {
    let prober = sharing_prober("rustc");
    for chip in ["gfx803", "gfx942", "gfx1201"] {
        let row = census(&prober, chip);
        let vector = row
            .results
            .iter()
            .filter(|(_, cell)| cell.forms.contains(&"e32".into()));
        // Neither reads a register, so neither has anything for these forms to select.
        let vector = vector.filter(|(name, _)| !["v_nop", "v_pipeflush"].contains(&&***name));
        let forms: Vec<(String, bool)> = vector
            .flat_map(|(name, cell)| {
                ["e64", "dpp", "sdwa"]
                    .map(|form| (format!("{name}_{form}"), cell.forms.contains(&form.into())))
            })
            .collect();
        assert!(forms.len() > 600);
        let names: Vec<&str> = forms.iter().map(|(name, _)| name.as_str()).collect();
        let by_name = ask(&prober, &names, chip).unwrap().configs.remove(0);
        let differences: Vec<_> = forms
            .iter()
            .filter(|(name, listed)| by_name.supports(name).unwrap() != *listed)
            .collect();
        assert!(differences.is_empty(), "{chip}: {differences:?}");
    }
}

#[test]
fn a_mnemonic_of_one_row_has_a_verdict_in_the_others() {
    let arguments = "isa --toolchain rustc --format json -t gfx942,gfx950,gfx1100 '*xf32' 'v_cvt_scalef32_pk_fp4_f32*' 'ds_read_b3?'";
    let matrix = Sandbox::sharing().run(arguments).exits(0).matrix();
    let has = |name| {
        matrix
            .configs
            .iter()
            .map(|row| row.supports(name).unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(has("v_mfma_f32_32x32x4_xf32"), [true, false, false]);
    assert_eq!(has("v_cvt_scalef32_pk_fp4_f32"), [false, true, false]);
    assert_eq!(has("ds_read_b32"), [true, true, true]);
    assert_eq!(
        matrix.configs[2].results["ds_read_b32"].alias_of.as_deref(),
        Some("ds_load_b32")
    );
}

#[test]
fn the_command_lists_examples_and_tells_no_from_cannot_tell() {
    let sandbox = Sandbox::sharing();
    let isa = |arguments: &str| sandbox.run(&format!("isa --toolchain rustc {arguments}"));
    isa("-t gfx942 'V_ADD_F3*'")
        .exits(0)
        .says("v_add_f32  e32,e64,dpp,sdwa  20810002  v_add_f32_e32 v0, v32, v64");
    isa("-t gfx942 'v_wmma*'").exits(1);
    isa("-t gfx942 v_pk_ad_f32")
        .exits(2)
        .says("did you mean `v_pk_add_f32`");
    isa("-t gfx942,gfx1999").exits(2).says("gfx1999");
    isa("-t spirv64").exits(2).says("only AMD and NVIDIA");
    isa("-t gfx700").exits(2).says("no census of gfx700");
}

/// An llvm-mc that runs `fault` on the disassembler's input, and logs each such run.
fn faulty_disassembler<'a>(sandbox: &'a Sandbox, fault: &str) -> impl Fn() -> Ran + use<'a> {
    let body = format!(
        r#"case "$*" in *--disassemble*) ;; *) exec llvm-mc-22 "$@" ;; esac
echo >> {log}
input=$(cat)
{fault}
printf '%s\n' "$input" | llvm-mc-22 "$@""#,
        log = sandbox.path("log").display()
    );
    let tool = sandbox.script("llvm-mc", &body);
    move || {
        sandbox.run(&format!(
            "isa -t gfx942 --format json --toolchain {}",
            tool.display()
        ))
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn a_crash_costs_only_the_word_that_causes_it_and_the_census_is_cached() {
    let sandbox = Sandbox::new();
    // The only word that is `v_accvgpr_mov_b32 a0, a32`.
    let run = faulty_disassembler(
        &sandbox,
        r#"case "$input" in *"[32, 165, 0, 126]"*) kill -SEGV $$ ;; esac"#,
    );
    let first = run().exits(0).says("crashed on 1 of the swept words");
    let whole = census(&prober("llvm-mc-22"), "gfx942").results;
    let found = first.matrix().configs.remove(0).results;
    assert!(
        whole
            .keys()
            .all(|name| found.contains_key(name) || &**name == "v_accvgpr_mov_b32")
    );

    let runs = sandbox.read("log");
    assert_eq!(run().exits(0).stdout, first.stdout);
    assert_eq!(sandbox.read("log"), runs);
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn a_broken_disassembler_gives_no_census_and_leaves_none_in_the_cache() {
    for fault in ["kill -SEGV $$", "exit 0", "exit 1"] {
        let sandbox = Sandbox::new();
        let switch = sandbox.write("broken", "");
        let run = faulty_disassembler(
            &sandbox,
            &format!("test -e {} && {fault}", switch.display()),
        );
        run().exits(2).says("no census of gfx942");
        std::fs::remove_file(switch).unwrap();
        assert!(run().exits(0).matrix().configs[0].results.len() > 1100);
    }
}

/// The processor time of a shell command, which other tests do not disturb.
fn seconds_of(script: &str) -> f64 {
    let timed = format!("TIMEFORMAT='%U %S'; time {{ {script}; }} > /dev/null 2>&1");
    let times = duct::cmd!("bash", "-c", timed)
        .env("LC_ALL", "C")
        .stderr_to_stdout()
        .read()
        .unwrap();
    times
        .split_whitespace()
        .map(|time| time.parse::<f64>().unwrap())
        .sum()
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn a_cold_census_costs_less_than_100_empty_runs() {
    let empty = seconds_of(
        "for _ in {1..100}; do llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu=gfx1250 /dev/null; done",
    );
    let asmcaps = shlex::try_quote(env!("CARGO_BIN_EXE_asmcaps")).unwrap();
    let census = seconds_of(&format!(
        "{asmcaps} isa -t gfx1250 --toolchain llvm-mc-22 --no-cache"
    ));
    println!("a census costs {:.0} empty runs", 100.0 * census / empty);
    assert!(census <= empty, "{census} s against {empty} s");
}
