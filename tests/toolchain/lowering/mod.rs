//! Native or emulated: the rule, on real machine code.

mod uses;

use crate::common::{Sandbox, catalogue, cuda12, cuda13, prober, sharing_prober};
use asmcaps::matrix::{Cell, Status};
use asmcaps::{Catalogue, Flags, Matrix, Prober};

fn lowered(prober: Prober, probes: &Catalogue, targets: &str) -> Matrix {
    let configs = prober.configs(targets, &Flags::default()).unwrap();
    prober.lowerings(true).probe(probes, &configs).unwrap()
}

/// `-` for an unsupported cell, `?` for an unknown lowering, or its initial and its instructions' count.
fn mark(cell: &Cell) -> String {
    let count: u32 = cell.instructions.values().sum();
    match cell.lowering {
        _ if cell.status == Status::Unsupported => "-".into(),
        Some(lowering) => format!("{}{count}", &lowering.to_string()[..1]),
        None if cell.lowering_unknown.is_some() => "?".into(),
        None => panic!("{cell:?}"),
    }
}

/// Each line of `table` is an id and a mark for each target. A mark with no count stands for any.
fn assert_marks(prober: Prober, probes: &Catalogue, targets: &str, table: &str) {
    let lines = table
        .lines()
        .map(|line| Vec::from_iter(line.split_whitespace()));
    let lines = Vec::from_iter(lines.filter(|words| !words.is_empty()));
    let probes = probes.only(lines.iter().map(|words| words[0])).unwrap();
    let matrix = lowered(prober, &probes, targets);
    for words in lines {
        assert_eq!(words.len(), matrix.configs.len() + 1);
        for (row, &expected) in matrix.configs.iter().zip(&words[1..]) {
            let cell = &row.results[words[0]];
            let found = mark(cell);
            let found = if expected.len() == 1 {
                &found[..1]
            } else {
                &found
            };
            assert_eq!(found, expected, "{} on {}: {cell:?}", words[0], row.name);
        }
    }
}

#[test]
#[ignore = "needs clang-22 and CUDA 13"]
fn nvidias_instructions_are_marked_by_their_machine_code() {
    let table = "
        ptx.mma.m16n8k16.f16       -   n1   n1   n1    n1    n1
        ptx.mma.m8n8k4.f16         n4  e85  e85  e85   e85   e85
        ptx.mma.m16n8k32.e4m3      -   -    n1   e18   e18   n1
        ptx.mma.m16n8k32.s8        -   n1   n1   n1    n1    n1
        ptx.mma.m16n8k64.s4        -   n1   n1   e187  e187  e187
        ptx.mma.m8n8k128.b1.xor    n1  n1   n1   e     e     e
        ptx.mma.m16n8k16.f64       -   -    -    n1    n8    n8
        ptx.wgmma.m64n8k32.e4m3    -   -    -    n1    -     -
        ptx.tcgen05.mma.f16        -   -    -    -     n1    -
        ptx.cvt.f16.f32            n1  n1   n1   n1    n1    n1
        ptx.cvt.tf32.f32.rna       -   e    e    e     e     e
        ptx.math.fma.f32x2         -   -    -    -     n1    e2
        ptx.math.max3.f32          -   -    -    -     n1    e2
        ptx.math.tanh.f16x2        e2  e2   e2   e2    e2    e2
        ptx.math.vabsdiff4         n1  n1   n1   n1    n1    e
        ptx.atom.add.f16           e   e    e    e     e     e
        ptx.atom.add.f16x2         n1  n1   n1   n1    n1    n1
        ptx.atom.cas.b16           e   e    e    e     e     e
        ptx.atom.cas.b64           n1  n1   n1   n1    n1    n1
        ptx.atom.shared.add.f32    e   e    e    e     e     e
        ptx.warp.ballot            n1  n1   n1   n1    n1    n1
        ptx.cp_async.cg            -   n1   n1   n1    n1    n1
        ptx.cp_tensor.load.tile_2d -   -    -    n1    n1    ?
        ptx.op.mma_f16             n4  n2   n2   n2    n2    n2
        ptx.op.warp_sum_s32        e10 n1   n1   n1    n1    n1
        ptx.op.pack_bf16x2         e   n1   n1   n1    n1    n1
        ptx.op.compare             n1  n1   n1   n1    n1    n1
        ptx.op.exp2_f32            n1  n1   n1   n1    n1    n1
        ptx.op.mad_u64_u32         n1  n1   n1   n1    n1    n1
        ptx.op.add_u64             e2  e2   e2   e2    e2    n1
        ptx.op.block_sum_f32       ?   ?    ?    ?     ?     ?
        cuda.cvt.e4m3x2_f32        -   -    n1   n1    n1    n1
        cuda.math.divide           e   e    e    e     e     e";
    let prober = sharing_prober(&cuda13()).toolchain("clang-22");
    let targets = "sm_75,sm_80,sm_89,sm_90a,sm_100a,sm_120a";
    assert_marks(prober, &Catalogue::builtin(), targets, table);
}

