//! What a tool may use. Past a limit it dies, and its snippet gets an `error` cell.

const MEMORY_BYTES: u64 = 4 << 30;
pub(super) const OUTPUT_BYTES: u64 = 256 << 20;

/// Limits the calling process, which already holds `memory_in_use` bytes. Safe to call after a fork.
pub(super) fn apply(memory_in_use: u64) {
    let limits = [
        (libc::RLIMIT_DATA, memory_in_use + MEMORY_BYTES),
        (libc::RLIMIT_FSIZE, OUTPUT_BYTES),
        (libc::RLIMIT_CORE, 0),
    ];
    for (resource, most) in limits {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: both calls only touch `limit`, and lowering a soft limit is always allowed.
        unsafe {
            libc::getrlimit(resource, &mut limit);
            limit.rlim_cur = limit.rlim_cur.min(most as libc::rlim_t);
            libc::setrlimit(resource, &limit);
        }
    }
}

/// The size of this process's data, which a forked child starts with.
pub(super) fn memory_in_use() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = status.lines().find_map(|line| {
        line.strip_prefix("VmData:")?
            .trim()
            .strip_suffix(" kB")?
            .parse::<u64>()
            .ok()
    });
    kibibytes.unwrap_or(0) << 10
}
