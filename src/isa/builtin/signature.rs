//! Asks clang's front end what a builtin takes, and writes calls of it.

use crate::engine::Session;
use crate::error::Result;
use crate::sys::Finished;
use crate::toolchain::llvm::log::place_of;
use crate::toolchain::{ConfigFault, Want};
use indexmap::IndexSet;
use regex::regex;
use std::collections::HashMap;

const END: &str = "asmcaps_end";

/// A type as clang prints it, which is not how a snippet that shares a run has to spell it.
#[derive(Clone)]
pub(super) struct Type {
    /// With the `typedef` that it needs, if it is a vector.
    value: (String, Option<String>),
    /// For a pointer, its address space.
    pointer: Option<u8>,
    is_text: bool,
}

impl Type {
    fn parse(printed: &str) -> Self {
        let vector = regex!(
            r"__attribute__\(\((?:__vector_size__\(([0-9]+) \* sizeof\([^)]*\)\)|ext_vector_type\(([0-9]+)\))\)\)"
        );
        let length = vector.captures(printed).map(|it| it.extract::<1>().1[0]);
        let rest = vector.replace(printed, "");
        let numbered = regex!(r"__attribute__\(\(address_space\(([0-9])\)\)\)");
        let named = [("__device__", 1), ("__shared__", 3), ("__constant__", 4)];
        let space = (numbered.captures(&rest).and_then(|it| it[1].parse().ok()))
            .or_else(|| Some(named.iter().find(|(word, _)| rest.contains(word))?.1));
        let is_pointer = rest.contains('*');
        let rest = numbered.replace(&rest, "").replace('*', " ");
        let is_qualifier = |word: &&str| {
            ["const", "volatile"].contains(word) || named.iter().any(|(name, _)| name == word)
        };
        let element = Vec::from_iter(rest.split_whitespace().filter(|it| !is_qualifier(it)));
        let element = element.join(" ");
        let value = match length {
            None => (element, None),
            Some(length) => {
                let short = element.to_lowercase().replace([' ', '_'], "");
                let name = format!("{short}0x{length}");
                let kind = format!("__attribute__((ext_vector_type({length})))");
                (
                    name.clone(),
                    Some(format!("typedef {element} {name} {kind};\n")),
                )
            }
        };
        Self {
            value,
            pointer: is_pointer.then_some(space.unwrap_or(0)),
            is_text: printed == "const char *",
        }
    }

    pub(super) fn is_text(&self) -> bool {
        self.is_text
    }

    pub(super) fn is_integer(&self) -> bool {
        let last = self.value.0.rsplit(' ').next().unwrap_or_default();
        self.pointer.is_none() && ["bool", "char", "short", "int", "long"].contains(&last)
    }
}

pub(super) struct Signature {
    name: String,
    result: Type,
    pub parameters: Vec<Type>,
}

/// For each parameter: a constant, or `None` for a value that is read from memory.
pub(super) type Arguments = Vec<Option<&'static str>>;

impl Signature {
    pub(super) fn has_result(&self) -> bool {
        self.result.pointer.is_some() || self.result.value.0 != "void"
    }

    fn typedefs(&self) -> impl Iterator<Item = &str> {
        let types = self.parameters.iter().chain([&self.result]);
        types.filter_map(|it| it.value.1.as_deref())
    }

    /// A kernel's parameters and body, on one line.
    fn function(&self, arguments: &Arguments) -> String {
        let (mut declared, mut given) = (Vec::new(), Vec::new());
        for (at, (parameter, constant)) in self.parameters.iter().zip(arguments).enumerate() {
            let value = &parameter.value.0;
            let (held, argument) = match (constant, parameter.pointer) {
                (Some(constant), _) => (None, (*constant).into()),
                (_, None) => (Some(value.as_str()), format!("*a{at}")),
                (_, Some(0)) => (Some("long"), format!("({value} *)*a{at}")),
                (_, Some(space)) => (
                    Some("long"),
                    format!("({value} __attribute__((address_space({space}))) *)*a{at}"),
                ),
            };
            declared.extend(held.map(|held| format!("{held} *a{at}")));
            given.push(argument);
        }
        let (result, start) = match self.result.pointer {
            Some(_) => (Some("long"), "*d = (long)"),
            None if self.has_result() => (Some(self.result.value.0.as_str()), "*d = "),
            None => (None, ""),
        };
        declared.extend(result.map(|result| format!("{result} *d")));
        let (declared, name, given) = (declared.join(", "), &self.name, given.join(", "));
        format!("({declared}) {{ {start}{name}({given}); }}")
    }

