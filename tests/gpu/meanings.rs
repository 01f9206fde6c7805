//! What each PTX operation should give, computed on the host.

use crate::floats::{BF16, F16, Format};
use std::cmp::Ordering;

/// A thread's inputs. Its kernel has them as `%x0` to `%x3`, in pairs as `%w0` and `%w1`, and
/// whether the last is odd as `%p`.
pub type Words = [u32; 4];

#[derive(Clone, Copy, Debug)]
pub enum Expected {
    Bits(u64),
    /// These very bits, or any NaN for a NaN.
    Float(f32),
    /// An f32 whose error is small beside the second number.
    Near(f64, f64),
}

/// The threads that work together.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Thread,
    Warp,
    Block,
}

/// Gives the results of the threads that work together.
type Meaning = Box<dyn Fn(&[Words]) -> Vec<Expected>>;

/// One use of an operation.
pub struct Case {
    pub name: String,
    /// With spaces between them. The first is the result.
    pub operands: String,
    pub reach: Reach,
    pub meaning: Meaning,
}

fn each(name: &str, operands: &str, meaning: impl Fn(Words) -> Expected + 'static) -> Case {
    Case {
        name: name.into(),
        operands: operands.into(),
        reach: Reach::Thread,
        meaning: Box::new(move |threads| threads.iter().copied().map(&meaning).collect()),
    }
}

fn bits(value: impl Into<u64>) -> Expected {
    Expected::Bits(value.into())
}

fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}

