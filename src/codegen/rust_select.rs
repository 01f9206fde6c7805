//! The look-up from a device's name in generated Rust, for `--emit rust` and a build's `kernels.rs`.

use crate::target::{Dispatch, HSA_PREFIX};

/// Items for the body of a function. `look_up` gives a config's number, and whether the driver has
/// to compile its PTX.
pub(crate) fn look_up() -> String {
    let endings = Dispatch::endings();
    let count = endings.len();
    format!(
        r#"        type Tables = (&'static [(&'static str, [i32; {count}])], &'static [(u32, u32, usize, bool)]);
        fn look_up((chips, spans): Tables, device: &str) -> Option<(usize, bool)> {{
            const ENDINGS: [&str; {count}] = {endings:?};
            let digits = device.strip_prefix("sm_").map(|rest| rest.strip_suffix(['a', 'f']).unwrap_or(rest));
            if let Some(digits) = digits.filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit())) {{
                let version = digits.parse::<u32>().ok()?;
                let span = spans.iter().find(|span| (span.0..=span.1).contains(&version))?;
                return Some((span.2, span.3));
            }}
            let device = device.strip_prefix({HSA_PREFIX:?}).unwrap_or(device);
            let (chip, ending) = device.split_at(device.find(':').unwrap_or(device.len()));
            let column = ENDINGS.iter().position(|known| *known == ending)?;
            let config = chips.iter().find(|row| row.0 == chip)?.1[column];
            if config < 0 {{ None }} else {{ Some((config as usize, false)) }}
        }}
"#
    )
}

/// An expression of the type `Tables`.
pub(crate) fn tables(dispatch: &Dispatch) -> String {
    let mut out = String::from("(&[\n");
    for chip in &dispatch.chips {
        out += &format!("            {chip:?},\n");
    }
    let spans = dispatch.spans.iter();
    let spans = Vec::from_iter(spans.map(|span| (span.first, span.last, span.config, span.is_ptx)));
    out + &format!("        ], &{spans:?})")
}
