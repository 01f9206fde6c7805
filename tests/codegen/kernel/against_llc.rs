//! The descriptor, the metadata and the entry sequence, beside llc's for the same signature.

use crate::common::{Sandbox, sharing_prober};
use crate::operations::{CHIPS, Chip, output};
use asmcaps::{Catalogue, Lang, Oracle, Template};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};

/// Arguments, the work-group's size, the ids that are used, and bytes of LDS.
const SIGNATURES: [(&str, [u32; 3], &str, u32); 7] = [
    ("", [64, 1, 1], "", 0),
    ("f32 *x, u32 n", [256, 1, 1], "item_id.x group_id.x", 0),
    (
        "u8 a, f32 *x, i16 b, u8 c, f64 d, u16 e",
        [16, 16, 1],
        "item_id.y group_id.y",
        48,
    ),
    (
        "u32 y, u64 w",
        [4, 4, 4],
        "item_id.x item_id.y item_id.z group_id.x group_id.y group_id.z",
        4096,
    ),
    ("u32 n", [8, 8, 2], "item_id.z group_id.z", 0),
    ("i8 flag", [32, 2, 1], "item_id.x", 0),
    (
        "u64 a, u64 b, u64 c, u64 d, u32 e, u64 f, u32 g",
        [1024, 1, 1],
        "group_id.x group_id.z",
        16,
    ),
];

/// What follows from the code, and not from the signature.
const OF_THE_CODE: &str =
    "next_free_vgpr next_free_sgpr accum_offset inst_pref_size vgpr_count sgpr_count agpr_count";
/// llc asks for a scratch buffer even if it needs none, which moves what follows it by four SGPRs.
const SCRATCH_BUFFER: &str = "user_sgpr_private_segment_buffer";
/// What only one side states: the counts of spills mark a compiled kernel.
const ONE_SIDED: &str = "sgpr_spill_count vgpr_spill_count uses_dynamic_stack is_const";

fn template() -> String {
    let kernel = |(number, (arguments, size, ids, lds)): (usize, (&str, [u32; 3], &str, u32))| {
        let uses = ids
            .split_whitespace()
            .map(|id| format!("v_mov_b32 v9, {{{{ k.{id} }}}}\n"));
        let lds = if lds > 0 {
            format!("{{% set l = k.lds('u8', all={lds}) %}}")
        } else {
            String::new()
        };
        format!(
            "{{% call(k) kernel('k{number}', '{arguments}', group_size={size:?}) %}}{lds}\n{}{{% endcall %}}\n",
            String::from_iter(uses)
        )
    };
    SIGNATURES.into_iter().enumerate().map(kernel).collect()
}

fn module(version: u32) -> String {
    let mut text = format!(
        "!llvm.module.flags = !{{!99}}\n!99 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}00}}\n"
    );
    for (number, (arguments, [x, y, z], ids, lds)) in SIGNATURES.into_iter().enumerate() {
        let argument = |it: &str| match it.split_once(' ').unwrap() {
            (_, name) if name.starts_with('*') => format!("ptr addrspace(1) %{}", &name[1..]),
            (kind, name) => format!("i{} %{name}", &kind[1..]),
        };
        let arguments = Vec::from_iter(arguments.split_terminator(", ").map(argument)).join(", ");
        let items = x * y * z;
        text += &format!(
            "@lds{number} = internal addrspace(3) global [{lds} x i8] poison, align 16\n!{number} = !{{i32 {x}, i32 {y}, i32 {z}}}\n\
             define amdgpu_kernel void @k{number}({arguments}) \"amdgpu-flat-work-group-size\"=\"{items},{items}\" \
             \"uniform-work-group-size\"=\"true\" !reqd_work_group_size !{number} {{\n"
        );
        for id in ids.split_whitespace() {
            let (name, class) = (
                id.replace('_', "."),
                if id.starts_with("item") { 'v' } else { 's' },
            );
            text += &format!(
                "%{name} = call i32 @llvm.amdgcn.work{name}()\ncall void asm sideeffect \"; use $0\", \"{class}\"(i32 %{name}) nocallback\n"
            );
        }
        if lds > 0 {
            text += &format!("store volatile i8 0, ptr addrspace(3) @lds{number}\n");
        }
        text += "ret void\n}\n";
    }
    text
}

