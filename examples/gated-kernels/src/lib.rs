//! The example kernels, built for the targets in `GPU_TARGETS` and `TORCH_CUDA_ARCH_LIST`.

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

/// Whether some target multiplies matrices in hardware.
pub const HAS_MATRIX_CORES: bool = cfg!(has_matrix_cores);

/// The code object to load for a kernel on a device.
pub fn code_object(name: &str, target: &str) -> Option<&'static [u8]> {
    let is_it = |kernel: &&Kernel| kernel.name == name && kernel.target == target;
    KERNELS.iter().find(is_it)?.object
}

#[test]
fn every_kernel_is_an_aligned_elf_file() {
    assert!(!KERNELS.is_empty());
    for kernel in KERNELS {
        let code = code_object(kernel.name, kernel.target).unwrap();
        assert!(code.starts_with(b"\x7fELF"));
        assert!(code.as_ptr().cast::<u64>().is_aligned());
    }
}
