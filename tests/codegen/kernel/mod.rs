//! Kernel blocks, and the example kernels that are written with them.

mod against_clang;
mod against_llc;
mod blocks;
mod examples;
mod registers;

use crate::common::{Ran, Sandbox};

const EXAMPLES: [&str; 6] = [
    "wave_sum",
    "dot_i8",
    "softmax",
    "rmsnorm",
    "gemm_f16",
    "gemm_tiled",
];

fn generate_file(template: &str, options: &str) -> Ran {
    let sandbox = Sandbox::sharing();
    sandbox.write("k.s.j2", template);
    sandbox.run(&format!("gen k.s.j2 --toolchain rustc {options}"))
}

/// A kernel whose body starts on line 2. `more` are further arguments of `kernel`.
fn block(more: &str, body: &str) -> String {
    format!(
        "{{% call(k) kernel('k', 'f32 *p, u32 n', group_size=128{more}) %}}\n{body}\n{{% endcall %}}\n"
    )
}

fn generate(body: &str, chip: &str) -> Ran {
    generate_file(&block("", body), &format!("-t {chip}"))
}

/// The number after a directive or a key of the metadata.
fn field(text: &str, key: &str) -> u32 {
    let pattern = regex::Regex::new(&format!(r"{}:? +([0-9]+)", regex::escape(key))).unwrap();
    let found = pattern.captures(text);
    found.unwrap_or_else(|| panic!("no {key} in\n{text}"))[1]
        .parse()
        .unwrap()
}