/// Each kernel's descriptor as llvm-objdump decodes it, and the metadata, by `kernel.key`.
fn settings(object: &str, chip: Chip) -> BTreeMap<String, String> {
    let wave = format!("--mattr=+wavefrontsize{}", chip.wave);
    let arguments = ["-D", "--section=.rodata", &wave, object].map(String::from);
    let mut settings: BTreeMap<_, String> = BTreeMap::new();
    let (mut kernel, decoded) = ("", output("llvm-objdump-22", &arguments, ""));
    for (key, value) in decoded
        .lines()
        .filter_map(|it| it.trim().strip_prefix(".amdhsa_")?.split_once(' '))
    {
        kernel = if key == "kernel" { value } else { kernel };
        settings.insert(format!("{kernel}.{key}"), value.into());
    }
    let notes = output("llvm-readelf-22", &["--notes".into(), object.into()], "");
    let (kernels, rest) = notes.split_once("amdhsa.target").unwrap();
    settings.insert("file.rest".into(), rest.into());
    for (number, kernel) in kernels.split("\n  - ").skip(1).enumerate() {
        for line in kernel
            .lines()
            .map(|line| line.trim_start_matches([' ', '-']))
        {
            let (key, value) = line
                .split_once(':')
                .unwrap_or(("reqd_workgroup_size", line));
            let known = settings.entry(format!("k{number}.meta.{}", key.trim_start_matches('.')));
            known.or_default().extend([value.trim(), " "]);
        }
    }
    let is_compared = |key: &str| {
        !format!("{OF_THE_CODE} {ONE_SIDED}")
            .split(' ')
            .any(|it| key.ends_with(it))
    };
    settings.retain(|key, _| is_compared(key) && !key.ends_with(".args"));
    settings
}

/// The special registers that a kernel's code reads or sets, and the fields of ttmp6 and v0 that it takes.
fn entry_traits(assembly: &str, kernel: usize) -> BTreeSet<String> {
    let code = assembly.split_once(&format!("\nk{kernel}:")).unwrap().1;
    let code = code
        .split_once("s_endpgm")
        .unwrap()
        .0
        .replace("HW_REG_WAVE_", "HW_REG_");
    let pattern =
        Regex::new(r"ttmp[79]|ttmp6, 0x400[0-9a-f]+|hwreg\([^)]*\)|v0, [12]0, 10").unwrap();
    pattern
        .find_iter(&code)
        .map(|it| it.as_str().replace("ttmp6, 0x40000", ""))
        .filter(|it| !it.is_empty())
        .collect()
}

#[test]
#[ignore = "needs clang-22, lld-22 and llvm-22"]
fn a_signature_gives_what_llc_gives_for_it() {
    let (sandbox, oracle) = (
        Sandbox::new(),
        Oracle::live(sharing_prober("clang-22"), Catalogue::builtin()),
    );
    let template = Template::from_text("signatures", Lang::Amdgcn, template());
    let mut compared = 0;
    for (chip, version) in Chip::each(&CHIPS)
        .into_iter()
        .zip([6, 5, 4].into_iter().cycle())
    {
        let version = if chip.name == "gfx1250" { 6 } else { version };
        let name = format!("{}:wave={}:cov={version}", chip.name, chip.wave);
        let generated = oracle
            .compile(
                &template,
                &oracle.prober().target_database().config(&name).unwrap(),
            )
            .unwrap();
        let ours = sandbox
            .write("ours.o", generated.object.unwrap())
            .display()
            .to_string();
        let run = |tool, more: &[&str], input: &str| {
            let common = ["-mtriple=amdgcn-amd-amdhsa".into()]
                .into_iter()
                .chain(chip.llvm_options());
            output(
                tool,
                &Vec::from_iter(common.chain(more.iter().map(|it| it.to_string()))),
                input,
            )
        };
        let module = run(
            "opt-22",
            &["-passes=amdgpu-attributor", "-S"],
            &module(version),
        );
        let theirs = sandbox.path("theirs.o").display().to_string();
        run("llc-22", &["-filetype=obj", "-o", &theirs], &module);
        let assembly = run("llc-22", &[], &module);
        let [ours, mut theirs] = [ours, theirs].map(|object| settings(&object, chip));
        for number in 0..SIGNATURES.len() {
            if let Some(buffer) = theirs.get_mut(&format!("k{number}.{SCRATCH_BUFFER}")) {
                *buffer = "0".into();
            }
            let traits = [&generated.source, &assembly].map(|it| entry_traits(it, number));
            assert_eq!(traits[0], traits[1], "k{number} on {name}:\n{assembly}");
        }
        let keys = BTreeSet::from_iter(ours.keys().chain(theirs.keys()));
        let differing = keys
            .iter()
            .map(|key| (key, ours.get(*key), theirs.get(*key)))
            .filter(|it| it.1 != it.2);
        assert_eq!(Vec::from_iter(differing), [], "on {name}");
        if assembly.contains("user_sgpr_count 1") {
            let counts = |text: &str| {
                Vec::from_iter(
                    text.split("_user_sgpr_count ")
                        .skip(1)
                        .map(|it| it[..2].to_owned()),
                )
            };
            assert_eq!(counts(&generated.source), counts(&assembly), "on {name}");
        }
        compared += keys.len();
    }
    println!("{compared} settings agree");
    assert!(compared > 3000);
}
