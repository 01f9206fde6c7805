//! The command: what it takes, where it points, and what `--fix` writes.

mod binaries;
mod fix;
mod hip;
mod source;

use crate::common::{Ran, Sandbox};
use serde_json::Value;

const GFX942: &str = "--target gfx942 --toolchain rustc";
const LOAD: &str = "global_load_dword v1, v[2:3], off";
const USE: &str = "v_add_f32 v0, v1, v1";
const WAIT: &str = "s_waitcnt vmcnt(0) ; asmcaps: load-wait";

fn json(ran: &Ran) -> Value {
    serde_json::from_str(&ran.stdout).unwrap()
}

/// A place as its file and line, and then those that led to it: `a.inc:2 k.s:7`.
fn trail(place: &Value) -> String {
    let via = place["via"].as_array().into_iter().flatten();
    let position = |it: &Value| format!("{}:{}", it["file"].as_str().unwrap(), it["line"]);
    Vec::from_iter([place].into_iter().chain(via).map(position)).join(" ")
}

/// The effect and the cause of each finding.
fn trails(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let ran = sandbox.run(&format!("verify {arguments} --format json"));
    let report = json(&ran.exits(1));
    let findings = report["verifications"][0]["findings"].as_array().unwrap();
    let both = |it: &Value| format!("{} <- {}", trail(&it["effect"]), trail(&it["cause"]));
    findings.iter().map(both).collect()
}

/// A whole kernel with 8 VGPRs. `fields` are more lines of its descriptor.
fn kernel(name: &str, body: &str, fields: &str) -> String {
    format!(
        ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{body}\ns_endpgm\n\
         .rodata\n.p2align 6\n.amdhsa_kernel {name}\n  .amdhsa_next_free_vgpr 8\n  \
         .amdhsa_next_free_sgpr 8\n{fields}.end_amdhsa_kernel\n"
    )
}

/// A kernel for gfx1030 that reads a register before its load has finished.
fn hasty_kernel(name: &str) -> String {
    let body = format!("v_mov_b32 v2, 0\nv_mov_b32 v3, 0\n{LOAD}\n{USE}");
    kernel(name, &body, "")
}
