//! The blocks within a kernel: scopes, masked regions, conditions and loops.

use super::handle::Handle;
use super::named::{Tuple, joined, unmarked};
use super::{Rendered, Text, invalid};
use crate::amdgpu::number::integer;
use crate::amdgpu::operand::{File, Registers};
use crate::amdgpu::statement::{without_comments, words};
use crate::error::{Error, Result};
use minijinja::value::{Kwargs, from_args};
use minijinja::{State, Value};

/// The body of a `{% call %}`, which must take so many parameters.
pub(super) fn caller(options: &Kwargs, parameters: usize, usage: &str) -> Result<Value> {
    let count = |body: &Value| body.get_attr("arguments").ok()?.len();
    let body = options.get("caller").ok();
    (body.filter(|body| count(body) == Some(parameters))).ok_or_else(|| misused(usage))
}

fn misused(usage: &str) -> Error {
    Error::Invalid(format!("write it as {usage} … {{% endcall %}}"))
}

/// The text with its last line ended.
pub(super) fn lines(text: &str) -> String {
    let last = text.rsplit('\n').next().unwrap_or_default();
    format!(
        "{text}{}",
        if unmarked(last).is_empty() { "" } else { "\n" }
    )
}

fn text_of(value: &Value) -> String {
    joined(value).unwrap_or_else(|| value.to_string())
}

/// What is left to write after a block's body.
enum Ending {
    Scope,
    When {
        end: String,
    },
    Masked {
        end: String,
        saved: Tuple,
    },
    Loop {
        counted: Counted,
        top: String,
        then: Box<Ending>,
    },
}

struct Counted {
    counter: Value,
    end: Value,
    step: Value,
}

impl Handle {
    pub(super) fn block(&self, state: &mut State, name: &str, args: &[Value]) -> Rendered<Value> {
        let context = &self.context;
        let depth = context.stop_on(self.with_open(|open| Ok(open.pool.depth())))?;
        let mut text = Text::default();
        let (body, ending) = context.stop_on(self.begin(name, args, &mut text))?;
        let inner = context.stop_on(self.with_open(|open| Ok(open.pool.depth())))?;
        let body = lines(&body.call(state, &[])?.to_string());
        context.stop_on(self.check_barriers(&body))?;
        text.0 += &body;
        let free = |depth| self.with_open(|open| Ok(open.pool.end(depth)));
        text.0 += &context.stop_on(free(inner))?;
        context.stop_on(self.end(ending, &mut text))?;
        text.0 += &context.stop_on(free(depth))?;
        Ok(text.0.into())
    }

    fn begin(&self, name: &str, args: &[Value], text: &mut Text) -> Result<(Value, Ending)> {
        let (given, options): (&[Value], Kwargs) = from_args(args).map_err(invalid)?;
        let parameters = match name {
            "scope" => "",
            "loop" => "COUNTER, START, END, STEP",
            _ => "TEST, A, B",
        };
        let usage = format!("{{% call k.{name}({parameters}) %}}");
        let body = caller(&options, 0, &usage)?;
        let ending = match (name, given) {
            ("scope", []) => Ending::Scope,
            ("masked", [_, _, _]) => self.mask(given, text)?,
            ("when", [_, _, _]) => self.when(given, text)?,
            ("loop", [counter, start, end, step @ ..]) if step.len() < 2 => {
                let step = match step {
                    [step] => step.clone(),
                    _ if options.has("step") => options.get("step").map_err(invalid)?,
                    _ => 1.into(),
                };
                let counted = Counted {
                    counter: counter.clone(),
                    end: end.clone(),
                    step,
                };
                self.start_loop(counted, start, text)?
            }
            _ => return Err(misused(&usage)),
        };
        options.assert_all_used().map_err(invalid)?;
        Ok((body, ending))
    }

    /// A wave with no lane left jumps over a masked region, and so would miss a barrier in it.
    fn check_barriers(&self, body: &str) -> Result<()> {
        let is_barrier = |word: &str| word.to_ascii_lowercase().starts_with("s_barrier");
        match self.with_open(|open| Ok(open.masks > 0))?
            && words(&without_comments(body)).any(is_barrier)
        {
            true => Err(Error::Invalid(
                "this block holds a barrier, which a wave would miss once all its lanes are off"
                    .into(),
            )),
            false => Ok(()),
        }
    }

