//! Which variant of each operation a target gets, and what the declarations refuse.

use crate::common::{cuda12, sharing_prober};
use asmcaps::{Catalogue, Error, Lang, Oracle, Template};

fn oracle() -> Oracle {
    Oracle::live(sharing_prober(&cuda12()), Catalogue::builtin())
}

fn kernel(work: &str) -> Template {
    let text = format!(
        "{{{{ header() }}}}\n.entry k() {{\n\
         .reg .b32 %r; .reg .f32 %f; .reg .f16x2 %h; .reg .u64 %w; .reg .pred %p;\n{work}\n}}"
    );
    Template::from_text("k", Lang::Ptx, text)
}

#[test]
#[ignore = "needs CUDA 12.9"]
fn every_target_has_every_operation() {
    let oracle = oracle();
    let operations = oracle.catalogue().only(["ptx.op"]).unwrap();
    let targets = "sm_50:ptx=6.0,sm_75,sm_80,sm_90a:debug=on,sm_100a";
    let matrix = crate::common::probe(oracle.prober(), &operations, targets);
    let variants = |id: &str| {
        let cells = matrix.configs.iter().map(|row| row.answer(id).unwrap());
        Vec::from_iter(cells.map(|cell| cell.variant.as_deref().expect(id))).join(" ")
    };
    for probe in operations.probes() {
        assert_eq!(variants(probe.id()).split(' ').count(), 5);
    }
    for (id, expected) in [
        ("ptx.op.pack_bf16x2", "integer integer packed packed packed"),
        ("ptx.op.cvt_f16_f32", "half half packed packed packed"),
        ("ptx.op.warp_max_u32", "shuffle shuffle redux redux redux"),
    ] {
        assert_eq!(variants(id), expected);
    }
}

#[test]
#[ignore = "needs CUDA 12.9"]
fn typed_registers_and_constants_are_taken_or_refused_by_their_declarations() {
    let oracle = oracle();
    let config = oracle.prober().target_database().config("sm_75").unwrap();
    let taken = kernel(
        "{{ op.cvt_f16_f32('%h', 0.1) }} {{ op.cvt_bf16_f32('%f', '%f') }}
        {{ op.pack_bf16x2('%h', '0f7fc00000', '%f') }} {{ op.cvt_f32_bf16_lo('%f', '%h') }}
        {{ op.cvt_f32_f16_hi('%f', '%h') }} {{ op.select_b32('%f', 1.5, 0, '%p') }}
        {{ op.lane_xor('%h', '%f', '%r') }} {{ op.mad_u64_u32('%w', 3, '%r', 0) }}
        {{ op.warp_min_f32('%f', 2.0) }} {{ op.warp_max_f32('%f', '0d4000000000000000') }}
        {{ op.block_sum_f32('%f', 1.0) }} @%p {{ op.block_sum_u32('%r', '%laneid') }}",
    );
    oracle.compile(&taken, &config).unwrap();
    for (call, why) in [
        ("add_u64('%w', '%w', '%r')", "%r is declared .b32"),
        ("mad_u32('%r', '%w', 1, 1)", "%w is declared .u64"),
        ("select_b32('%r', 1, 2, '%r')", "must be one predicate"),
        ("compare('%p', 'ne_f32', '%f', '%f')", "`neq_f32`"),
        ("compare('%p', 'lt_i32', '%r', 1.0)", "a 32-bit integer"),
        ("lane_xor('%r', '%r', 32)", "an integer from 0 to 31"),
        ("block_max_f32('%f', 1)", "such as 2.0"),
    ] {
        match oracle.generate(&kernel(&format!("{{{{ op.{call} }}}}")), &config) {
            Err(Error::At { message, .. }) => assert!(message.contains(why), "{message}"),
            other => panic!("{call}: {other:?}"),
        }
    }
}
