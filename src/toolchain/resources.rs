//! The resources of the kernels in what a tool has compiled.

use super::nvidia::cubin::Cubin;
use super::{Job, Output};
use crate::amdgpu::{self, object::Object};
use crate::matrix::{Diagnostic, Resources};
use crate::target::{Family, Target};

/// The kernels of an AMD code object or a cubin, in the order of their names, with their occupancy
/// on `target`. An error is a sentence about the object.
pub(crate) fn read(object: &[u8], target: &Target) -> Result<Vec<Resources>, String> {
    let (mut kernels, is_final) = match target.family {
        Family::Amdgpu => {
            let kernels = Object::read(object)?.kernels;
            (kernels.iter().map(amdgpu::resources::of).collect(), true)
        }
        Family::Nvidia => {
            let cubin = Cubin::read(object)?;
            (cubin.kernels, cubin.is_linked)
        }
        Family::Spirv => (Vec::new(), true),
    };
    kernels.sort_by(|a, b| a.name.cmp(&b.name));
    // nvlink has yet to add the registers and memory of the functions that a kernel calls.
    for kernel in kernels.iter_mut().filter(|_| is_final) {
        kernel.occupancy = kernel.occupancy_on(target, None, 0);
    }
    Ok(kernels)
}

impl Output {
    /// Records the kernels of a binary, if the job wants them. The verdict does not depend on it.
    pub(super) fn measure(&mut self, job: &Job, object: &[u8]) {
        if !job.measures {
            return;
        }
        let is_amd = job.config.target().family == Family::Amdgpu;
        match read(object, job.config.target()) {
            Ok(kernels) => self.kernels = Some(kernels),
            // Only a descriptor makes an AMD kernel, and code for another runtime has none.
            Err(_) if is_amd && !object.windows(4).any(|bytes| bytes == b".kd\0") => {}
            Err(why) => {
                let why = format!("no resources are recorded: {why}");
                self.warnings.push(Diagnostic::new(why));
            }
        }
    }
}
