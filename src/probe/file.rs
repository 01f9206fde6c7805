//! Reads a probe file: checks each entry and expands its parameters.

use super::definition::{Definition, Variant};
use super::kind::Kind;
use super::{Place, Probe, jinja};
use crate::error::{Error, Result};
use crate::expr::Expression;
use crate::target::{Family, Lang};
use serde::Deserialize;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use toml::Spanned;

/// The most probes that one file may expand to.
const MAX_PROBES: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    lang: Option<Lang>,
    families: Option<Vec<Family>>,
    #[serde(default)]
    probe: Vec<Spanned<Definition>>,
}

pub(super) fn parse(name: &str, text: &str, folder: Option<Arc<Path>>) -> Result<Vec<Probe>> {
    read(name, text, folder, Probe::check_syntax)
}

/// A test checks their templates and patterns, so that no run has to.
pub(super) fn parse_builtin(name: &str, text: &str) -> Result<Vec<Probe>> {
    read(name, text, None, |_| Ok(()))
}

fn read(
    name: &str,
    text: &str,
    folder: Option<Arc<Path>>,
    check_syntax: fn(&Probe) -> Result<(), String>,
) -> Result<Vec<Probe>> {
    let file: File = crate::text::parse_toml(name, text)?;
    let (mut probes, mut errors) = (Vec::new(), Vec::new());
    let mut place = Place::start_of(name, folder);
    let mut line_start = 0;
    for entry in file.probe {
        // Counting on from the entry before keeps a long file linear.
        let offset = entry.span().start.max(line_start);
        let (lines, column) = crate::error::position(&text[line_start..], offset - line_start);
        (place.line, place.column) = (place.line + lines - 1, column);
        line_start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);

        let mut definition = entry.into_inner();
        definition.lang = definition.lang.or(file.lang);
        definition.families = definition.families.or_else(|| file.families.clone());
        let id = definition.id.clone();
        match check(&mut definition)
            .and_then(|()| expand(definition, &place, MAX_PROBES - probes.len()))
            .and_then(|expanded| check_syntax(&expanded[0]).map(|()| expanded))
        {
            Ok(expanded) => probes.extend(expanded),
            Err(why) => errors.push(place.fault(&id, why)),
        }
    }
    Error::all(errors)?;
    Ok(probes)
}

/// Checks what the types cannot, and gives every probe the same shape: a list of variants.
fn check(definition: &mut Definition) -> Result<(), String> {
    for (index, variant) in definition.variant.iter_mut().enumerate() {
        variant
            .name
            .get_or_insert_with(|| (index + 1).to_string().into());
    }
    match (definition.source.take(), definition.variant.is_empty()) {
        (Some(source), true) => definition.variant.push(Variant {
            source,
            ..Variant::default()
        }),
        (None, false) => {}
        (Some(_), false) => return Err("give `source` or `variant`, not both".into()),
        (None, true) => return Err("it needs a `source` or a `variant`".into()),
    }
    if definition.limit.is_some_and(|limit| limit.min > limit.max) {
        return Err("the limit's `min` is above its `max`".into());
    }
    if definition.limit.is_some() && definition.operands.is_some() {
        return Err("an operation cannot have a `limit`".into());
    }
    if definition.operands.is_none()
        && (!definition.optional.is_empty() || definition.harness.is_some())
    {
        return Err(
            "`optional` and `harness` are for operations; add `operands`, which may be `{}`".into(),
        );
    }
    let mut later = HashSet::new();
    for variant in definition.variant.iter().rev() {
        let name = variant.label();
        check_variant(definition, variant, &later)
            .map_err(|why| format!("variant `{name}`: {why}"))?;
        later.insert(name);
    }
    check_declarations(definition)
}

fn check_declarations(definition: &Definition) -> Result<(), String> {
    let of_variants = definition.variant.iter().flat_map(|variant| &variant.fits);
    let names = definition.parameters();
    for (name, text) in definition
        .takes
        .iter()
        .chain(&definition.fits)
        .chain(of_variants)
    {
        if !matches!(
            definition.lang,
            None | Some(Lang::Amdgcn | Lang::AmdgcnCpp | Lang::Ptx)
        ) {
            return Err("`takes` and `fits` are for AMD assembly and PTX".into());
        }
        if !names.contains(name) {
            return Err(Error::unknown("operand", name, &names).to_string());
        }
        // One that is a template is read when it is used, and by `lint`.
        if !text.contains('{') {
            text.parse::<Kind>()
                .map_err(|why| format!("operand `{name}`: {why}"))?;
        }
    }
    Ok(())
}

fn check_variant(
    definition: &Definition,
    variant: &Variant,
    later: &HashSet<&str>,
) -> Result<(), String> {
    if later.contains(variant.label()) {
        return Err("the name is used twice".into());
    }
    if let Some(name) = variant
        .supersedes
        .iter()
        .find(|name| !later.contains(&***name))
    {
        return Err(Error::unknown("later variant", name, later).to_string());
    }
    let operands = || definition.all_operands().map(|(name, _)| name);
    if let Some(name) = variant
        .operands
        .keys()
        .find(|name| !operands().any(|known| known == *name))
    {
        return Err(Error::unknown("operand", name, operands()).to_string());
    }
    if let Some(name) = operands()
        .chain(variant.scratch.keys())
        .find(|name| !is_word(name))
    {
        return Err(format!(
            "the operand name `{name}` is not made of letters, digits and `_`"
        ));
    }
    if let Some(when) = &variant.when {
        Expression::parse(when).map_err(|error| error.to_string())?;
    }
    Ok(())
}

fn is_word(name: &str) -> bool {
    !name.is_empty() && name.chars().all(crate::text::is_name_char)
}

fn expand(definition: Definition, place: &Place, room: usize) -> Result<Vec<Probe>, String> {
    let lang = definition.lang.ok_or("it needs a `lang`")?;
    let count = definition
        .params
        .values()
        .try_fold(1usize, |count, values| count.checked_mul(values.len()));
    let count = count.filter(|&count| count <= room).ok_or(format!(
        "its parameters pass the limit of {MAX_PROBES} probes a file"
    ))?;
    if count == 0 {
        return Err("a parameter has no values".into());
    }
    let definition = Arc::new(definition);
    let probes = (0..count).map(|mut number| {
        let mut params = BTreeMap::new();
        for (name, values) in definition.params.iter().rev() {
            params.insert(name.clone(), values[number % values.len()].clone());
            number /= values.len();
        }
        instance(&definition, lang, params, place)
    });
    probes.collect()
}

fn instance(
    definition: &Arc<Definition>,
    lang: Lang,
    params: BTreeMap<String, serde_json::Value>,
    place: &Place,
) -> Result<Probe, String> {
    let scope = jinja::param_scope(&params);
    let fill = |text: &String| {
        if params.is_empty() {
            Ok(text.clone())
        } else {
            jinja::render(text, &scope)
        }
    };
    let mut id = fill(&definition.id)?;
    if !definition.id.contains('{') {
        for name in definition.params.keys() {
            id += &format!(".{}", scope[name]);
        }
    }
    if !id.split(['.', '-']).all(is_word) {
        return Err(format!(
            "the id `{id}` is not made of letters, digits and `_`, in parts joined by dots"
        ));
    }
    Ok(Probe {
        doc: fill(&definition.doc)?,
        args: definition.args.iter().map(fill).collect::<Result<_, _>>()?,
        same_as: definition.same_as.as_ref().map(fill).transpose()?,
        params,
        ..Probe::new(&id, lang, definition.clone(), place.clone())
    })
}