#[test]
#[ignore = "needs clang-22"]
fn hip_is_marked_by_the_work_between_its_loads_and_stores() {
    let table = "
        hip.convert.bf16_f32        e5  e5  n1  e5  n1
        hip.convert.f16_f32         n1  n1  n1  n1  n1
        hip.convert.f16x2_f32       e3  e3  n1  e2  n1
        hip.packed.fma_f16x2        n1  n1  n1  n1  n1
        hip.packed.fma_f32x2        e2  n1  n1  e2  n1
        hip.packed.add_bf16x2       e   e   e   e   n1
        hip.atomic.fetch_add_i8     e   e   e   e   e
        hip.atomic.fetch_add_i32    n1  n1  n1  n1  n1
        hip.atomic.fetch_add_f64    e   n1  n1  e   n1
        hip.atomic.ds_add_f32       n   n   n   n   n
        hip.mfma.f32_16x16x16_f16   -   n1  n1  -   -
        hip.lane.ds_bpermute        n1  n1  n1  n1  n1
        hip.lds.global_load_b32     n1  n1  n1  -   -
        hip.kernel                  ?   ?   ?   ?   ?";
    let targets = "gfx900,gfx90a,gfx950,gfx1100,gfx1250";
    assert_marks(
        sharing_prober("clang-22"),
        &Catalogue::builtin(),
        targets,
        table,
    );
}

#[test]
#[ignore = "needs clang-16"]
fn an_integer_maximum_is_no_native_maximum_of_floats() {
    let table = "hip.atomic.fetch_max_f32 - -\n hip.atomic.fetch_add_f32 e e";
    assert_marks(
        prober("clang-16"),
        &Catalogue::builtin(),
        "gfx90a,gfx1100",
        table,
    );
}

const OWN_PTX: &str = r#"
lang = "ptx"
probe = [
  { id = "a.bare", source = ".reg .f32 a; .reg .b32 d; cvt.rna.tf32.f32 d, a;" },
  { id = "a.scoped", source = "{ .reg .f32 a; .reg .b32 d; cvt.rna.tf32.f32 d, a; } ret;" },
  { id = "a.kernel", source = ".entry k(.param .u64 p) { .reg .b64 o; .reg .b32 d; ld.param.u64 o, [p]; ld.b32 d, [o]; popc.b32 d, d; st.b32 [o], d; }" },
  { id = "a.shared", source = ".shared .b32 s; .reg .b32 a, d; ld.shared.b32 a, [s]; popc.b32 d, a;" },
  { id = "a.constant", source = ".reg .b32 d; .reg .b64 o; cvt.rna.tf32.f32 d, 0f3f800000; st.b32 [o], d;" },
  { id = "a.folded", source = ".reg .b32 a, d; .reg .b64 o; add.s32 d, a, 0; st.b32 [o], d;" },
  { id = "a.two", source = ".reg .b32 a, d; popc.b32 a, a; brev.b32 d, a;" },
  { id = "a.vouched", source = ".reg .b32 a, d; popc.b32 a, a; brev.b32 d, a;", one_operation = true },
  { id = "a.mask", source = ".reg .b32 a, d, m; redux.sync.add.s32 d, a, m;" },
  { id = "a.generic", source = ".reg .f32 a, d; .reg .b64 p; atom.add.f32 d, [p], a;" },
  { id = "a.refused", source = ".global .b32 g; .entry k() { .reg .b32 d; atom.global.add.u32 d, [g], 1; }" },
  { id = "a.kernels", source = ".entry a() { ret; } .entry b() { ret; }" },
]"#;

