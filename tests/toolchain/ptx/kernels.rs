//! The example kernels use the best instructions that each target has.

use crate::common::{cuda12, cuda13, repo, sharing_prober};
use asmcaps::codegen::Generated;
use asmcaps::{Catalogue, Lang, Oracle, Template};

fn compile(toolkit: &str, target: &str, template: &Template) -> Generated {
    let oracle = Oracle::live(sharing_prober(toolkit), Catalogue::builtin());
    let config = oracle.prober().target_database().config(target).unwrap();
    let generated = oracle.compile(template, &config).unwrap();
    assert!(generated.object.as_ref().unwrap().starts_with(b"\x7fELF"));
    generated
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn kernels_follow_the_target_and_the_ptx_version() {
    let kernels = ["gemm_f16", "dot_i8", "wave_sum"].map(|name| {
        Template::from_file(repo(&format!("examples/kernels/{name}.ptx.j2")), None).unwrap()
    });
    for (toolkit, target, expected) in [
        (cuda12(), "sm_50", "fma mad shuffle shuffle"),
        (cuda12(), "sm_61", "fma dp4a shuffle shuffle"),
        (cuda12(), "sm_70", "wmma dp4a shuffle shuffle"),
        (cuda12(), "sm_90a", "m16n8k16 dp4a redux shuffle"),
        (cuda13(), "sm_75:ptx=6.4", "wmma dp4a shuffle shuffle"),
        (cuda13(), "sm_75", "m16n8k8 dp4a shuffle shuffle"),
        (cuda13(), "sm_80:debug=on", "m16n8k16 dp4a redux shuffle"),
        (cuda13(), "sm_100a", "m16n8k16 dp4a redux shuffle"),
        (cuda13(), "sm_121f", "m16n8k16 dp4a redux shuffle"),
    ] {
        let used = kernels
            .iter()
            .flat_map(|kernel| compile(&toolkit, target, kernel).variants.into_values());
        assert_eq!(
            used.flatten().collect::<Vec<_>>().join(" "),
            expected,
            "{target}"
        );
    }
}

#[test]
#[ignore = "needs CUDA 12.9 and 13.5"]
fn softmax_builds_for_the_oldest_and_the_newest_targets() {
    let softmax = Template::from_file(repo("examples/kernels/softmax.ptx.j2"), None).unwrap();
    for (toolkit, target) in [(cuda12(), "sm_50:ptx=6.0"), (cuda13(), "sm_121f")] {
        let generated = compile(&toolkit, target, &softmax);
        assert!(generated.variants.contains_key("ptx.op.block_max_f32"));
    }
}

#[test]
#[ignore = "needs CUDA 13.5"]
fn a_variant_can_be_used_twice_in_one_kernel() {
    let text = "{{ header() }}
        .entry twice() {
          .reg .f32 %acc<8>; .reg .b32 %a<4>, %b<4>;
          {{ op.mma_f16('%acc', '%a', '%b') }}
          {{ op.mma_f16('%acc', '%b', '%a') }}
        }";
    let template = Template::from_text("twice", Lang::Ptx, text).variant("ptx.op.mma_f16", "fma");
    assert_eq!(
        compile(&cuda13(), "sm_90", &template)
            .source
            .matches("op_next_turn:")
            .count(),
        2
    );
}
