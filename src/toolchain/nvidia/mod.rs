//! NVIDIA's tools and languages, and what other tools need in order to write PTX.

pub(crate) mod cubin;
pub(crate) mod cuda;
#[cfg(feature = "inspect")]
pub(crate) mod cuobjdump;
pub(crate) mod libnvvm;
pub(crate) mod lowerer;
pub(crate) mod nvcc;
mod nvdisasm;
pub(crate) mod nvptx;
pub(crate) mod nvvm_ir;
pub(crate) mod ptx;
pub(crate) mod ptxas;
mod roles;
