//! The search and the filters find what people mean, and say what they hid.

use super::{CONFIGS, MARKS, PROBES, open, probed};
use crate::common::Sandbox;
use crate::{matrix, no, row, sample, unprobed_row, yes};
use asmcaps::{Flags, Sweep, Targets};
use serde_json::json;

#[test]
#[ignore = "needs chromium"]
fn targets_are_found_as_people_write_them() {
    let list = "gfx908,gfx90a,gfx942,gfx1100,sm_80,sm_86,sm_90,sm_90a";
    let configs = Targets::builtin().select(list, &Flags::new(Sweep::Waves));
    let rows = configs.unwrap().into_iter().map(|config| {
        let mut row = row(&config.name(), "tool", json!({ "a.b": yes() }));
        row["flags"] = json!(config.flags());
        row
    });
    let mut page = open(&matrix(rows.collect()));
    for (typed, headings) in [
        ("MI300X", "gfx942 wave64"),
        ("AMD Instinct MI300X", "gfx942 wave64"),
        ("cdna3", "gfx942 wave64"),
        ("CDNA 3", "gfx942 wave64"),
        ("9.4.2", "gfx942 wave64"),
        ("942", "gfx942 wave64"),
        ("gfx94X-dcgpu", "gfx942 wave64"),
        ("gfx942:sramecc+:xnack-", "gfx942 wave64"),
        ("MI 100", "gfx908 wave64"),
        ("MI 100 mi250x", "gfx908 wave64 gfx90a wave64"),
        ("gfx90", "gfx908 wave64 gfx90a wave64"),
        ("mi2*;gfx942", "gfx90a wave64 gfx942 wave64"),
        ("RX 7900 XTX", "gfx1100 wave32 gfx1100 wave64"),
        ("Radeon RX 7900", "gfx1100 wave32 gfx1100 wave64"),
        ("gfx1100:wave=32", "gfx1100 wave32"),
        ("gfx11*:wave=64", "gfx1100 wave64"),
        ("wave32", "gfx1100 wave32"),
        ("NVIDIA H100", "sm_90a"),
        ("hopper", "sm_90 sm_90a"),
        ("A10", "sm_86"),
        ("8.0;9.0a+PTX compute_86", "sm_80 sm_86 sm_90a"),
    ] {
        page.fill("targets", typed);
        assert_eq!(page.texts(CONFIGS).join(" "), headings, "{typed}");
        assert!(page.texts("#notices p").is_empty(), "{typed}");
    }
    page.fill("targets", "mi100, RX 7800 XT");
    assert_eq!(page.texts("thead .products"), ["MI100"]);
    assert_eq!(
        page.texts("#notices code"),
        ["asmcaps report --target gfx1101"]
    );
    page.fill("targets", "gfx1100:wave=32");
    assert!(page.texts("thead .products")[0].contains("RX 7900 XTX"));
}

#[test]
#[ignore = "needs chromium and clang-22"]
fn a_search_answers_for_the_text_that_matched() {
    let mut page = open(&probed(
        "transpose.lds*,op.add_co_u32",
        "gfx942,gfx950,gfx1250",
    ));
    page.fill("q", "lds_16bit");
    assert_eq!(page.texts(MARKS), ["–", "✓2", "✓"]);
    page.fill("q", "ds_read_b64_tr_b16");
    assert_eq!(page.texts(PROBES), ["transpose.lds_16bit as b64"]);
    assert_eq!(page.texts(MARKS), ["–", "✓2", "○"]);
    page.click("tr.probe td.other");
    assert_eq!(page.texts(".snippet"), ["ds_load_tr16_b128 v[0:3], v4"]);
    assert_eq!(page.texts(".matched"), ["ds_read_b64_tr_b16 v[0:1], v2"]);

    // One variant, with a text for each wave size.
    page.fill("q", "vcc_lo");
    assert_eq!(page.texts(MARKS), ["○", "○", "✓"]);
    page.go(&[
        ("q", "ds_read_b64_tr_b16"),
        ("targets", "gfx1250"),
        ("status", "supported"),
    ]);
    assert!(page.texts(PROBES).is_empty());
}

#[test]
#[ignore = "needs chromium and clang-22"]
fn an_empty_table_says_what_hid_the_rows_or_where_to_ask() {
    let mut page = open(&probed("mfma.f32_4x4*,dpp.row_share", "gfx942,gfx1100"));
    page.fill("q", "v_mfma*");
    let found = page.texts(PROBES);
    assert!(!found.is_empty() && found.iter().all(|id| id.starts_with("mfma.")));
    page.fill("targets", "gfx1100");
    page.choose("status", "Supported somewhere");
    let hides = |filter| format!("{filter} hides {} probes. Clear it", found.len());
    assert_eq!(page.texts("#empty p"), ["Targets", "Show"].map(hides));
    page.click("#empty button");
    assert_eq!(page.texts(PROBES), found);

    let sandbox = Sandbox::sharing();
    for (search, line) in [
        ("v_exp_f32", "query v_exp_f32 --target gfx942"),
        ("v_exp*", "isa 'v_exp*' --target gfx942"),
    ] {
        page.go(&[("q", search), ("targets", "MI300X")]);
        assert_eq!(page.texts("#empty code"), [format!("asmcaps {line}")]);
    }
    sandbox
        .run("query v_exp_f32 --target gfx942 --toolchain clang-22")
        .exits(0);
}

#[test]
#[ignore = "needs chromium"]
fn supported_everywhere_takes_only_a_yes() {
    let mut page = open(&sample());
    page.go(&[("status", "everywhere"), ("toolchain", "clang-22")]);
    assert_eq!(page.texts(PROBES), ["dpp.row_shl", "op.add", "waitcnt.max"]);
    assert!(!page.texts(MARKS).contains(&"?".into()));
    assert!(page.texts("#notices")[0].contains("does not know the target: gfx940"));
    page.fill("targets", "gfx940");
    assert!(page.texts(PROBES).is_empty());
    drop(page);

    // A tool that failed may have said no.
    let rows = [
        row("gfx942", "clang", json!({ "a.yes": yes(), "a.no": no() })),
        unprobed_row("gfx950", "clang", "error"),
    ];
    let mut page = open(&matrix(json!(rows)));
    page.choose("status", "Supported everywhere");
    assert!(page.texts(PROBES).is_empty());
}