    fn label(&self, purpose: &str) -> Result<String> {
        self.with_open(|open| Ok(open.label(purpose)))
    }

    /// A new lane mask that holds the comparison `test, a, b`.
    fn compare(&self, comparison: &[Value], text: &mut Text) -> Result<Tuple> {
        let mask =
            self.with_open(|it| it.pool.take("a lane mask", File::Scalar, it.chip.wave / 32))?;
        text.line(
            self.context
                .op("compare", &[&[mask.into()], comparison].concat())?,
        );
        Ok(mask)
    }

    fn mask(&self, comparison: &[Value], text: &mut Text) -> Result<Ending> {
        let (saved, end) = (self.compare(comparison, text)?, self.label("end")?);
        text.line(
            self.context
                .op("mask_lanes", &[saved.into(), saved.into()])?,
        );
        text.line(format!("s_cbranch_execz {end}"));
        self.with_open(|open| {
            open.masks += 1;
            Ok(Ending::Masked { end, saved })
        })
    }

    fn when(&self, comparison: &[Value], text: &mut Text) -> Result<Ending> {
        let end = self.label("end")?;
        text.line(self.context.op(
            "branch_unless",
            &[comparison, &[end.as_str().into()]].concat(),
        )?);
        Ok(Ending::When { end })
    }

    fn start_loop(&self, counted: Counted, start: &Value, text: &mut Text) -> Result<Ending> {
        let [counter, first, step] = [&counted.counter, start, &counted.step].map(text_of);
        if step.is_empty() {
            return Err(Error::Invalid("a loop's step is undefined".into()));
        } else if integer(&step).is_some_and(|step| step < 1) {
            return Err(Error::Invalid(format!(
                "a loop counts upwards, and its step is {step}"
            )));
        } else if counter == text_of(&counted.end) || counter == step {
            return Err(Error::Invalid(
                "a loop's counter cannot be its end or its step".into(),
            ));
        }
        let plain = unmarked(&counter);
        let file = Registers::parse(&plain).map(|it| it.file);
        if !matches!(file, Some(File::Vector | File::Scalar)) {
            return Err(Error::Invalid(format!(
                "a loop's counter is an SGPR, or a VGPR if each lane counts for itself, and `{plain}` is neither"
            )));
        }
        let is_scalar = file == Some(File::Scalar);
        if first != counter {
            let copy = if is_scalar { "s_copy_b32" } else { "copy_b32" };
            text.line(
                self.context
                    .op(copy, &[counted.counter.clone(), start.clone()])?,
            );
        }
        let then = Box::new(match is_scalar {
            true => self.when(&counted.test(), text)?,
            false => self.mask(&counted.test(), text)?,
        });
        let top = self.label("loop")?;
        text.label(&top);
        Ok(Ending::Loop { counted, top, then })
    }

    fn end(&self, ending: Ending, text: &mut Text) -> Result<()> {
        let op = |name, args: &[Value]| self.context.op(name, args);
        match ending {
            Ending::Scope => {}
            Ending::When { end } => text.label(&end),
            Ending::Masked { end, saved } => {
                text.label(&end);
                self.with_open(|open| {
                    open.masks -= 1;
                    Ok(())
                })?;
                text.line(op("restore_lanes", &[saved.into()])?);
            }
            Ending::Loop { counted, top, then } => {
                let Counted { counter, step, .. } = &counted;
                let sum = [counter.clone(), step.clone(), counter.clone()];
                if matches!(*then, Ending::When { .. }) {
                    text.line(op("s_add_u32", &sum)?);
                    text.line(op(
                        "branch_if",
                        &[&counted.test()[..], &[top.into()]].concat(),
                    )?);
                } else {
                    text.line(op("add_u32", &sum)?);
                    let going_on = self.compare(&counted.test(), text)?;
                    text.line(op("keep_lanes", &[going_on.into()])?);
                    text.line(format!("s_cbranch_execnz {top}"));
                }
                self.end(*then, text)?;
            }
        }
        Ok(())
    }
}

impl Counted {
    fn test(&self) -> [Value; 3] {
        ["lt_u32".into(), self.counter.clone(), self.end.clone()]
    }
}