#[test]
#[ignore = "needs clang-22 and CUDA 13"]
fn what_the_rule_cannot_tell_is_unknown() {
    let table = "
        a.bare e e\n a.scoped e e\n a.kernel n1 n1\n a.shared n1 n1\n a.constant ? ?\n a.folded ? ?
        a.two ? ?\n a.vouched e2 e2\n a.mask n1 n1\n a.generic ? ?\n a.refused ? ?\n a.kernels ? ?";
    let targets = "sm_90a,sm_90a:debug=on";
    assert_marks(prober(&cuda13()), &catalogue(OWN_PTX), targets, table);

    let hip = r#"
        lang = "hip"
        probe = [
          { id = "a.two", source = "__global__ void probe(float *d) { *d = __builtin_amdgcn_rcpf(*d) * d[1]; }" },
          { id = "a.one", source = "__global__ void probe(float *d) { *d = __builtin_amdgcn_rcpf(*d); }" },
          { id = "a.folded", source = "__global__ void probe(__bf16 *d) { *d = 1.5f; }", one_operation = true },
          { id = "a.level", source = "__global__ void probe(float *d) { *d += 1; }", one_operation = true, args = ["-O0"] },
        ]"#;
    let table = "a.two ? ?\n a.one n1 n1\n a.folded ? ?\n a.level ? ?";
    let targets = "gfx942,gfx1201";
    assert_marks(prober("clang-22"), &catalogue(hip), targets, table);
}

/// `ASMCAPS_TEST_EVERY_LOWERING` asks each PTX probe alone, which takes minutes.
#[test]
#[ignore = "needs clang-22 and CUDA 13"]
fn a_lowering_is_the_same_in_any_company() {
    let all = Catalogue::builtin().only(["ptx"]).unwrap();
    let whole = lowered(sharing_prober(&cuda13()), &all, "sm_90a");
    let probes = all.probes();
    let is_thorough = std::env::var_os("ASMCAPS_TEST_EVERY_LOWERING").is_some();
    let thirds = (0..3).map(|first| Vec::from_iter(probes.iter().skip(first).step_by(3).rev()));
    let alone = probes.iter().step_by(if is_thorough { 1 } else { 40 });
    for company in thirds.chain(alone.map(|probe| vec![probe])) {
        let company = company.into_iter().cloned().collect();
        let part = lowered(prober(&cuda13()), &company, "sm_90a");
        for (id, cell) in &part.configs[0].results {
            assert_eq!(cell, &whole.configs[0].results[id], "{id}");
        }
    }

    let hip = Catalogue::builtin().only(["hip.convert", "hip.packed", "hip.atomic.fetch*"]);
    let [together, alone] = [true, false].map(|batches| {
        lowered(
            prober("clang-22").batching(batches),
            hip.as_ref().unwrap(),
            "gfx942",
        )
    });
    assert_eq!(together, alone);
}

/// A toolkit in `cuda` whose nvdisasm notes each run in `runs`, and then does `then`.
fn toolkit(sandbox: &Sandbox, then: &str) {
    sandbox.write("runs", "");
    let (real, runs) = (cuda13(), sandbox.path("runs"));
    sandbox.script("cuda/bin/ptxas", &format!("exec {real}/bin/ptxas \"$@\""));
    let then = then.replace("REAL", &format!("{real}/bin/nvdisasm \"$@\""));
    sandbox.script(
        "cuda/bin/nvdisasm",
        &format!("echo >>{}\n{then}", runs.display()),
    );
}

