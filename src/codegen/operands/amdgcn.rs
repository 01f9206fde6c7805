//! Checks AMD operands: at once where their values are known, and otherwise by lines for the assembler.

use super::{Checks, Given, misfit};
use crate::amdgpu::number::{Condition, Number, integer};
use crate::amdgpu::operand::{File, Registers, Value, expression};
use crate::probe::Probe;
use crate::probe::helpers::DECIDED_BY;
use crate::probe::jinja::Variables;
use crate::probe::kind::{Aliasing, Choices, Class, Constant, Kind};

/// The registers of a file that an instruction can name.
const FILE_SIZE: i64 = 256;

/// 1 / (2π), the one inline constant whose low bits are not zero.
const INVERSE_OF_TWO_PI: u64 = 0x3fc4_5f30_6dc9_c882;

/// The registers that an operand covers.
struct Span {
    file: Number,
    first: Number,
    count: Number,
    /// Whether the rest could be told.
    is_known: Condition,
}

impl Span {
    fn known(file: File, first: Number, count: Number) -> Self {
        Self {
            file: (file as i64).into(),
            first,
            count,
            is_known: true.into(),
        }
    }
}

/// `is_preprocessed` says that any name may yet turn into a register.
pub(super) fn check(
    given: &[Given],
    is_preprocessed: bool,
    checks: &mut Checks,
) -> Result<(), String> {
    let mut spans: Vec<(&Given, Aliasing, Span)> = Vec::new();
    for operand in given {
        let choices = match &operand.kind {
            Kind::Value(choices) => choices,
            Kind::Dpp => {
                super::dpp::check(operand, is_preprocessed, checks)?;
                continue;
            }
            Kind::Flag | Kind::Word => continue,
        };
        let Some(span) = value(operand, choices, is_preprocessed, checks)? else {
            continue;
        };
        for (other, aliasing, theirs) in &spans {
            let aliasing = choices.aliasing.max(*aliasing);
            if aliasing != Aliasing::Any {
                let why = super::overlap(operand, other, aliasing);
                checks.refuse_if(clash(&span, theirs, aliasing), &why)?;
            }
        }
        spans.push((operand, choices.aliasing, span));
    }
    Ok(())
}

fn clash(a: &Span, b: &Span, aliasing: Aliasing) -> Condition {
    let meet = match (&a.count, &b.count) {
        (Number::Known(1), Number::Known(1)) => a.first.equals(&b.first),
        _ => a.first.below(b.first.plus(&b.count)) & b.first.below(a.first.plus(&a.count)),
    };
    let overlap = a.file.equals(&b.file) & a.is_known.clone() & b.is_known.clone() & meet;
    match aliasing {
        Aliasing::Exact => overlap & !(a.first.equals(&b.first) & a.count.equals(&b.count)),
        _ => overlap,
    }
}

fn files(class: Class) -> &'static [File] {
    match class {
        Class::Vector => &[File::Vector],
        Class::Accumulator => &[File::Accumulator],
        Class::Scalar => &[File::Scalar, File::Trap, File::Named],
        Class::Sgpr => &[File::Scalar, File::Trap],
        _ => &[],
    }
}

fn value(
    operand: &Given,
    choices: &Choices,
    is_preprocessed: bool,
    checks: &mut Checks,
) -> Result<Option<Span>, String> {
    let text = operand.text.trim();
    if choices.keywords.iter().any(|keyword| keyword == text) {
        return Ok(None);
    }
    if choices.by_first {
        return by_first(operand, choices, checks).map(Some);
    }
    let why = misfit(operand, choices);
    let parsed = match Registers::parse(text) {
        // No declaration speaks of upper halves, and on most chips `v0.h` is a symbol.
        Some(given) if given.is_high => expression(text).map(Value::Integer),
        Some(given) => return registers(operand, choices, given),
        None => Value::parse(text),
    };
    let is_open = (is_preprocessed || text.contains('\\'))
        && choices.registers.len() + choices.keywords.len() > 0;
    let fits = match parsed {
        Some(Value::Integer(Number::Symbolic(_))) if is_open => {
            return unread(operand, choices, checks).map(Some);
        }
        Some(Value::Integer(number)) => takes_integer(choices, &number),
        Some(Value::Float(number)) => {
            Condition::Known(choices.constants.iter().any(|it| takes_float(*it, number)))
        }
        _ => false.into(),
    };
    checks.refuse_if(!fits, &why).map(|()| None)
}

