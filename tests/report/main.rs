//! Reports, diffs and explanations.

#[path = "../common/mod.rs"]
mod common;

mod advice;
mod check;
mod commands;
mod diff;
mod explain;
mod formats;
mod lint;
mod page;
mod published;
mod resources;

use asmcaps::Matrix;
use serde_json::{Value, json};

fn matrix(json: Value) -> Matrix {
    let mut json = if json.is_array() {
        json!({ "configs": json })
    } else {
        json
    };
    json["format"] = 1.into();
    Matrix::from_json(&json.to_string()).unwrap()
}

fn row(name: &str, toolchain: &str, results: Value) -> Value {
    let target = name.split(':').next();
    let family = match &name[..2] {
        "gf" => "amdgpu",
        "sm" => "nvidia",
        _ => "spirv",
    };
    json!({ "name": name, "target": target, "family": family, "toolchain": toolchain, "status": "ok", "results": results })
}

fn unprobed_row(name: &str, toolchain: &str, status: &str) -> Value {
    let mut row = row(name, toolchain, json!({}));
    row["status"] = status.into();
    row["diagnostic"] = "what the tool said".into();
    row
}

fn yes() -> Value {
    json!({ "status": "supported" })
}

fn yes_with(mut fields: Value) -> Value {
    fields["status"] = "supported".into();
    fields
}

fn no() -> Value {
    json!({ "status": "unsupported", "diagnostic": "not on this GPU" })
}

fn error() -> Value {
    json!({ "status": "error", "diagnostic": "the tool crashed" })
}

/// Every kind of answer, for two families and two AMD toolchains.
fn sample() -> Matrix {
    let alias = yes_with(
        json!({ "use_instead": "op.dot4", "text": "v_dot4_i32_iu8 v0", "encoding": "004016cc" }),
    );
    let cells = |dot: Value, share: Value, limit: i64, variant: &str| {
        json!({
            "dot.i8": dot,
            "dpp.row_share": share,
            "dpp.row_shl": yes(),
            "op.add": yes_with(json!({ "variant": variant })),
            "waitcnt.max": yes_with(json!({ "value": limit })),
        })
    };
    matrix(json!({
        "notes": ["mlir-opt is not installed"],
        "probes": {
            "dpp.row_share": {
                "lang": "amdgcn", "doc": "Broadcast of one lane", "link": "https://example.com/isa",
                "snippets": [{ "source": "v_mov_b32_dpp v0, v1 row_share:1" }],
            },
            "op.add": {
                "lang": "amdgcn",
                "snippets": [{ "variant": "fused", "source": "one" }, { "variant": "split", "source": "two" }],
            },
        },
        "configs": [
            row("gfx942", "clang-22", cells(yes(), no(), 15, "split")),
            unprobed_row("gfx940", "clang-22", "unknown_target"),
            row("gfx1100:wave=64", "clang-22", cells(alias, yes(), 63, "fused")),
            row("gfx942", "clang-19", json!({ "dot.i8": error(), "dpp.row_shl": yes() })),
            row("sm_90", "ptxas-13", json!({ "ptx.mma.f16": yes() })),
        ],
    }))
}

/// Text that each format would act on, if it were not escaped.
const MARKUP: &str = "=1+1;@SUM(A1) </script><img src=x onerror=alert(1)> <!-- /*DATA*/ | `a` [b](c) \"q\" \x1b[2J\u{202e}\r\nend";

/// [`MARKUP`] in every field that a report shows.
fn full_of_markup() -> Matrix {
    let mut rejecting = row(
        "gfx942",
        MARKUP,
        json!({ MARKUP: { "status": "unsupported", "diagnostic": MARKUP } }),
    );
    rejecting["notes"] = json!([format!("{MARKUP}!")]);
    let mut accepting = row(
        "gfx950",
        "clang",
        json!({ MARKUP: yes_with(json!({ "variant": MARKUP })) }),
    );
    accepting["name"] = format!("{MARKUP}:{MARKUP}").into();
    accepting["target"] = MARKUP.into();
    matrix(json!({
        "notes": [MARKUP],
        "probes": { MARKUP: { "lang": "amdgcn", "doc": MARKUP, "link": "javascript:alert(1)", "snippets": [{ "source": MARKUP }] } },
        "configs": [rejecting, accepting],
    }))
}

/// A matrix of any size, with 25 probes in a subject.
fn large(configs: &[String], probes: usize) -> Matrix {
    let rows = configs.iter().enumerate().map(|(column, name)| {
        let cells = (0..probes).map(|n| {
            (
                format!("subject{:03}.probe_{n:04}", n / 25),
                if n % (column + 2) == 0 { no() } else { yes() },
            )
        });
        row(name, "tool", Value::Object(cells.collect()))
    });
    matrix(rows.collect())
}
