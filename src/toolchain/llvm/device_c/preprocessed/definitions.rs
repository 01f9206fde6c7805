//! Finds the definitions of device functions among tokens. The compiler has accepted them, and each
//! has an attribute that marks it, so matching brackets is enough.

use super::tokens::Token;
use crate::toolchain::llvm::device_c::tree::{Function, Place};
use std::ops::Range;

/// Each takes brackets, and names no function.
const NOT_NAMES: [&str; 10] = [
    "__attribute__",
    "alignas",
    "decltype",
    "explicit",
    "noexcept",
    "requires",
    "sizeof",
    "throw",
    "__decltype",
    "__typeof__",
];

/// Where a function is among the tokens.
pub(super) struct Extent {
    pub tokens: Range<usize>,
    /// The token before which an attribute has it compiled, or each of its instances. A member of a
    /// class template has none, since that would instantiate it.
    pub mark: Option<usize>,
    pub is_constexpr: bool,
}

#[derive(Default)]
pub(super) struct Definitions {
    pub functions: Vec<Function>,
    pub extents: Vec<Extent>,
    templates: Vec<Range<usize>>,
}

impl Definitions {
    pub(super) fn among(tokens: &[Token]) -> Self {
        let mut all = Self::default();
        let mut scopes = vec![(0..tokens.len(), false)];
        while let Some((scope, is_template)) = scopes.pop() {
            for (head, body) in blocks(tokens, scope) {
                let opens_template = |it: &[Token]| {
                    (it[0].text, it[1].text) == ("template", "<") && it[2].text != ">"
                };
                let is_in_template =
                    is_template || tokens[head.clone()].windows(3).any(opens_template);
                all.templates.extend(is_in_template.then(|| body.clone()));
                let mark = attribute(tokens, head.clone(), "device");
                let is_marked = mark.or(attribute(tokens, head.clone(), "global")).is_some();
                match is_marked.then(|| name(tokens, head.clone())).flatten() {
                    Some(name) => {
                        let mark = mark.filter(|_| !is_template);
                        all.add(tokens, head, body, name, mark).is_in_template = is_in_template;
                    }
                    None => scopes.push((body, is_in_template)),
                }
            }
        }
        for start in (1..tokens.len()).filter(|&start| tokens[start].is_own) {
            all.add_lambda(tokens, start);
        }
        all
    }

    /// Adds the lambda that starts at a token, if one does and it is for the device.
    fn add_lambda(&mut self, tokens: &[Token], start: usize) -> Option<()> {
        let follows = ["=", "(", ",", "{", "}", ";", "return"].contains(&tokens[start - 1].text);
        (follows && tokens[start].text == "[" && tokens.get(start + 1)?.text != "[")
            .then_some(())?;
        let ends_head = |&at: &usize| ["{", "}", ")", ";", "="].contains(&tokens[at].text);
        let open = outermost(tokens, start..tokens.len()).find(ends_head)?;
        let is_for_device = attribute(tokens, start..open, "device").is_some()
            || self.extents.iter().any(|it| it.tokens.contains(&start));
        (tokens[open].text == "{" && is_for_device).then_some(())?;
        let is_in_template = self.templates.iter().any(|it| it.contains(&start));
        let body = open + 1..tokens[open].end;
        let lambda = self.add(tokens, start..open, body, "operator()", None);
        (lambda.is_in_function, lambda.is_in_template) = (true, is_in_template);
        Some(())
    }