fn registers(operand: &Given, choices: &Choices, given: Registers) -> Result<Option<Span>, String> {
    // The assembler refuses a wrong width too, so one that depends on symbols is left to it.
    let fits = |wanted: i64| !matches!(given.count, Some(Number::Known(count)) if count != wanted);
    let mut allowed = choices.registers.iter();
    if !allowed.any(|each| files(each.class).contains(&given.file) && fits(each.count)) {
        return Err(misfit(operand, choices));
    }
    if given.is_modified() && !choices.modifiers {
        return Err(format!("{operand} takes no modifier"));
    }
    let Some(count) = given.count else {
        return Ok(None);
    };
    // The same goes for a register past the end of its file.
    if given.first.plus(&count).within(1, FILE_SIZE) == Condition::Known(false) {
        return Err(format!(
            "{operand} is not among the {FILE_SIZE} registers that an instruction can name"
        ));
    }
    Ok(Some(Span::known(given.file, given.first, count)))
}

fn by_first(operand: &Given, choices: &Choices, checks: &mut Checks) -> Result<Span, String> {
    let registers = choices.registers[0];
    let text = operand.text.trim();
    if let Some(given) = Registers::parse(text).filter(|_| first_number(text).is_some()) {
        let fits = files(registers.class)[..1] == [given.file]
            && given.count == Some(registers.count.into());
        return match (given.count, fits || operand.is_provisional) {
            (Some(count), true) => Ok(Span::known(given.file, given.first, count)),
            _ => Err(format!("{operand} must be {registers}")),
        };
    }
    let last = FILE_SIZE - registers.count;
    let why = format!("{operand} must be the number, from 0 to {last}, of its first register");
    let first = expression(&operand.text).ok_or(&why)?;
    checks.refuse_if(!first.within(0, last), &why)?;
    let file = *files(registers.class).first().ok_or(why)?;
    Ok(Span::known(file, first, registers.count.into()))
}

/// The `8` of `v8` or `v[8:11]`, with any mark that it has.
fn first_number(text: &str) -> Option<&str> {
    let plain = crate::codegen::kernel::unmarked(text);
    let is_numbered = Registers::parse(&plain)?.count.is_some() && !text.ends_with([')', 'h', 'l']);
    let range = text.strip_prefix(['v', 's', 'a']).filter(|_| is_numbered)?;
    let range = range.trim_start_matches(['c', ' ', '[']);
    range.split([':', ']']).next()
}

/// The file and width of an operand that is given by its first register's number.
pub(in crate::codegen) fn first_of(probe: &Probe, name: &str) -> Option<(File, u32)> {
    match probe.definition.takes.get(name)?.parse().ok()? {
        Kind::Value(choices) if choices.by_first => {
            let registers = choices.registers[0];
            Some((*files(registers.class).first()?, registers.count as u32))
        }
        _ => None,
    }
}

/// Variants compute on the number of a `first` operand, which a caller may give as whole registers.
pub(in crate::codegen) fn to_first_numbers(probe: &Probe, operands: &mut Variables) {
    let is_by_first = |declaration: &str| declaration.split_whitespace().any(|it| it == "first");
    let takes = probe.definition.takes.iter();
    for (name, _) in takes.filter(|it| probe.lang.is_amd_assembly() && is_by_first(it.1)) {
        let text = operands.get(name).and_then(|value| value.as_str());
        if let Some(number) = text.and_then(|text| first_number(text.trim())) {
            operands.insert(name.clone(), number.into());
        }
    }
}

