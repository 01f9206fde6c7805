//! Reads what mlir-opt prints: the input in its generic form, and the lowered module.

use crate::text::is_identifier;
use crate::toolchain::llvm::ir::module::{DISCARDABLE, unescape};
use crate::toolchain::nvidia::nvptx;
use crate::toolchain::{Job, Reads};

pub(super) fn not_one_module(count: usize) -> String {
    match count {
        0 => "was given no gpu.module at the top level".into(),
        _ => format!("was given {count} gpu.modules, and needs exactly one"),
    }
}

/// The target that the one `gpu.module` names, which must be the config's.
pub(super) fn own_target<'a>(job: &Job, generic: &'a str) -> Result<Option<&'a str>, String> {
    let modules: Vec<&str> = generic
        .lines()
        .filter(|line| line.trim_start().starts_with("\"gpu.module\""))
        .collect();
    let module = match modules[..] {
        // One of the user's passes may make it.
        [] => return Ok(None),
        [module] => module,
        _ => return Err(not_one_module(modules.len())),
    };
    let target = match module
        .split_once("targets = [")
        .map_or(Vec::new(), |(_, list)| list_items(list))[..]
    {
        [] => return Ok(None),
        [target] if target.starts_with("#nvvm.target") => target,
        [target] => {
            return Err(format!(
                "was given a gpu.module whose target is not NVVM: {target}"
            ));
        }
        ref several => {
            return Err(format!(
                "was given a gpu.module with {} targets, and needs exactly one: {}",
                several.len(),
                several.join(", ")
            ));
        }
    };
    // A value that is the attribute's default is not printed.
    let value = |key: &str| {
        target
            .split_once(&format!("{key} = "))?
            .1
            .split([',', '>'])
            .next()
            .map(|value| value.trim_matches('"'))
    };
    let config = job.config;
    let is_other_version = config.chosen("ptx").is_some()
        && !value("features")
            .unwrap_or_default()
            .contains(&nvptx::feature(job)?);
    let is_other_chip = value("chip").is_some_and(|chip| chip != config.target().name);
    if is_other_chip || is_other_version || (config.is_on("debug") && value("O") != Some("0")) {
        return Err(format!(
            "was given a gpu.module for {target}, which is not {config}; leave its target out to have it follow --target"
        ));
    }
    Ok(Some(target))
}

/// The libraries that a target attribute names.
pub(super) fn linked_by(target: &str) -> Reads {
    let list = target
        .split_once("link = [")
        .map(|(_, list)| list_items(list));
    let strings = list.into_iter().flatten();
    let paths = strings.filter_map(|item| item.strip_prefix('"')?.strip_suffix('"'));
    Reads {
        files: paths.map(|path| unescape(path).into()).collect(),
        ..Reads::default()
    }
}

/// The module with each function exported that LLVM would drop unjudged, if it has one.
pub(super) fn exporting_unused(generic: &str) -> Option<String> {
    let export = |index: usize, line: &str| {
        let is_function = line.split('"').nth(1)?.ends_with(".func");
        let name = line.split_once("sym_name = \"")?.1.split('"').next()?;
        let mut linkages = DISCARDABLE
            .iter()
            .map(|name| format!("#llvm.linkage<{name}>"));
        let linkage = linkages.find(|linkage| line.contains(linkage))?;
        if !is_function || is_used(generic, name) {
            return None;
        }
        let line = line.replace(&linkage, "#llvm.linkage<external>");
        Some(match is_identifier(name) {
            true => line,
            false => line.replace(
                &format!("sym_name = \"{name}\""),
                &format!("sym_name = \"asmcaps_kept_{index}\""),
            ),
        })
    };
    let lines = generic.lines().enumerate();
    let lines = lines.map(|(index, line)| export(index, line).unwrap_or(line.into()) + "\n");
    Some(String::from_iter(lines)).filter(|exported| exported != generic)
}

/// Whether a symbol is named as a whole, and not as part of a comdat's nested name.
fn is_used(generic: &str, name: &str) -> bool {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_$.".contains(c);
    [format!("@{name}"), format!("@\"{name}\"")]
        .iter()
        .any(|symbol| {
            generic.match_indices(symbol).any(|(at, _)| {
                !generic[..at].ends_with("::")
                    && !generic[at + symbol.len()..].starts_with(is_in_name)
            })
        })
}

/// The items of a printed list, from just after its opening bracket.
fn list_items(list: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0, false);
    for (at, c) in list.char_indices() {
        match c {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ',' | ']' if depth == 0 => {
                items.push(list[start..at].trim());
                start = at + 1;
                if c == ']' {
                    break;
                }
            }
            '<' | '[' | '{' => depth += 1,
            '>' | ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    items.retain(|item| !item.is_empty());
    items
}

/// The text of each object in the lowered module. The rest holds timings, and is dropped.
pub(super) fn assemblies(lowered: &str) -> Vec<String> {
    let binaries = lowered
        .lines()
        .filter(|line| line.trim_start().starts_with("gpu.binary"));
    let strings = binaries.flat_map(|line| line.split("assembly = \"").skip(1));
    strings
        .map(|rest| unescape(rest.split('"').next().unwrap_or_default()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn assembly_is_unescaped() {
        let lowered =
            r#"  gpu.binary @k [#gpu.object<#nvvm.target, assembly = "a\0A\09\22\\0A\C3\A9">]"#;
        assert_eq!(assemblies(lowered), ["a\n\t\"\\0Aé"]);
    }

    #[test]
    fn lists_split_only_at_their_own_commas() {
        assert_eq!(
            list_items(r#"#a<x = "],", y = [1, 2]>, #b]}> ({"#),
            [r#"#a<x = "],", y = [1, 2]>"#, "#b"]
        );
    }
}
