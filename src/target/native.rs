//! The GPUs in this machine, for `--target native`.

use crate::sys::Command;
use crate::{Error, Result};
use std::time::Duration;

const KFD_NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

/// Their ISA versions, in a spelling that target lists take.
pub(super) fn gpus() -> Result<Vec<String>> {
    let nodes = std::fs::read_dir(KFD_NODES).into_iter().flatten().flatten();
    let mut gpus: Vec<String> = nodes
        .filter_map(|node| {
            kfd_version(&std::fs::read_to_string(node.path().join("properties")).ok()?)
        })
        .collect();
    if let Ok(smi) = which::which("nvidia-smi") {
        let run = Command::new(smi)
            .args(["--query-gpu=compute_cap", "--format=csv,noheader"])
            .run(Duration::from_secs(30));
        if run.ending.code() == Some(0) {
            gpus.extend(run.stdout_text().split_whitespace().map(String::from));
        }
    }
    if gpus.is_empty() {
        return Err(Error::Invalid(format!(
            "`native` found no GPU (looked in {KFD_NODES} and asked nvidia-smi); name a target"
        )));
    }
    Ok(gpus)
}

/// The driver writes major * 10000 + minor * 100 + stepping, and 0 for a CPU.
fn kfd_version(properties: &str) -> Option<String> {
    let version: u32 = properties
        .lines()
        .find_map(|line| line.strip_prefix("gfx_target_version ")?.parse().ok())?;
    (version > 0).then(|| {
        format!(
            "{}.{}.{}",
            version / 10000,
            version / 100 % 100,
            version % 100
        )
    })
}

#[test]
fn reads_the_drivers_version() {
    assert_eq!(
        kfd_version("simd_count 416\ngfx_target_version 90010\n").as_deref(),
        Some("9.0.10")
    );
    assert_eq!(kfd_version("gfx_target_version 0\n"), None);
}
