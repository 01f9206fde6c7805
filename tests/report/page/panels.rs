//! A panel shows what its own column was asked, and how to ask it again.

use super::{Browser, MARKS, PROBES, open, probed};
use crate::common::{Sandbox, cuda13, repo, sharing_prober};
use asmcaps::matrix::Status;
use asmcaps::report::{Invocation, explain};
use asmcaps::{Catalogue, Matrix, Targets};

/// `ASMCAPS_TEST_PAGE_PROBES` takes globs for a larger run, such as `op.*,waitcnt.*`.
#[test]
#[ignore = "needs chromium and clang-22"]
fn panels_show_the_text_that_explain_does() {
    let probes = std::env::var("ASMCAPS_TEST_PAGE_PROBES").unwrap_or(
        "op.add_co_u32,op.barrier,op.dot4_i32_i8,waitcnt.lgkmcnt_max,op.wait_store,transpose.lds_16bit".into(),
    );
    let matrix = Matrix::from_json(&probed(&probes, "gfx942,gfx1201").to_json()).unwrap();
    let configs = matrix.configs.iter();
    let configs = Vec::from_iter(configs.map(|row| Targets::builtin().config(&row.name).unwrap()));
    let (prober, catalogue) = (sharing_prober("clang-22"), Catalogue::builtin());
    let explained = |id: &str| explain(&prober, id, &configs, &catalogue, &Invocation::default());
    let explained = Vec::from_iter(matrix.probes.keys().flat_map(|id| explained(id).unwrap()));

    let mut page = open(&matrix);
    for why in &explained {
        let cell = &why.cell;
        let behind = why.attempts.iter().filter(|attempt| match cell.status {
            Status::Unsupported => !attempt.source.is_empty(),
            _ => attempt.variant == cell.variant && attempt.value == cell.value,
        });
        let expected = Vec::from_iter(behind.map(|attempt| attempt.source.clone()));
        page.go(&[("probe", &why.probe), ("config", &why.config)]);
        assert_eq!(page.texts("#panel h2"), [&*why.probe]);
        assert_eq!(
            page.texts(".snippet"),
            expected,
            "{} on {}",
            why.probe,
            why.config
        );
    }
    println!("{} panels", explained.len());
    page.go(&[("probe", "op.add_co_u32"), ("config", "gfx1201")]);
    assert!(page.texts(".snippet")[0].starts_with("v_add_co_u32 v0, vcc_lo, v1, v2"));
}

/// Runs the line of the open panel, and checks that the panel's tool answered.
fn run_line(page: &mut Browser, sandbox: &Sandbox) -> crate::common::Ran {
    let line = page.texts(".command").concat();
    let ran = sandbox.run(line.strip_prefix("asmcaps ").expect(&line));
    let tool = page.eval("[...document.querySelectorAll('h3')].find(it => it.textContent === 'Toolchain').nextSibling.textContent");
    ran.says(&format!("with {}", tool.as_str().unwrap()))
}