fn wide(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// Ignores a NaN, and puts -0 below +0, which `f32::min` does not promise.
fn pick(a: u32, b: u32, order: Ordering) -> u32 {
    let is_better = !float(a).is_nan() && float(a).total_cmp(&float(b)) == order;
    if is_better || float(b).is_nan() { a } else { b }
}

type Step = fn(u32, u32) -> u32;

/// The ways to combine two values, by the end of an operation's name.
const STEPS: [(&str, Step); 9] = [
    ("sum_f32", |a, b| (float(a) + float(b)).to_bits()),
    ("min_f32", |a, b| pick(a, b, Ordering::Less)),
    ("max_f32", |a, b| pick(a, b, Ordering::Greater)),
    ("sum_i32", u32::wrapping_add),
    ("min_i32", |a, b| (a as i32).min(b as i32) as u32),
    ("max_i32", |a, b| (a as i32).max(b as i32) as u32),
    ("sum_u32", u32::wrapping_add),
    ("min_u32", u32::min),
    ("max_u32", u32::max),
];

/// Combines up to 32 values in the documented order: at distance 16 first.
fn tree(values: &[u32], step: Step) -> u32 {
    let mut values = values.to_vec();
    for distance in [16, 8, 4, 2, 1] {
        for (at, other) in values
            .split_off(distance.min(values.len()))
            .iter()
            .enumerate()
        {
            values[at] = step(values[at], *other);
        }
    }
    values[0]
}

fn combining() -> Vec<Case> {
    let mut cases = Vec::new();
    for (kind, step) in STEPS {
        let result = move |value| match kind.ends_with("f32") {
            true => Expected::Float(float(value)),
            false => bits(value),
        };
        let reduction = |name: String, reach| Case {
            name,
            operands: "%x0 %x0".into(),
            reach,
            meaning: Box::new(move |threads| {
                let values = Vec::from_iter(threads.iter().map(|x| x[0]));
                let warps = Vec::from_iter(values.chunks(32).map(|warp| tree(warp, step)));
                vec![result(tree(&warps, step)); threads.len()]
            }),
        };
        cases.push(reduction(format!("warp_{kind}"), Reach::Warp));
        cases.push(reduction(format!("block_{kind}"), Reach::Block));
        if let Some(stem) = kind.strip_suffix("i32") {
            cases.push(reduction(format!("warp_{stem}s32"), Reach::Warp));
        }
        if !kind.starts_with("sum") {
            cases.push(each(kind, "%x1 %x0 %x1", move |x| result(step(x[0], x[1]))));
        }
    }
    cases
}

fn comparisons() -> Vec<Case> {
    let mut cases = Vec::new();
    for (kind, unequal) in [("f32", "neq"), ("i32", "ne"), ("u32", "ne")] {
        let order = move |a: u32, b: u32| match kind {
            "f32" => float(a).partial_cmp(&float(b)),
            "i32" => Some((a as i32).cmp(&(b as i32))),
            _ => Some(a.cmp(&b)),
        };
        for test in ["lt", "le", "eq", "ge", "gt", unequal] {
            let holds = move |x: Words| match order(x[0], x[1]) {
                Some(Ordering::Less) => ["lt", "le", unequal].contains(&test),
                Some(Ordering::Equal) => ["le", "eq", "ge"].contains(&test),
                Some(Ordering::Greater) => ["ge", "gt", unequal].contains(&test),
                None => test == unequal,
            };
            let operands = format!("%p {test}_{kind} %x0 %x1");
            cases.push(each("compare", &operands, move |x| bits(holds(x))));
        }
    }
    cases
}

fn exchanges() -> Vec<Case> {
    let sources: [(&str, Step); 2] = [("lane_xor", |own, by| own ^ by), ("broadcast", |_, by| by)];
    let mut cases = Vec::new();
    for (name, source) in sources {
        for by in ["%x1", "0", "1", "13", "16", "31"] {
            cases.push(Case {
                name: name.into(),
                operands: format!("%x0 %x0 {by}"),
                reach: Reach::Warp,
                meaning: Box::new(move |lanes| {
                    let from = |(own, x): (u32, &Words)| source(own, by.parse().unwrap_or(x[1]));
                    let lane = |from: u32| bits(lanes[from as usize % 32][0]);
                    (0..).zip(lanes).map(from).map(lane).collect()
                }),
            });
        }
    }
    cases
}

/// `floor` is the least that an error is measured against.
fn approximation(name: &str, function: fn(f64) -> f64, floor: f64) -> Case {
    let flushed = |x: f32| if x.is_subnormal() { x * 0.0 } else { x };
    each(name, "%x0 %x0", move |x| {
        let exact = function(flushed(float(x[0])).into());
        match flushed(exact as f32) {
            rounded if rounded.is_normal() || floor > 0.0 && rounded == 0.0 => {
                Expected::Near(exact, exact.abs().max(floor))
            }
            rounded => Expected::Float(rounded),
        }
    })
}

fn conversions() -> Vec<Case> {
    let of_format = |(name, format): (&str, Format)| {
        let narrow = move |value| u32::from(format.nearest(float(value)));
        let widen = move |half: u32| Expected::Float(format.value(half as u16));
        [
            each(&format!("cvt_{name}_f32"), "%x0 %x0", move |x| {
                bits(narrow(x[0]))
            }),
            each(&format!("cvt_f32_{name}_lo"), "%x0 %x0", move |x| {
                widen(x[0])
            }),
            each(&format!("cvt_f32_{name}_hi"), "%x0 %x0", move |x| {
                widen(x[0] >> 16)
            }),
            each(&format!("pack_{name}x2"), "%x1 %x0 %x1", move |x| {
                bits(narrow(x[0]) | narrow(x[1]) << 16)
            }),
            each(&format!("pack_{name}x2"), "%x0 -0.1 %x0", move |x| {
                bits(narrow((-0.1f32).to_bits()) | narrow(x[0]) << 16)
            }),
        ]
    };
    [("f16", F16), ("bf16", BF16)]
        .into_iter()
        .flat_map(of_format)
        .collect()
}

fn dot4(name: &str, widen: fn(u8) -> u32) -> Case {
    each(name, "%x0 %x0 %x1 %x2", move |x| {
        let pairs = x[0].to_le_bytes().into_iter().zip(x[1].to_le_bytes());
        let products = pairs.map(|(a, b)| widen(a).wrapping_mul(widen(b)));
        bits(products.fold(x[2], u32::wrapping_add))
    })
}

pub fn cases() -> Vec<Case> {
    let mad_wide = |a, b, c: u64| bits(c.wrapping_add(u64::from(a) * u64::from(b)));
    let others = vec![
        approximation("exp2_f32", f64::exp2, 0.0),
        approximation("log2_f32", f64::log2, 1.0),
        approximation("rcp_f32", f64::recip, 0.0),
        approximation("rsq_f32", |x| x.sqrt().recip(), 0.0),
        dot4("dot4_i32_i8", |byte| byte as i8 as u32),
        dot4("dot4_u32_u8", u32::from),
        each("select_b32", "%x0 %x0 %x1 %p", |x| {
            bits(if x[3] % 2 == 1 { x[0] } else { x[1] })
        }),
        each("select_b32", "%x0 1.5 -2 %p", |x| {
            bits(if x[3] % 2 == 1 {
                1.5f32.to_bits()
            } else {
                -2i32 as u32
            })
        }),
        each("mad_u32", "%x0 %x0 %x1 %x2", |x| {
            bits(x[0].wrapping_mul(x[1]).wrapping_add(x[2]))
        }),
        each("mad_u64_u32", "%w1 %x0 %x1 %w1", move |x| {
            mad_wide(x[0], x[1], wide(x[2], x[3]))
        }),
        each("mad_u64_u32", "%w0 %x0 -1 -1", move |x| {
            mad_wide(x[0], u32::MAX, u64::MAX)
        }),
        each("add_u64", "%w0 %w0 %w1", |x| {
            bits(wide(x[0], x[1]).wrapping_add(wide(x[2], x[3])))
        }),
        each("add_u64", "%w0 %w0 0xffffffff", |x| {
            bits(wide(x[0], x[1]).wrapping_add(0xffff_ffff))
        }),
    ];
    let all = [
        others,
        comparisons(),
        combining(),
        exchanges(),
        conversions(),
    ];
    all.into_iter().flatten().collect()
}