    pub(super) fn kernel(&self, arguments: &Arguments) -> String {
        let typedefs: String = IndexSet::<_>::from_iter(self.typedefs())
            .into_iter()
            .collect();
        format!(
            "{typedefs}__global__ void probe{}",
            self.function(arguments)
        )
    }
}

/// The signature of each name that clang has as a builtin.
pub(super) fn signatures(session: &Session, names: &[&str]) -> Result<HashMap<String, Signature>> {
    // Naming a builtin declares it, though it is an error not to call it.
    let body: String = names
        .iter()
        .map(|name| format!("(void){name};\n"))
        .collect();
    let source = format!("__attribute__((device)) void f() {{\n{body}}}\n");
    let finished = front_end(session, &[], &source)?;
    let tree = finished.stdout_text();
    let function =
        regex!(r"FunctionDecl .* implicit (?:used |referenced )?([A-Za-z0-9_]+) '([^']*)'");
    let mut found: Vec<(&str, &str, Vec<&str>)> = Vec::new();
    for line in tree.lines() {
        if let Some((_, [name, printed])) = function.captures(line).map(|it| it.extract()) {
            found.push((name, printed, Vec::new()));
        } else if let Some((.., parameters)) = found.last_mut()
            && line.contains("ParmVarDecl")
        {
            // The last type on the line is the one with no `typedef` in it.
            parameters.extend(line.rsplit('\'').nth(1));
        }
    }
    let signature = |(name, printed, parameters): (&str, &str, Vec<&str>)| {
        let signature = Signature {
            name: name.into(),
            result: Type::parse(&result_of(printed)),
            parameters: parameters.into_iter().map(Type::parse).collect(),
        };
        (name.to_owned(), signature)
    };
    Ok(found.into_iter().map(signature).collect())
}

/// What is around the parameters in a function's type.
fn result_of(printed: &str) -> String {
    let start = regex!(r"[ *]\(").find(printed);
    let after = regex!(r"__attribute__\(\(ext_vector_type\([0-9]+\)\)\)$").find(printed);
    let before = start.map_or(printed, |start| &printed[..=start.start()]);
    before.to_owned() + after.map_or("", |after| after.as_str())
}

/// For each call, the front end's first complaint, if it has one.
pub(super) fn complaints(
    session: &Session,
    calls: &[(&Signature, Arguments)],
) -> Result<Vec<Option<String>>> {
    let mut complaints = vec![None; calls.len()];
    if calls.is_empty() {
        return Ok(complaints);
    }
    let typedefs: IndexSet<&str> = calls.iter().flat_map(|(it, _)| it.typedefs()).collect();
    let first_line = typedefs.len() + 1;
    let mut source: String = typedefs.into_iter().collect();
    for (at, (signature, arguments)) in calls.iter().enumerate() {
        let function = signature.function(arguments);
        source += &format!("__attribute__((device)) void f{at}{function}\n");
    }
    let finished = front_end(session, &["-Xclang", "-ast-dump-filter=-"], &source)?;
    for (place, said) in finished.stderr.lines().filter_map(place_of) {
        let at = place.line.and_then(|line| line.checked_sub(first_line));
        if let Some(complaint) = at.and_then(|at| complaints.get_mut(at))
            && let Some(why) = said.strip_prefix("error: ")
        {
            complaint.get_or_insert_with(|| why.to_owned());
        }
    }
    Ok(complaints)
}

/// A run that prints the syntax tree, and that is known to have read to the end.
fn front_end(session: &Session, flags: &[&str], source: &str) -> Result<Finished> {
    let job = session.job(Want::Verdict);
    let command = session.tool.backend.command(&job).ok_or_else(|| {
        session.no_verdict(&ConfigFault::Broken("cannot list its builtins".into()))
    })?;
    let command = command.args(["-w", "-fno-color-diagnostics", "-Xclang", "-ast-dump"]);
    let input = format!("{source}#error {END}\n");
    let finished = (command.args(flags)).run_on(input.as_bytes(), job.options.timeout);
    let has_ended = finished.stderr.contains(END) && !finished.stderr.contains("Stack dump");
    match finished.ending.code() {
        Some(1) if has_ended => Ok(finished),
        _ => Err(session.no_verdict(&ConfigFault::Broken(finished.describe()))),
    }
}
