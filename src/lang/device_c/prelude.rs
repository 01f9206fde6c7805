//! The few names of the HIP and CUDA runtime headers that a kernel needs, since neither is installed.

use crate::Lang;

const QUALIFIERS: &str = "\
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
";

/// Each variable with the builtins that read it in HIP and in CUDA, less their `x`, `y` or `z`.
const INDICES: [(&str, &str, &str); 3] = [
    (
        "threadIdx",
        "__builtin_amdgcn_workitem_id_",
        "__nvvm_read_ptx_sreg_tid_",
    ),
    (
        "blockIdx",
        "__builtin_amdgcn_workgroup_id_",
        "__nvvm_read_ptx_sreg_ctaid_",
    ),
    (
        "blockDim",
        "__builtin_amdgcn_workgroup_size_",
        "__nvvm_read_ptx_sreg_ntid_",
    ),
];

/// Only the definitions that the sources use, so that a probe's command stays short.
pub(super) fn for_sources(lang: Lang, sources: &[&str]) -> String {
    if lang == Lang::Opencl {
        return String::new();
    }
    let mentions = |text: &str| sources.iter().any(|source| source.contains(text));
    let is_used =
        |line: &&str| mentions("#include") || line.split(' ').nth(1).is_some_and(mentions);
    let mut prelude: String = QUALIFIERS.split_inclusive('\n').filter(is_used).collect();

    // A source that declares one of these itself has it somewhere with no member after it.
    let only_reads = |name: &str| {
        let mut rests = sources.iter().flat_map(|source| source.split(name).skip(1));
        mentions(name) && rests.all(|rest| rest.starts_with('.'))
    };
    let mut indices = INDICES
        .iter()
        .filter(|index| only_reads(index.0))
        .peekable();
    if indices.peek().is_some() {
        prelude += "struct __asmcaps_index { unsigned x, y, z; };\n";
    }
    for (name, hip, cuda) in indices {
        let read = if lang == Lang::Cuda { cuda } else { hip };
        let members = ["x", "y", "z"].map(|axis| format!("unsigned({read}{axis}())"));
        prelude += &format!(
            "#define {name} (__asmcaps_index{{{}}})\n",
            members.join(", ")
        );
    }
    prelude
}
