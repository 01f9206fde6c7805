//! Fills in an operand template for one PTX instruction. `forms.toml` describes the notation.

use regex::{Captures, regex};
use std::collections::BTreeMap;

/// No instruction has a longer vector.
const LONGEST_VECTOR: usize = 256;

/// The body of a kernel that uses `name`. `None` if the template needs what the name does not say.
pub(super) fn snippet(name: &str, template: &str) -> Option<String> {
    let dotted = format!("{name}.");
    let template = regex!(r"<(!?)([^?]*)\?([^>]*)>").replace_all(template, |found: &Captures| {
        let holds = found[2].split('|').any(|part| dotted.contains(part));
        found[3].repeat(usize::from(holds == found[1].is_empty()))
    });
    let spelling = Spelling::new(name);
    let mut registers = Registers::default();
    let mut is_complete = true;
    let operand = regex!(r"(?-u)\b([pbhrlqSUTWV])\b(?:\*(\w+))?");
    let filled = operand.replace_all(&template, |found: &Captures| {
        let count = found.get(2).map(|count| count.as_str());
        let operand = spelling.operand(&found[1], count, &mut registers);
        is_complete &= operand.is_some();
        operand.unwrap_or_default()
    });
    let code = match &*filled {
        "" => format!("{name};"),
        whole if whole.contains('@') => whole.replace('@', name),
        operands => format!("{name} {operands};"),
    };
    is_complete.then(|| registers.declarations() + &code)
}

/// How many registers of each letter and type are in use.
#[derive(Default)]
struct Registers(BTreeMap<(char, &'static str), usize>);

impl Registers {
    /// A predicate has 0 bits.
    fn take(&mut self, bits: usize) -> String {
        let class = match bits {
            0 => ('p', "pred"),
            1..=8 => ('b', "b8"),
            9..=16 => ('h', "b16"),
            17..=32 => ('r', "b32"),
            33..=64 => ('l', "b64"),
            _ => ('q', "b128"),
        };
        let count = self.0.entry(class).or_default();
        *count += 1;
        format!("%{}{}", class.0, *count - 1)
    }

    fn declarations(&self) -> String {
        let declare =
            |((letter, kind), count): (&_, _)| format!(".reg .{kind} %{letter}<{count}>; ");
        self.0.iter().map(declare).collect()
    }
}

/// What an instruction's modifiers say about its operands.
struct Spelling<'a> {
    words: Vec<&'a str>,
    /// The width in bits of each type.
    types: Vec<usize>,
}

impl<'a> Spelling<'a> {
    fn new(name: &'a str) -> Self {
        let words = Vec::from_iter(name.split('.'));
        let types = words.iter().copied().filter_map(width).collect();
        Self { words, types }
    }

    fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    /// The number in a modifier such as `x4` or `2d`.
    fn number(&self, start: &str, end: &str) -> Option<usize> {
        let number = |word: &&str| word.strip_prefix(start)?.strip_suffix(end)?.parse().ok();
        self.words.iter().find_map(number).map(|it: u8| it.into())
    }

    fn operand(&self, letter: &str, count: Option<&str>, from: &mut Registers) -> Option<String> {
        let bits = match letter {
            "p" => 0,
            "b" => 8,
            "h" => 16,
            "r" => 32,
            "l" => 64,
            "q" => 128,
            "S" => *self.types.first()?,
            "U" => *self.types.get(1)?,
            "W" => 2 * self.types.last()?,
            _ => *self.types.last()?,
        };
        let count = match count {
            Some(count) => Some(self.count(count)?),
            None => self.number("v", "").filter(|_| letter == "V"),
        };
        let Some(count) = count else {
            return Some(from.take(bits));
        };
        (1..=LONGEST_VECTOR).contains(&count).then(|| {
            let elements = Vec::from_iter((0..count).map(|_| from.take(bits)));
            format!("{{{}}}", elements.join(", "))
        })
    }

    fn count(&self, count: &str) -> Option<usize> {
        let (letter, number) = count.split_at(1);
        let number = number.parse::<usize>().ok();
        match letter {
            "d" => self.number("", "d")?.checked_sub(number.unwrap_or(0)),
            "x" => {
                let wide = [("m16n16", 2), ("16x128b", 2), ("16x256b", 4)];
                let each = wide.iter().find(|(shape, _)| self.has(shape));
                let registers = self.number("x", "")? * each.map_or(1, |(_, each)| *each);
                Some(registers.div_ceil(number.unwrap_or(1)))
            }
            "A" | "B" | "C" | "D" => self.fragment(letter),
            _ => count.parse().ok(),
        }
    }

    /// The registers in which one thread holds its part of a matrix.
    fn fragment(&self, matrix: &str) -> Option<usize> {
        let shape = regex!(r"^m([0-9]{1,3})n([0-9]{1,3})k([0-9]{1,3})$");
        let shape = self.words.iter().find_map(|word| shape.captures(word))?;
        let [m, n, k] = shape.extract().1.map(|size| size.parse().unwrap_or(0));
        let [d, mut a, mut b, c] = match self.types[..] {
            [d, a, b, c, ..] => [d, a, b, c],
            [d, a, b] => [d, a, b, d],
            [d, c] => [d, 16, 16, c],
            [all] => [all; 4],
            [] => return None,
        };
        if self.has("kind::f8f6f4") || self.has("kind::mxf8f6f4") {
            (a, b) = (8, 8);
        }
        let is_sparse = self.has("sp") || self.has("sp::ordered_metadata");
        let (elements, bits): (usize, _) = match matrix {
            // These hold each element more than once.
            "A" | "B" if self.has("wmma") && a == 16 && !self.has("bf16") => return Some(8),
            "A" if is_sparse => (m * k / 2, a),
            "A" => (m * k, a),
            "B" => (k * n, b),
            "C" => (m * n, c),
            _ => (m * n, d),
        };
        let threads = match self.words[0] {
            "wgmma" => 128,
            "mma" if self.has("m8n8k4") && a == 16 => 8,
            _ => 32,
        };
        Some(elements * bits.min(32) / 32 / threads)
    }
}

/// The bits that a value of a type takes, with 0 for a predicate. `None` for any other modifier.
fn width(word: &str) -> Option<usize> {
    let (element, count) = match word.split_once('x') {
        Some((element, count)) => (element, count.parse::<u8>().ok()?),
        None => (word, 1),
    };
    let bits: u8 = match element {
        "pred" => 0,
        "e2m1" => 4,
        _ if regex!("^(?:u?e[0-9]m[0-9]|s2f6)$").is_match(element) => 8,
        _ => {
            let mut kinds = ["bf", "tf", "s", "u", "b", "f"].into_iter();
            kinds.find_map(|kind| element.strip_prefix(kind)?.parse().ok())?
        }
    };
    Some(usize::from(bits) * usize::from(count))
}