    fn add(
        &mut self,
        tokens: &[Token],
        head: Range<usize>,
        body: Range<usize>,
        name: &str,
        mark: Option<usize>,
    ) -> &mut Function {
        let whole = &tokens[head.end..body.end.max(head.end)];
        let calls = whole
            .windows(2)
            .filter(|pair| ["(", "<"].contains(&pair[1].text));
        let calls = calls.map(|pair| pair[0]).filter(Token::is_name);
        let Token { is_own, place, .. } = tokens[head.start];
        let has = |name| attribute(tokens, head.clone(), name).is_some();
        self.functions.push(Function {
            name: name.into(),
            place: Place {
                is_own,
                line: place.0,
                column: place.1,
            },
            is_special: name.starts_with("operator"),
            is_kernel: has("global"),
            is_for_host: has("host"),
            has_assembly: (whole.iter()).any(|it| ["asm", "__asm", "__asm__"].contains(&it.text)),
            calls: calls.map(|token| token.text.into()).collect(),
            ..Function::default()
        });
        let mut words = outermost(tokens, head.clone()).map(|at| tokens[at].text);
        self.extents.push(Extent {
            tokens: head.start..body.end + 1,
            mark,
            is_constexpr: words.any(|word| word == "constexpr" || word == "consteval"),
        });
        self.functions.last_mut().expect("one was just added")
    }
}

/// The tokens of a range that are in no brackets. An opening bracket stands for all that it holds.
fn outermost(tokens: &[Token], range: Range<usize>) -> impl Iterator<Item = usize> {
    let next = |&at: &usize| Some(tokens.get(at)?.end + 1);
    std::iter::successors(Some(range.start), next).take_while(move |&at| at < range.end)
}

/// What each pair of braces in a scope follows, and what it holds.
fn blocks(tokens: &[Token], scope: Range<usize>) -> Vec<(Range<usize>, Range<usize>)> {
    let (mut blocks, mut start, mut has_initialisers) = (Vec::new(), scope.start, false);
    for at in outermost(tokens, scope) {
        let before = tokens[at.saturating_sub(1)];
        match tokens[at].text {
            ":" if [")", "noexcept"].contains(&before.text) => has_initialisers = true,
            ":" if ["public", "protected", "private"].contains(&before.text) => start = at + 1,
            "{" if has_initialisers && (before.is_name() || before.text == ">") && {
                // A class's body ends its declaration, and a member's initialiser does not.
                let after = tokens.get(tokens[at].end + 1);
                after.is_some_and(|after| [",", "{", "."].contains(&after.text))
            } => {}
            text @ ("{" | ";") => {
                blocks.extend((text == "{").then(|| (start..at, at + 1..tokens[at].end)));
                (start, has_initialisers) = (tokens[at].end + 1, false);
            }
            _ => {}
        }
    }
    blocks
}

/// Where a declaration has `__attribute__((name))`.
fn attribute(tokens: &[Token], head: Range<usize>, name: &str) -> Option<usize> {
    outermost(tokens, head).find(|&at| {
        let list = || tokens.get(at + 1..tokens.get(at + 1)?.end);
        let has_it = |list: &[Token]| list.iter().any(|it| it.text.trim_matches('_') == name);
        tokens[at].text == "__attribute__" && list().is_some_and(has_it)
    })
}

/// The name that a head defines, unless it is that of a variable or a lambda.
fn name<'a>(tokens: &[Token<'a>], head: Range<usize>) -> Option<&'a str> {
    let (mut name, mut last_word, mut angles) = (None, "", 0);
    for at in outermost(tokens, head.clone()) {
        match tokens[at].text {
            "operator" => return Some("operator"),
            "<" => angles += 1,
            ">" => angles -= 1,
            // After `N < 4` in a template's arguments the count is off, but an attribute is outside.
            "__attribute__" => (angles, last_word) = (0, "__attribute__"),
            _ if angles > 0 => {}
            "=" => return None,
            "(" if name.is_none() && !NOT_NAMES.contains(&last_word) => name = Some(last_word),
            ":" | "->" | "requires" if name.is_some() => break,
            word if tokens[at].is_name() => last_word = word,
            _ => {}
        }
    }
    // With brackets that were misread, it is still a function if it has parameters.
    let has_parameters = tokens[head.end - 1].text == ")" || angles > 0;
    name.or(has_parameters.then_some("(unnamed)"))
}
