//! The HTML page, in a real browser.

mod browser;
mod diffs;
mod filters;
mod panels;
mod views;

use crate::common::{probe, sharing_prober};
use crate::{MARKUP, full_of_markup, large, sample};
use asmcaps::{Catalogue, Format, Matrix, RenderOptions, render};
use browser::Browser;
use serde_json::json;

const PROBES: &str = "tr.probe th";
const CONFIGS: &str = "thead b, thead .traits span";
const MARKS: &str = "tr.probe td";

fn open(matrix: &Matrix) -> Browser {
    Browser::open(&render(matrix, Format::Html, &RenderOptions::default()))
}

/// Built-in probes, as clang 22 answers them.
fn probed(probes: &str, targets: &str) -> Matrix {
    let catalogue = Catalogue::builtin().only(probes.split(',')).unwrap();
    probe(&sharing_prober("clang-22"), &catalogue, targets)
}

#[test]
#[ignore = "needs chromium"]
fn search_and_filters_narrow_the_table() {
    let mut page = open(&sample());
    let all = [
        "dot.i8",
        "dpp.row_share",
        "dpp.row_shl",
        "op.add",
        "waitcnt.max",
    ];
    assert_eq!(page.texts(PROBES), all);
    assert_eq!(
        page.texts("#toolchains"),
        ["Toolchains: clang-19, clang-22, ptxas-13"]
    );
    // Without colour, each kind of answer still has a mark of its own.
    let marks = [
        "✓", "!", "?", "≠", "–", "", "?", "✓", "✓", "✓", "?", "✓", "✓2", "", "?", "✓", "15", "",
        "?", "63",
    ];
    assert_eq!(page.texts(MARKS), marks);
    assert_eq!(
        page.texts("tr.subject td")[4..8],
        ["1/2", "1/1", "?", "2/2"]
    );

    for (search, found) in [
        ("ROW_SH", &["dpp.row_share", "dpp.row_shl"][..]),
        ("dpp broadcast", &["dpp.row_share"]),
        ("v_mov_b32_dpp", &["dpp.row_share"]),
        ("d*.i?", &["dot.i8"]),
        ("mma", &["ptx.mma.f16"]),
        ("(*[", &[]),
    ] {
        page.fill("q", search);
        assert_eq!(page.texts(PROBES), found, "{search}");
    }
    page.click("#empty button");
    assert_eq!(page.texts(PROBES), all);

    page.click("[name=differences]");
    assert_eq!(
        page.texts(PROBES),
        ["dot.i8", "dpp.row_share", "op.add", "waitcnt.max"]
    );
    page.fill("targets", "gfx94*");
    assert!(
        page.texts(PROBES).is_empty(),
        "an error or a missing cell is no difference"
    );
    page.click("[name=differences]");
    assert_eq!(
        page.texts(CONFIGS),
        [
            "gfx942", "clang-22", "gfx942", "clang-19", "gfx940", "clang-22"
        ]
    );
    page.choose("status", "Unsupported somewhere");
    assert_eq!(page.texts(PROBES), ["dpp.row_share"]);
    page.choose("status", "Everything");
    page.choose("toolchain", "clang-19");
    assert_eq!(page.texts(CONFIGS), ["gfx942", "clang-19"]);

    page.reload();
    assert_eq!(
        page.texts(PROBES),
        ["dot.i8", "dpp.row_shl"],
        "the address keeps the view"
    );
    assert!(
        matches!(page.requests()[..], [only] if only.starts_with("file:")),
        "{:?}",
        page.requests()
    );
}

