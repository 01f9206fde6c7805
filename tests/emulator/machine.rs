//! The emulator, as a function from the state of some waves and their memory to the state after.

use crate::chip::Chip;
use crate::common::repo;
use serde::Deserialize;
use serde_json::json;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};

/// Fills whatever nothing has set. It is a NaN as an f32 and in each half, and far as an offset.
pub const POISON: u32 = 0x7fc5_7ea5;

pub const VCC: usize = 106;
pub const EXEC: usize = 126;
/// Not the chip's number: SCC is kept after the last of those.
pub const SCC: usize = 128;

/// Where a region of memory goes. Each crosses a multiple of 2³², so that a lost carry shows.
pub fn region_address(index: usize) -> u64 {
    0x2000_0000_0000 + ((index as u64) << 34) - 256
}

pub fn poison(bytes: usize) -> Vec<u8> {
    let pattern = POISON.to_le_bytes().into_iter().cycle();
    pattern.take(bytes).collect()
}

#[derive(Clone)]
pub struct Wave {
    pub size: usize,
    pub scalars: Vec<u32>,
    /// All the lanes of v0, then of v1, and so on.
    pub vectors: Vec<u32>,
    pub accumulators: Vec<u32>,
}

impl Wave {
    pub fn poisoned(chip: Chip, vgprs: usize, agprs: usize) -> Self {
        let mut scalars = vec![POISON; SCC + 1];
        scalars[SCC] = 1;
        if let Some(null) = chip.null() {
            scalars[null] = 0;
        }
        Self {
            size: chip.wave,
            scalars,
            vectors: vec![POISON; vgprs * chip.wave],
            accumulators: vec![POISON; agprs * chip.wave],
        }
    }

    pub fn set_pair(&mut self, sgpr: usize, value: u64) {
        self.scalars[sgpr..][..2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
    }

    /// The lane mask that starts at a scalar register.
    pub fn mask(&self, sgpr: usize) -> u64 {
        let halves = self.scalars[sgpr..][..self.size / 32].iter().rev();
        halves.fold(0, |mask, &half| mask << 32 | u64::from(half))
    }

    pub fn set_mask(&mut self, sgpr: usize, mask: u64) {
        for half in 0..self.size / 32 {
            self.scalars[sgpr + half] = (mask >> (32 * half)) as u32;
        }
    }

    fn files(&mut self) -> [&mut Vec<u32>; 3] {
        [&mut self.scalars, &mut self.vectors, &mut self.accumulators]
    }
}

/// A work-group. All those of one run have the same shape.
#[derive(Clone)]
pub struct Group {
    pub lds: Vec<u8>,
    pub waves: Vec<Wave>,
}

#[derive(Clone)]
pub struct Machine {
    pub chip: Chip,
    pub entry: u64,
    /// Each is at its [`region_address`], between guard zones.
    pub regions: Vec<Vec<u8>>,
    pub groups: Vec<Group>,
}

#[derive(Debug, Deserialize)]
pub enum Outcome {
    /// `routed` says whether the driver moved values between lanes in the emulator's place.
    Ran { routed: bool },
    /// The code did something that it must not.
    Fault(String),
    /// The emulator cannot run this.
    Lacks(String),
}

struct Driver {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Driver {
    fn start() -> Self {
        let checkout = std::env::var_os("ASMCAPS_TEST_TINYGRAD")
            .expect("ASMCAPS_TEST_TINYGRAD must name a checkout of tinygrad");
        assert!(
            Path::new(&checkout)
                .join("test/mockgpu/amd/emu.py")
                .exists(),
            "ASMCAPS_TEST_TINYGRAD is {checkout:?}, which has no test/mockgpu/amd/emu.py"
        );
        // Nothing is written into the checkout.
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("emulator");
        let mut process = Command::new("python3")
            .arg(repo("tests/emulator/driver"))
            .env("PYTHONPATH", checkout)
            .env("PYTHONPYCACHEPREFIX", cache.join("python"))
            .env("CACHEDB", cache.join("tinygrad.db"))
            .env("CC", crate::chip::TOOLCHAIN)
            .env_remove("DEBUG")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("cannot run python3");
        let replies = BufReader::new(process.stdout.take().unwrap());
        Self { process, replies }
    }

    fn run(&mut self, machine: &mut Machine) -> std::io::Result<Outcome> {
        let requests = self.process.stdin.as_mut().unwrap();
        requests.write_all(&machine.request())?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        let outcome = serde_json::from_str(&line)?;
        if let Outcome::Ran { .. } = outcome {
            machine.read(&mut self.replies)?;
        }
        Ok(outcome)
    }
}

impl Machine {
    /// Runs every wave to its end.
    pub fn run(&mut self) -> Outcome {
        // One process serves all the tests. It ends when its input closes.
        static DRIVER: Mutex<Option<Driver>> = Mutex::new(None);
        let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = driver.get_or_insert_with(Driver::start).run(self);
        outcome.unwrap_or_else(|error| {
            let mut process = driver.take().unwrap().process;
            let _ = process.kill();
            let status = process.wait().unwrap();
            panic!(
                "the emulator stopped with {status} on {}: {error}",
                self.chip
            )
        })
    }

    fn request(&mut self) -> Vec<u8> {
        let regions = self.regions.iter().enumerate();
        let group = &self.groups[0];
        let header = json!({
            "model": self.chip.model(),
            "wave": self.chip.wave,
            "entry": self.entry,
            "regions": Vec::from_iter(regions.map(|(index, it)| (region_address(index), it.len()))),
            "groups": self.groups.len(),
            "waves": group.waves.len(),
            "lds": group.lds.len(),
            "vgprs": group.waves[0].vectors.len() / self.chip.wave,
            "agprs": group.waves[0].accumulators.len() / self.chip.wave,
        });
        let mut request = format!("{header}\n").into_bytes();
        for region in &self.regions {
            request.extend(region);
        }
        for group in &mut self.groups {
            request.extend(&group.lds);
            for file in group.waves.iter_mut().flat_map(Wave::files) {
                request.extend(object::pod::bytes_of_slice(file));
            }
        }
        request
    }

    fn read(&mut self, reply: &mut impl Read) -> std::io::Result<()> {
        for region in &mut self.regions {
            reply.read_exact(region)?;
        }
        for group in &mut self.groups {
            reply.read_exact(&mut group.lds)?;
            for file in group.waves.iter_mut().flat_map(Wave::files) {
                reply.read_exact(object::pod::bytes_of_slice_mut(file))?;
            }
        }
        Ok(())
    }
}
