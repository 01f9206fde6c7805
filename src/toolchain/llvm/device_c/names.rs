//! Whose a name is: the compiler's, or that of a vendor's runtime. Where the runtime's headers are
//! installed they are asked instead, and this decides only between a no and "could not tell".

use regex::Regex;
use std::sync::LazyLock;

const TARGET_BUILTINS: [&str; 7] = [
    "__builtin_amdgcn_",
    "__nvvm_",
    "__hmma_",
    "__imma_",
    "__bmma_",
    "__dmma_",
    "__mma_",
];
pub(super) const COMPILER_TYPES: [&str; 5] = [
    "_Float16",
    "__fp16",
    "__bf16",
    "__amdgpu_buffer_rsrc_t",
    "__amdgpu_texture_t",
];

/// What the headers declare, with the parts of the C library that they bring in.
const RUNTIME_NAMES: &str = r"(?x-u) ^(?:
    _\w+ | \w+_t | (?:hip|cuda|cu|nv)(?:[A-Z_]|rtc)\w* | (?:HIP|CU|NV)\w* | (?:unsafe|safe)?[aA]tomic[A-Z]\w*
  | make_\w+ | (?:tex|surf)(?:[123]D|Cubemap)\w* | texture\w* | surface\w* | amd_mixed_dot | map(?:Elem|From)
  | (?:u?(?:char|short|int|long|longlong)|float|double|half|dim)[1-4](?:_\d+a)?
  | all | any | ballot | d(?:add|mul|sub) | (?:double|float|u?int|u?ll)2[a-z]+ | syncthreads_[a-z]+
  | half | uchar | ushort | uint | ulong | ullong | std | cooperative_groups | nvcuda
  | threadIdx | blockIdx | blockDim | gridDim | warpSize
  | (?:u?(?:l|ll)?|f)(?:min|max) | l?l?(?:abs|rint|round|div)f? | u?(?:mul24|mul64hi|mulhi)
  | (?: a?(?:sin|cos|tan)h? | atan2 | (?:sin|cos|sincos)(?:pi)? | r?(?:sqrt|cbrt|hypot|norm(?:[34]d)?)
      | exp(?:2|10|m1)? | log(?:2|10|1p|b)? | ilogb | pow[in]? | erf(?:c|cx|inv|cinv)? | normcdf(?:inv)?
      | [lt]gamma | [jy][01n] | cyl_bessel_i[01] | ceil | floor | trunc | nearbyint | rint | round | saturate
      | f(?:abs|dim|divide|ma|max|min|mod|rexp) | modf | ldexp | scalbl?n | copysign | nan | next(?:after|toward)
      | rem(?:ainder|quo) | is(?:finite|inf|nan|normal|unordered|less\w*|greater\w*) | signbit | fpclassify )[fl]?
  | (?:wall_)?clock(?:64)? | (?:v?f|v|sn?)?printf | puts | std(?:in|out|err) | assert | abort | exit | s?rand
  | [mc]alloc | realloc | alloca | free | mem(?:cpy|set|move|cmp) | str(?:len|n?cmp|n?cpy|to[dfl]) | ato[fil] | time
  | NULL | INFINITY | NAN | HUGE_VAL[FL]? | EXIT_[A-Z]+ | (?:M|FP|L?DBL|FLT|CHAR)_[A-Z0-9_]+
  | (?:U?(?:INT\d*|L?LONG|SHRT)|[SU]CHAR|SIZE|RAND)_M(?:AX|IN) | U?INT\d+_C
)$";

/// The macros that take arguments and go in a declaration. Without them it does not parse, and
/// the error names nothing.
const RUNTIME_ATTRIBUTES: [&str; 7] = [
    "__launch_bounds__",
    "__align__",
    "__maxnreg__",
    "__cluster_dims__",
    "__grid_constant__",
    "__managed__",
    "HIP_DYNAMIC_SHARED",
];

/// Whether a name is that of a builtin which only some targets have.
pub(crate) fn is_target_builtin(name: &str) -> bool {
    TARGET_BUILTINS.iter().any(|start| name.starts_with(start))
}

/// Whether only the compiler could have declared a name, so that no header would help.
pub(crate) fn is_compilers(name: &str) -> bool {
    let is_builtin = is_target_builtin(name) || name.starts_with("__builtin_");
    is_builtin && name != "__nvvm_get_smem_pointer" || COMPILER_TYPES.contains(&name)
}

/// Whether the HIP or CUDA runtime's headers may declare a name.
pub(crate) fn is_runtimes(name: &str) -> bool {
    static NAMES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(RUNTIME_NAMES).expect("the pattern is valid"));
    !is_compilers(name) && NAMES.is_match(name)
}

/// One of the runtime's attributes that a line of source has.
pub(crate) fn runtime_attribute(line: &str) -> Option<&'static str> {
    (RUNTIME_ATTRIBUTES.into_iter()).find(|attribute| line.contains(attribute))
}

/// Whether a header, as `#include` names it, comes with HIP or CUDA.
pub(crate) fn is_runtime_header(name: &str) -> bool {
    let starts = "hip/ cuda cub/ thrust/ crt/ nv/ cooperative_groups mma.h device_ vector_ \
        math_constants.h builtin_types.h driver_types.h";
    starts.split(' ').any(|start| name.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::llvm::device_c::tree;
    use std::collections::BTreeSet;

    #[test]
    #[ignore = "needs clang-19, HIP's headers and CUDA 12.9's"]
    fn every_device_function_of_the_real_headers_is_known() {
        let scratch = tempfile::tempdir().unwrap();
        std::fs::write(scratch.path().join("curand_mtgp32_kernel.h"), "").unwrap();
        let cuda = concat!(env!("CARGO_MANIFEST_DIR"), "/.tools/cuda12/nvidia");
        let hip = "-x hip --offload-arch=gfx90a -D__HIP_PLATFORM_AMD__ \
            -include __clang_hip_runtime_wrapper.h -include hip/hip_runtime.h";
        let cuda = format!(
            "-x cuda --offload-arch=sm_80 -include __clang_cuda_runtime_wrapper.h -I {} \
            -I {cuda}/cuda_runtime/include -I {cuda}/cuda_nvcc/include -I {cuda}/cuda_cccl/include",
            scratch.path().display()
        );
        for flags in [hip, &cuda] {
            let print = |what: &str| {
                let all = format!(
                    "{flags} -w --cuda-device-only -nogpuinc -nogpulib -fsyntax-only -Xclang {what} /dev/null"
                );
                duct::cmd("clang-19", all.split(' ')).read().unwrap()
            };
            let qualified = print("-ast-list");
            let global = BTreeSet::from_iter(qualified.lines());
            let functions = tree::functions(&mut print("-ast-dump").as_bytes(), &|_| true);
            let functions = functions.unwrap().unwrap();
            let callable = functions
                .iter()
                .filter(|it| it.is_for_device && !it.is_special);
            let mut names = BTreeSet::from_iter(callable.map(|it| it.name.as_str()));
            names.retain(|name| global.contains(name) && !name.is_empty());
            assert!(names.len() > 500, "{}", names.len());
            // The list also has parameters, after which these members are named.
            let members = "arg base compare count data end length size swap";
            names.retain(|name| !members.split(' ').any(|member| member == *name));
            names.retain(|name| !is_runtimes(name) && !is_compilers(name));
            assert!(names.is_empty(), "{names:?}");
        }
    }
}
