//! The `k` of a kernel block: its arguments and ids, and the methods that take registers and LDS.

use super::entry::{AXES, Entry};
use super::named::{self, Tuple};
use super::pool::Span;
use super::signature::{Signature, bytes_of, product};
use super::{Open, Rendered, invalid};
use crate::amdgpu::operand::File;
use crate::codegen::context::Context;
use crate::codegen::operation::ensure_defined;
use crate::error::{Error, Result};
use minijinja::value::{Kwargs, Object, from_args};
use minijinja::{State, Value};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

const METHODS: &str = "vgprs sgprs agprs lds scope masked when loop reduce matrix";

#[derive(Clone)]
pub(super) struct Handle {
    pub context: Arc<Context>,
    signature: Arc<Signature>,
    inputs: Arc<BTreeMap<String, Tuple>>,
    pub waves: u32,
    pub partials: u32,
}

/// `k.item_id` or `k.group_id`.
#[derive(Debug)]
struct Ids(Handle, &'static str, File);

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel {}", self.signature.name)
    }
}

impl Handle {
    pub(super) fn new(context: &Arc<Context>, entry: &Entry) -> Result<Self> {
        context.with_open(|open| {
            Ok(Self {
                context: context.clone(),
                signature: Arc::new(open.signature.clone()),
                inputs: Arc::new(entry.inputs.clone()),
                waves: open.waves(),
                partials: entry.partials,
            })
        })
    }

    pub(super) fn with_open<T>(&self, act: impl FnOnce(&mut Open) -> Result<T>) -> Result<T> {
        let name = &self.signature.name;
        self.context
            .with_open(|open| match open.signature.name == *name {
                true => act(open),
                false => Err(Error::Invalid(format!("the block of `{name}` has ended"))),
            })
    }

    /// One that the entry sequence has not brought gets a stand-in, until the next attempt.
    pub(super) fn input(&self, name: &str, file: File, count: u32) -> Option<Value> {
        let known = self.inputs.get(name).copied().or_else(|| {
            let ask = |open: &mut Open| Ok(open.needs.inputs.insert(name.into()));
            self.with_open(ask).ok()?;
            // Two inputs must not pass for the same register.
            let id = crate::text::digest(name) as usize;
            Some(Tuple::new(id, Span::new(file, 0, count)))
        });
        known.map(Value::from)
    }

    /// `width` is the last extent of each, if the caller does not give that.
    pub(super) fn registers(
        &self,
        file: File,
        args: &[Value],
        width: Option<u32>,
    ) -> Result<Value> {
        let (singles, shaped): (&[Value], Kwargs) = from_args(args).map_err(invalid)?;
        let mut shapes = named::shapes(singles, &shaped)?;
        for (name, extents) in shapes.iter_mut().filter(|_| width.is_some()) {
            extents.retain(|_| shaped.has(name));
            extents.extend(width);
        }
        self.with_open(|open| {
            let first = open.pool.next_id();
            let registers = named::allocate(&mut open.pool, file, shapes)?;
            open.declared.extend(first..open.pool.next_id());
            Ok(registers)
        })
    }

    fn lds(&self, args: &[Value]) -> Result<Value> {
        let usage =
            |_| Error::Invalid("name LDS arrays as in lds(\"f32\", sums=64, tile=[16, 16])".into());
        let (kind, shaped): (&str, Kwargs) = from_args(args).map_err(usage)?;
        let bytes = u64::from(bytes_of(kind)?);
        let arrays = named::shapes(&[], &shaped)?
            .into_iter()
            .map(|(name, extents)| {
                let bytes = product(&extents).saturating_mul(bytes);
                let address = self.with_open(|open| open.add_lds(&name, bytes))?;
                Ok((name, address))
            });
        arrays.collect::<Result<BTreeMap<_, _>>>().map(Value::from)
    }
}

impl Object for Handle {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let ids = |name, file| Some(Value::from_object(Ids(Self::clone(self), name, file)));
        match key.as_str()? {
            "item_id" => ids("item_id", File::Vector),
            "group_id" => ids("group_id", File::Scalar),
            "wave_id" => self.input("wave_id", File::Scalar, 1),
            "waves" => Some(self.waves.into()),
            "group_size" => Some(Value::from_pairs(
                AXES.into_iter().zip(self.signature.group_size),
            )),
            name => {
                let argument = self.signature.arguments.iter().find(|it| it.name == name)?;
                self.input(name, File::Scalar, argument.bytes.div_ceil(4))
            }
        }
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State,
        name: &str,
        args: &[Value],
    ) -> Rendered<Value> {
        ensure_defined(state, args)?;
        self.context.stop_on(match name {
            "vgprs" => self.registers(File::Vector, args, None),
            "sgprs" => self.registers(File::Scalar, args, None),
            "agprs" => self.registers(File::Accumulator, args, None),
            "lds" => self.lds(args),
            "reduce" => self.reduce(args),
            "matrix" => self.matrix(args),
            "scope" | "masked" | "when" | "loop" => return self.block(state, name, args),
            _ if self.context.find_operation(name).is_some() => Err(Error::Invalid(format!(
                "`{name}` is an operation: write op.{name}(…)"
            ))),
            _ => Err(Error::unknown(
                "method of a kernel",
                name,
                METHODS.split(' '),
            )),
        })
    }
}

impl Object for Ids {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let axis = key.as_str().filter(|axis| AXES.contains(axis))?;
        self.0.input(&format!("{}.{axis}", self.1), self.2, 1)
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.x|y|z", self.1)
    }
}