#[test]
#[ignore = "needs clang-22 and CUDA 13"]
fn nvdisasm_runs_once_a_config_and_only_when_it_could_matter() {
    let sandbox = Sandbox::new();
    toolkit(&sandbox, "REAL");
    sandbox.write("k.ptx.j2", "{{ op.warp_sum_f32('%a', '%a') if false }}ret;");
    let runs = |command: &str| {
        sandbox
            .run(&format!("{command} --toolchain ./cuda"))
            .exits(0);
        let runs = sandbox.read("runs").len();
        sandbox.write("runs", "");
        runs
    };
    assert_eq!(runs("query ptx.cp_async.cg -t sm_80"), 0);
    assert_eq!(
        runs("query ptx.mma.m16n8k64.s4 --where-it-applies -t sm_80"),
        0
    );
    assert_eq!(runs("archs ptx.mma.m16n8k64.s4 -t sm_80"), 0);
    assert_eq!(runs("gen k.ptx.j2 -t sm_80"), 0);
    assert_eq!(runs("report --only ptx.mma --no-lowerings -t sm_80"), 0);
    let report = "report --only ptx.mma,ptx.op,cuda.warp -t sm_80,sm_90 --toolchain clang-22";
    assert_eq!(runs(report), 2);
    assert_eq!(runs(report), 0);
    assert_eq!(runs("query 'native(ptx.mma.m16n8k64.s4)' -t sm_80"), 0);
    toolkit(&sandbox, "exec REAL");
    assert_eq!(runs("query 'native(ptx.mma.m16n8k64.s4)' -t sm_80"), 1);
}

#[test]
#[ignore = "needs CUDA 13"]
fn a_table_has_every_mark_of_the_whole_matrix() {
    let sandbox = Sandbox::new();
    let live = format!("report --only ptx -t sm_90a --toolchain {}", cuda13());
    let table = sandbox.run(&live).exits(0).says("emulated");
    sandbox.run(&format!("{live} -o whole.json")).exits(0);
    let saved = sandbox.run("report --only ptx --matrix whole.json");
    assert_eq!(table.stdout, saved.exits(0).stdout);
}

#[test]
#[ignore = "needs CUDA 12 and 13"]
fn without_a_working_nvdisasm_nothing_is_guessed() {
    let sandbox = Sandbox::new();
    let ask = |question: &str, toolchain: &str| {
        let mut command = sandbox.command(&format!("{question} -t sm_80 --toolchain {toolchain}"));
        crate::common::Ran::of(command.env("PATH", "/nowhere"))
    };
    let native = "query 'native(ptx.mma.m16n8k64.s4)'";
    for (then, cause) in [
        ("exit 3", "status 3"),
        ("true", "not understood"),
        ("REAL | head -n 20", "not understood"),
    ] {
        toolkit(&sandbox, then);
        let native = || Sandbox::run(&sandbox, &format!("{native} -t sm_80 --toolchain ./cuda"));
        native().exits(2).says(cause);
        native().exits(2);
        assert_eq!(sandbox.read("runs").len(), 2, "a failure is not cached");
    }
    if std::path::Path::new("/usr/local/cuda/bin/nvdisasm").exists() {
        return;
    }
    let lacking = cuda12();
    ask(native, &lacking).exits(2).says("nvidia-cuda-nvdisasm");
    ask("query ptx.mma.m16n8k64.s4", &lacking).exits(0);
    ask("query 'native(ptx.mma.m16n8k32.e4m3)'", &lacking).exits(1);
    let report = ask("report --only ptx.mma.m16n8k64.s4", &lacking);
    report.exits(0).says("may be emulated");
}
