//! The registers and memory round one use of an operation.

use crate::code_object::CodeObject;
use crate::machine::{EXEC, Group, Machine, SCC, VCC, Wave, poison, region_address};
use std::fmt;

const VGPRS: usize = 48;
const AGPRS: usize = 12;
/// The size of global memory, and of LDS.
pub const BYTES: usize = 1280;

/// Consecutive registers in the file `v`, `a` or `s`.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub file: char,
    pub first: usize,
    pub count: usize,
}

pub const fn place(file: char, first: usize, count: usize) -> Place {
    Place { file, first, count }
}

impl Place {
    pub fn part(self, index: usize) -> Self {
        place(self.file, self.first + index, 1)
    }
}

/// As a template's argument.
impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self {
                file,
                first,
                count: 1,
            } => write!(formatter, "'{file}{first}'"),
            Self { file, first, count } => {
                write!(formatter, "'{file}[{first}:{}]'", first + count - 1)
            }
        }
    }
}

#[derive(Clone)]
pub struct State(pub Machine);

impl State {
    /// One wave with every lane on, and nothing else set.
    pub fn new(object: &CodeObject, symbol: &str) -> Self {
        let mut wave = Wave::poisoned(object.chip, VGPRS, AGPRS);
        wave.set_mask(EXEC, u64::MAX);
        let (lds, waves) = (poison(BYTES), vec![wave]);
        Self(Machine {
            chip: object.chip,
            entry: object.address_of(symbol),
            regions: vec![object.image.clone(), poison(BYTES)],
            groups: vec![Group { lds, waves }],
        })
    }

    pub fn wave(&self) -> &Wave {
        &self.0.groups[0].waves[0]
    }

    pub fn wave_mut(&mut self) -> &mut Wave {
        &mut self.0.groups[0].waves[0]
    }

    pub fn lanes(&self) -> std::ops::Range<usize> {
        0..self.0.chip.wave
    }

    pub fn active(&self) -> Vec<usize> {
        let exec = self.wave().mask(EXEC);
        self.lanes().filter(|lane| exec >> lane & 1 == 1).collect()
    }

    pub fn memory_address() -> u64 {
        region_address(1)
    }

    pub fn bytes(&mut self, in_lds: bool) -> &mut [u8] {
        match in_lds {
            true => &mut self.0.groups[0].lds,
            false => &mut self.0.regions[1],
        }
    }

    /// What a lane sees in one register or a pair.
    pub fn get(&self, place: Place, lane: usize) -> u64 {
        let wave = self.wave();
        let word = |number: usize| match place.file {
            'v' => wave.vectors[number * wave.size + lane],
            'a' => wave.accumulators[number * wave.size + lane],
            _ => wave.scalars[number],
        };
        let numbers = (place.first..place.first + place.count).rev();
        numbers.fold(0, |value, number| value << 32 | u64::from(word(number)))
    }

    pub fn set(&mut self, place: Place, lane: usize, value: u64) {
        let wave = self.wave_mut();
        for (number, shift) in (place.first..place.first + place.count).zip([0, 32]) {
            *match place.file {
                'v' => &mut wave.vectors[number * wave.size + lane],
                'a' => &mut wave.accumulators[number * wave.size + lane],
                _ => &mut wave.scalars[number],
            } = (value >> shift) as u32;
        }
    }

    /// Sets each lane to a function of its number.
    pub fn fill(&mut self, place: Place, mut value: impl FnMut(usize) -> u64) {
        for lane in self.lanes() {
            self.set(place, lane, value(lane));
        }
    }

    /// The scalar registers that a name in `clobbers` stands for.
    pub fn named(&self, name: &str) -> Place {
        match name {
            "vcc" => place('s', VCC, self.0.chip.wave / 32),
            "exec" => place('s', EXEC, self.0.chip.wave / 32),
            "scc" => place('s', SCC, 1),
            "m0" => place('s', self.0.chip.m0(), 1),
            _ => panic!("no register is called {name}"),
        }
    }

    /// The first thing that differs from `wanted`.
    pub fn difference(&self, wanted: &Self) -> Option<String> {
        fn first<T: PartialEq + fmt::LowerHex>(
            got: &[T],
            wanted: &[T],
            name: impl Fn(usize) -> String,
        ) -> Option<String> {
            if got == wanted {
                return None;
            }
            let index = got.iter().zip(wanted).position(|(a, b)| a != b)?;
            let (got, wanted) = (&got[index], &wanted[index]);
            Some(format!(
                "{} is {got:#x}, and should be {wanted:#x}",
                name(index)
            ))
        }
        let size = self.0.chip.wave;
        let in_file =
            |file| move |index| format!("lane {} of {file}{}", index % size, index / size);
        let scalar = |number| match number {
            VCC => "VCC".into(),
            EXEC => "EXEC".into(),
            SCC => "SCC".into(),
            _ => format!("s{number}"),
        };
        let (got, wanted) = (&self.0, &wanted.0);
        let mut waves = got.groups[0].waves.iter().zip(&wanted.groups[0].waves);
        let in_registers = waves.find_map(|(got, wanted)| {
            first(&got.vectors, &wanted.vectors, in_file('v'))
                .or_else(|| first(&got.accumulators, &wanted.accumulators, in_file('a')))
                .or_else(|| first(&got.scalars, &wanted.scalars, scalar))
        });
        in_registers
            .or_else(|| {
                first(&got.regions[1], &wanted.regions[1], |at| {
                    format!("byte {at} of memory")
                })
            })
            .or_else(|| {
                first(&got.groups[0].lds, &wanted.groups[0].lds, |at| {
                    format!("byte {at} of LDS")
                })
            })
    }
}
