//! Generated code that would mean something other than what the template says.

mod operands;
mod outputs;
mod placement;

use crate::common::{Ran, Sandbox};

/// Chips that between them take every kind of variant.
const CHIPS: [&str; 5] = ["gfx803", "gfx900", "gfx942", "gfx1100", "gfx1201"];

/// Expands a template that has this name.
fn generate_as(name: &str, template: &str, options: &str) -> Ran {
    let sandbox = Sandbox::sharing();
    sandbox.write(name, template);
    sandbox.run(&format!("gen {name} {options}"))
}

fn generate(template: &str, chip: &str) -> Ran {
    generate_as("k.s.j2", template, &format!("-t {chip} --toolchain rustc"))
}

/// The instructions that the assembler finds in a text.
fn instructions(source: &str, chip: &str) -> Vec<String> {
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s", source);
    let ran = sandbox
        .run(&format!(
            "check k.s -t {chip} --toolchain rustc --encodings --format json"
        ))
        .exits(0);
    let matrix: serde_json::Value = serde_json::from_str(&ran.stdout).unwrap();
    let text = matrix["configs"][0]["results"]["k.s"]["text"].as_str();
    text.unwrap().lines().map(String::from).collect()
}

/// Those of a template, less the waits and wait states that `gen` places.
fn expand(template: &str, chip: &str) -> Vec<String> {
    let source = generate(template, chip).exits(0).stdout;
    let own = source.lines().filter(|line| !line.contains("; asmcaps: "));
    instructions(&Vec::from_iter(own).join("\n"), chip)
}
