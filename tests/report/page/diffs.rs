//! The page of a diff.

use super::{Browser, MARKS, PROBES, probed};
use crate::{matrix, row, yes_with};
use asmcaps::{Diff, Format, Matrix, RenderOptions};
use serde_json::{Value, json};

fn open([before, after]: &[Matrix; 2]) -> Browser {
    Browser::open(&Diff::new(before, after).render(Format::Html, &RenderOptions::default()))
}

#[test]
#[ignore = "needs chromium"]
fn differences_only_keeps_every_kind_of_change() {
    let cells = |bytes: &str, lowering: &str, forms: Value| {
        json!({
            "a.bytes": yes_with(json!({ "text": "s_nop 0", "encoding": bytes })),
            "a.forms": yes_with(json!({ "forms": forms })),
            "a.lowering": yes_with(json!({ "lowering": lowering, "instructions": { "FFMA": 2 } })),
        })
    };
    let old = || cells("00", "native", json!(["e32", "dpp"]));
    let new = cells("01", "emulated", json!(["e32"]));
    let sides = [("clang-19", old()), ("clang-22", new)].map(|(tool, cells)| {
        matrix(json!([
            row("gfx942", tool, cells),
            row("gfx950", tool, old())
        ]))
    });
    let mut page = open(&sides);
    page.click("[name=differences]");
    assert_eq!(page.texts(PROBES), ["a.bytes", "a.forms", "a.lowering"]);
    assert_eq!(page.texts("td.changed"), ["✓", "✓", "✓", "✓", "✓", "emu"]);
    page.click("td.changed");
    assert_eq!(
        page.texts(".change"),
        ["Same text, different bytes: 00 -> 01"]
    );
    page.click("td.emulated");
    assert!(page.texts(".change")[0].contains("native -> emulated"));
    page.fill("targets", "gfx950");
    assert!(page.texts(PROBES).is_empty(), "nothing changed there");
}

#[test]
#[ignore = "needs chromium and clang-22"]
fn each_side_shows_its_own_text() {
    let sides = ["gfx942", "gfx1030"].map(|target| {
        let mut side = probed("waitcnt.lgkmcnt_max", target);
        side.configs.truncate(1);
        side
    });
    let mut page = open(&sides);
    for (target, limit) in [("gfx942", 15), ("gfx1030", 63)] {
        page.go(&[("probe", "waitcnt.lgkmcnt_max"), ("config", target)]);
        assert_eq!(
            page.texts(".snippet"),
            [format!("s_waitcnt lgkmcnt({limit})")]
        );
        assert!(
            page.texts(".command")[0].contains(&format!("--target {target} --toolchain clang-22."))
        );
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_diff_shows_each_change_in_a_kernel_and_both_sides_figures() {
    use crate::resources::{checked, with};
    let sides = [1, 4].map(|spills| checked(&with(&[("<b>k", spills, 4)])));
    let mut page = open(&sides);
    assert_eq!(
        page.texts("#changes li"),
        ["k.hip on gfx942: <b>k: VGPR spills 1 -> 4"]
    );
    page.click("[name=differences]");
    page.click(MARKS);
    let figures = page.texts("#detail pre").concat();
    assert!(
        figures.contains("registers 64, VGPR spills 1, waves 4"),
        "{figures}"
    );
}
