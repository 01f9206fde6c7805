use asmcaps::{Build, Kernel};

fn main() -> asmcaps::Result<()> {
    let mut build = Build::new()
        .default_targets("gfx906,gfx942,gfx1100,gfx1201")
        .cfg_any("has_matrix_cores", "op.mma_f16 or ptx.mma.m16n8k8.f16");
    for language in ["s", "ptx"] {
        let kernel = |name| Kernel::new(format!("../kernels/{name}.{language}.j2"));
        build = build
            .kernel(kernel("wave_sum"))
            .kernel(kernel("dot_i8"))
            .kernel(kernel("gemm_f16").optional());
    }
    build.run().map(drop)
}
