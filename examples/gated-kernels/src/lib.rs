//! The example kernels, built for the targets in `GPU_TARGETS` and `TORCH_CUDA_ARCH_LIST`.

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

/// Whether some target multiplies matrices in hardware.
pub const HAS_MATRIX_CORES: bool = cfg!(has_matrix_cores);

/// The code object to load for a kernel on a device, such as `gfx942:sramecc+:xnack-` or `sm_89`.
pub fn code_object(name: &str, device: &str) -> Option<&'static [u8]> {
    Kernel::select(name, device)?.object
}

#[test]
fn every_kernel_is_an_aligned_elf_file() {
    assert!(!KERNELS.is_empty());
    for kernel in KERNELS {
        let code = kernel.object.unwrap();
        assert!(code.starts_with(b"\x7fELF"));
        assert!(code.as_ptr().cast::<u64>().is_aligned());
    }
}