#[test]
#[ignore = "needs chromium"]
fn a_cell_opens_by_mouse_and_by_keyboard() {
    let mut page = open(&sample());
    page.click("tr.probe td.unsupported");
    assert_eq!(page.texts("#panel h2"), ["dpp.row_share"]);
    assert_eq!(
        page.texts("#panel pre"),
        [
            "not on this GPU",
            "v_mov_b32_dpp v0, v1 row_share:1",
            "asmcaps explain dpp.row_share --target gfx942 --toolchain clang-22"
        ]
    );
    assert_eq!(page.texts("#panel a"), ["Specification"]);
    assert_eq!(
        page.texts("#panel p").last().unwrap(),
        "gfx1100:wave=64 (clang-22)"
    );

    page.press("Escape");
    page.reload();
    page.press("/");
    assert_eq!(page.eval("document.activeElement.name"), "q");
    page.press(&["Tab"; 8].join(" "));
    assert_eq!(page.eval("document.activeElement.id"), "grid");
    page.press("ArrowDown End Enter");
    assert_eq!(
        page.texts("#panel pre"),
        [
            "op.dot4",
            "it assembles as an alias that means something else",
            "v_dot4_i32_iu8 v0",
            "004016cc"
        ]
    );
    page.press("ArrowLeft");
    assert_eq!(
        page.texts(".verdict"),
        ["? Target unknown to the toolchain"]
    );
    page.press("Escape ArrowUp Enter");
    assert!(page.texts("#panel").is_empty());
    assert_eq!(
        page.texts(PROBES)[0],
        "dpp.row_share",
        "Enter folds a subject"
    );

    let backgrounds = ["light", "dark"].map(|scheme| {
        page.call(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
        page.eval("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds[0], backgrounds[1]);
}

#[test]
#[ignore = "needs chromium"]
fn markup_stays_text() {
    let mut page = open(&full_of_markup());
    page.click("tr.probe td.unsupported");
    assert_eq!(page.texts("#panel h2, #panel pre"), [MARKUP; 3]);
    let markup = "document.querySelectorAll('img, a').length";
    assert_eq!(page.eval(markup), 0);
    // An address is someone else's text too, and no command is made of it.
    let hostile = "<img src=x>$(id)'";
    for name in [
        "q",
        "targets",
        "toolchain",
        "status",
        "family",
        "probe",
        "config",
    ] {
        page.go(&[(name, hostile)]);
        assert_eq!(page.eval(markup), 0);
        assert!(page.texts("code").is_empty());
    }
    page.go(&[("targets", "gfx1100:$(id)")]);
    assert!(!page.texts("code").concat().contains('$'));
    assert_eq!(page.eval("document.scripts.length"), 2);
}

#[test]
#[ignore = "needs chromium"]
fn a_large_matrix_stays_responsive() {
    let configs: Vec<String> = (0..60).map(|n| format!("gfx{}", 900 + n)).collect();
    let mut page = open(&large(&configs, 3000));
    // The processor time of the page's thread is printed. What is asserted is the work behind it.
    page.call("Performance.enable", json!({ "timeDomain": "threadTicks" }));
    let mut timed = |what: &str, action: &dyn Fn(&mut Browser)| {
        let busy = |page: &mut Browser| {
            let reply = page.call("Performance.getMetrics", json!({}));
            let mut metrics = reply["metrics"].as_array().unwrap().iter();
            metrics
                .find(|metric| metric["name"] == "TaskDuration")
                .unwrap()["value"]
                .as_f64()
                .unwrap()
        };
        let start = busy(&mut page);
        action(&mut page);
        assert!(
            page.texts("td").len() < 4000,
            "only the lines in view are drawn"
        );
        let seconds = busy(&mut page) - start;
        println!("{what}: {:.0} ms", seconds * 1000.0);
    };
    timed("expanding everything", &|page| page.click("#fold"));
    timed("going to the end", &|page| {
        page.press("Tab Ctrl+End");
        assert_eq!(page.texts("#cursor"), ["subject119.probe_2999"]);
    });
    timed("differences only", &|page| page.click("[name=differences]"));
    timed("a search", &|page| {
        page.fill("q", "probe_12");
        // The 15 primes among them are supported everywhere, and so are no difference.
        assert_eq!(page.texts("#count"), ["85 probes on 60 configs"]);
    });
}