#[test]
#[ignore = "needs chromium, clang-19 and clang-22"]
fn the_explain_line_gives_the_cells_verdict() {
    let sandbox = Sandbox::sharing();
    // It takes a built-in probe's id, and needs the symbols, the fact and the tool's argument.
    let own = "[[probe]]\nid = 'dpp.row_share'\nlang = 'amdgcn'\noperands = {}\nsource = 's_nop A + B + {{ target.mine }}'";
    sandbox.write("my probes/it's.toml", own);
    sandbox.write(
        "t.toml",
        "[target.gfx1201]\nfacts.ours = { source = 'us', mine = 1 }",
    );
    sandbox.script("tools/cc", r#"exec clang-22 "$@""#);
    let report = "report -t gfx1201:wave=32 --only dpp.row_share --probes 'my probes' \
        --targets-file t.toml -DA=1 --toolchain clang-19 --toolchain tools/cc -o m.json -- -Wa,-defsym,B=2";
    sandbox.run(report).exits(0);
    let saved = sandbox.read("m.json");
    assert!(
        !saved.contains(&*sandbox.path("").to_string_lossy()),
        "{saved}"
    );

    let matrix = Matrix::from_json(&saved).unwrap();
    let mut page = open(&matrix);
    for row in &matrix.configs {
        let label = format!("{} ({})", row.name, row.toolchain);
        page.go(&[("probe", "dpp.row_share"), ("config", &label)]);
        assert_eq!(page.texts(".verdict"), ["✓ Supported"]);
        run_line(&mut page, &sandbox)
            .exits(0)
            .says("s_nop A + B + 1");
    }
}

#[test]
#[ignore = "needs chromium, clang-19 and clang-22"]
fn the_explain_line_of_an_older_tool_asks_that_tool() {
    let sandbox = Sandbox::sharing();
    let diff = "diff clang-19 clang-22 -t gfx1100 --only true16.add_f16 -o diff.html";
    sandbox.run(diff).exits(1);
    let mut page = Browser::open(&sandbox.read("diff.html"));
    for (cell, status) in [("td.changed.unsupported", 1), ("td.changed.supported", 0)] {
        page.click(cell);
        run_line(&mut page, &sandbox).exits(status);
    }
}

#[test]
#[ignore = "needs chromium, clang-22 and CUDA 13"]
fn nvidia_cells_have_their_own_tool_and_lowering() {
    let sandbox = Sandbox::sharing();
    let only = "cuda.warp.redux_add,nvvm.op.tan_f32,ptx.mma.m16n8k64.s4,ptx.mma.m16n8k32.s8";
    let tools = format!("--toolchain clang-22 --toolchain {}", cuda13());
    let report = format!("report -t sm_80,sm_90a --only {only} {tools} --format json");
    let matrix = sandbox.run(&report).exits(0).matrix();
    let tool = |kind: &str| {
        matrix
            .toolchains
            .keys()
            .find(|name| name.starts_with(kind))
            .unwrap()
    };
    let mut page = open(&matrix);

    page.choose("toolchain", tool("clang"));
    page.fill("q", "cuda.*");
    assert_eq!(page.texts(PROBES), ["cuda.warp.redux_add"]);
    page.click(MARKS);
    assert!(
        page.texts(".command")[0].contains("bin/ptxas"),
        "the second opinion is named too"
    );
    run_line(&mut page, &sandbox).exits(0);
    page.choose("toolchain", tool("ptxas"));
    assert!(page.texts(PROBES).is_empty());
    assert_eq!(
        page.texts("#empty p"),
        ["Toolchain hides 1 probe. Clear it"]
    );

    page.go(&[("probe", "nvvm.op.tan_f32"), ("config", "sm_80")]);
    let ran = run_line(&mut page, &sandbox).exits(0);
    assert_eq!(ran.stdout.matches("is supported on").count(), 1);

    page.go(&[("status", "emulated")]);
    assert_eq!(page.texts(PROBES), ["ptx.mma.m16n8k64.s4"]);
    assert_eq!(page.texts(MARKS), ["✓", "emu"]);
    assert_eq!(page.texts("tr.subject td"), ["1/1", "~1/1"]);
    assert_eq!(page.texts("#legend .emulated"), ["emu"]);
    page.click("td.emulated");
    let instructions = matrix.configs[1].results["ptx.mma.m16n8k64.s4"].counted_instructions();
    assert_eq!(page.texts(".instructions"), [instructions.join("\n")]);
    run_line(&mut page, &sandbox).exits(0).says("emulated");
    page.go(&[("differences", "on")]);
    assert_eq!(page.texts(PROBES), ["ptx.mma.m16n8k64.s4"]);
}

#[test]
#[ignore = "needs chromium"]
fn a_format_1_matrix_says_that_its_texts_are_samples() {
    let matrix = Matrix::load(repo("tests/fixtures/format-1/matrix.json")).unwrap();
    let mut rows = matrix.configs.iter();
    let (row, limit) = rows
        .find_map(|row| Some((row, row.results.get("old.limit")?.value?)))
        .unwrap();
    let mut page = open(&matrix);
    page.go(&[("probe", "old.limit"), ("config", &row.name)]);
    assert!(page.texts("#panel h3").contains(&"Sample snippet".into()));
    assert!(page.texts(".snippet")[0].contains(&limit.to_string()));
    assert!(page.texts(".command")[0].ends_with(&format!("--toolchain {}", row.toolchain)));
    assert!(
        page.texts(".remark")
            .concat()
            .contains("Give its file with --probes")
    );
}