/// An operand whose text only the assembler will see, such as a macro's argument.
fn unread(operand: &Given, choices: &Choices, checks: &mut Checks) -> Result<Span, String> {
    let (name, text, why) = (operand.name, &operand.text, misfit(operand, choices));
    let resolve = format!(".Lasmcaps_resolve {name}, {text}");
    if !checks.lines.iter().any(|line| line.text == resolve) {
        checks.add(resolve, &why);
    }
    checks.needs_resolver = true;
    let symbol = |what: &str| Number::Symbolic(format!(".Lasmcaps_{name}_{what}"));
    let class = symbol("class");
    let allowed = Vec::from_iter(choices.registers.iter().flat_map(|each| files(each.class)));
    let all = [File::Vector, File::Accumulator, File::Scalar, File::Named];
    let others = all.into_iter().filter(|file| !allowed.contains(&file));
    let letters = others.map(|file| file as u8).chain([b'o']);
    let wrong = letters.map(|letter| class.equals(i64::from(letter)));
    let mut is_wrong = Condition::any(wrong);

    let number = Number::of(text);
    // In an expression, a float stands for its bits as an f64.
    let takes_float = Condition::any(choices.constants.iter().map(|constant| match constant {
        Constant::F16 | Constant::F32 => true.into(),
        Constant::F64 => number.modulo(1 << 32).equals(0),
        _ => false.into(),
    }));
    for (letter, takes) in [(b'i', takes_integer(choices, &number)), (b'f', takes_float)] {
        let applies = class.equals(i64::from(letter));
        match (applies, takes) {
            (Condition::Symbolic(applies), takes @ Condition::Symbolic(_)) => {
                checks.add(format!(".if {applies}"), &why);
                checks.refuse_if(!takes, &why)?;
                checks.add(".endif", &why);
            }
            (applies, takes) => is_wrong = is_wrong | applies & !takes,
        }
    }
    for keyword in &choices.keywords {
        checks.add(format!(".ifnc {keyword},{text}"), &why);
    }
    match choices.registers.is_empty() && choices.constants.is_empty() {
        true => checks.add_error(&why),
        false => checks.refuse_if(is_wrong, &why)?,
    }
    for _ in &choices.keywords {
        checks.add(".endif", &why);
    }
    Ok(Span {
        file: class,
        first: symbol("first"),
        count: 1.into(),
        is_known: !symbol("first").below(0),
    })
}

/// For a float operand an integer is a bit pattern. One that would be a denormal or a NaN, such as
/// 2 or -1, was meant as a number.
pub(in crate::codegen) fn takes_integer(choices: &Choices, number: &Number) -> Condition {
    let pattern = |min, max| number.equals(0) | number.within(min, max);
    Condition::any(choices.constants.iter().map(|constant| match *constant {
        // It may be a label's address, which `.if` cannot see. The assembler checks this range.
        Constant::I32 if matches!(number, Number::Symbolic(_)) => true.into(),
        Constant::I32 => number.within(i32::MIN.into(), u32::MAX.into()),
        Constant::Range { min, max, step: 1 } => number.within(min, max),
        Constant::Range { min, max, step } => {
            number.within(min, max) & number.modulo(step).equals(0)
        }
        Constant::F16 => pattern(1 << 10, u16::MAX.into()),
        Constant::F32 => pattern(1 << 23, u32::MAX.into()),
        Constant::F64 => pattern(1 << 20, 0xfff0_0000),
        // Otherwise it may become an inline constant, which chips spread over the halves differently.
        Constant::Halves => {
            number.equals(0)
                | number.within(1 << 16, 0xffff_ffef) & !number.modulo(0x1_0001).equals(0)
        }
    }))
}

fn takes_float(constant: Constant, number: f64) -> bool {
    match constant {
        Constant::F16 => number.abs() <= 65504.0,
        Constant::F32 => (number as f32).is_finite(),
        Constant::F64 => number.to_bits() as u32 == 0 || number.to_bits() == INVERSE_OF_TWO_PI,
        _ => false,
    }
}

/// What `if_given` is to see for a flag: nothing if it is off, or the symbol that says.
pub(super) fn flag(operand: &Given, checks: &mut Checks) -> Result<String, String> {
    let why = format!("{operand} must be true, false or a number");
    let text = operand.text.trim();
    let symbol = format!(".Lasmcaps_{}_is_on", operand.name);
    if let Some(is_on) = super::flag_value(text).or(integer(text).map(|number| number != 0)) {
        return Ok(if is_on { "1" } else { "" }.into());
    }
    expression(text).ok_or(&why)?;
    let set = |value: &str| format!(".set {symbol}, {value}\n");
    let set_if = |condition: &str, value: &str| format!("{condition}\n{}.endif\n", set(value));
    let code = if text.contains('\\') {
        let by_word = |value: usize| {
            let set = set_if(&format!(".ifc \\asmcaps_word,{text}"), &value.to_string());
            let words = super::FLAG_WORDS[value].join(", ");
            format!(".irp asmcaps_word, {words}\n{set}.endr\n")
        };
        let blank = set_if(&format!(".ifb {text}"), "0");
        let otherwise = set_if(&format!(".if {symbol} == 2"), text);
        [set("2"), blank, by_word(0), by_word(1), otherwise].concat()
    } else if text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        // A word that is no symbol counts as on.
        set("1") + &set_if(&format!(".ifdef {text}"), text)
    } else {
        set(text)
    };
    code.lines().for_each(|line| checks.add(line, &why));
    Ok(format!("{DECIDED_BY}{symbol}"))
}
