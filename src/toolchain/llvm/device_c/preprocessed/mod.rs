//! The functions that got no code, for a compiler that prints no syntax tree. They are found in the
//! preprocessed source, and the line table of its output tells which of them were compiled.

mod definitions;
mod tokens;

use super::uncalled::{KEEP, Uncalled, bound_to_targets, is_bound};
use definitions::Definitions;
use std::ops::RangeInclusive;
use tokens::Token;

/// Whether an output has code from between two places, each a line and a column, of a file.
pub(crate) type HasCode<'a> = dyn Fn(&str, RangeInclusive<(usize, usize)>) -> bool + 'a;

/// The input's own functions that an output leaves unjudged.
pub(crate) struct Unjudged {
    /// The text with each marked to be compiled, if any can be.
    pub kept: Option<String>,
    /// All of them, for when no more can be compiled.
    pub left: Uncalled,
}

impl Unjudged {
    pub(crate) fn in_text(text: &str, has_code: &HasCode) -> Self {
        let tokens = tokens::tokens(text);
        let Definitions {
            functions, extents, ..
        } = Definitions::among(&tokens);
        let own = Vec::from_iter(tokens.iter().filter(|token| token.is_own));
        let bound = bound_to_targets(&functions);
        let (mut marks, mut left) = (Vec::new(), Uncalled::default());
        for (function, extent) in functions.iter().zip(&extents) {
            let Some(all) = tokens.get(extent.tokens.clone()).filter(|it| it[0].is_own) else {
                continue;
            };
            // `#line` can move a part of it.
            let mut parts = all.chunk_by(|a, b| a.file == b.file && a.place.0 <= b.place.0);
            if parts.any(|it| has_code(it[0].file, it[0].place..=it[it.len() - 1].place)) {
                continue;
            }
            let name = function.name.as_str();
            let is_bound = is_bound(function, &bound) && !extent.is_constexpr;
            let is_named = |token: &&&Token| token.text == name;
            let is_named_elsewhere = function.is_special || own.iter().filter(is_named).count() > 1;
            let is_called = || functions.iter().any(|other| other.calls.contains(name));
            // Portable code can be used and yet leave no trace.
            let may_be_folded = function.is_for_host
                || extent.is_constexpr
                || function.is_in_function
                || function.is_in_template && !function.is_kernel && is_named_elsewhere
                || !function.is_special && !function.is_kernel && is_called();
            if !is_bound && may_be_folded || function.is_in_template && function.is_in_function {
                continue;
            }
            let may_have_instance = !function.is_in_template || is_named_elsewhere;
            marks.extend(extent.mark.filter(|_| may_have_instance));
            left.leave_out(function, is_bound);
        }
        marks.sort_unstable();
        let keep = |mut text: String, &mark: &usize| {
            text.insert_str(tokens[mark].offset, KEEP);
            text
        };
        let kept = (!marks.is_empty()).then(|| marks.iter().rev().fold(text.into(), keep));
        Self { kept, left }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_definition_is_found_by_its_name() {
        for (source, expected) in [
            (
                "static DEVICE void f(int a = {}) { char c = '{'; g(\"}\"); }",
                "f",
            ),
            (
                "DEVICE void f(); DEVICE int v[] = {1}; DEVICE S s{2}; DEVICE S t = g(S{1});",
                "",
            ),
            (
                "namespace a { extern \"C\" { DEVICE auto f() -> decltype(g(1)) {} } }",
                "f",
            ),
            (
                "template <class T = A<h(1)>, bool = (1 > 2)> DEVICE B<g(1)> f(T) noexcept(1) {}",
                "f",
            ),
            ("template <int N> enable_if_t<N < 4> DEVICE f() {}", "f"),
            (
                "template <> DEVICE void f<1>() { g(R\"x(\")\n})x\", 1'000); }",
                "f",
            ),
            (
                "struct S : B<1> { public: DEVICE S() : a{1}, b(2), c{} {} DEVICE int g() const {} };",
                "S g",
            ),
            (
                "struct alignas(8) S : B { DEVICE S &operator=(S) {} };",
                "operator",
            ),
            (
                "void host() { run([=] DEVICE (int i) { a[i] = 1; }); run([] {}); }",
                "operator()",
            ),
            (
                "DEVICE void f() { auto &[a, b] = c; [[likely]] {} auto l = [&] {}; }",
                "f operator()",
            ),
        ] {
            let text = source.replace("DEVICE", "__attribute__((device))");
            let found = Definitions::among(&tokens::tokens(&text)).functions;
            let names = Vec::from_iter(found.iter().map(|it| it.name.as_str()));
            assert_eq!(names.join(" "), expected, "{source}");
        }
    }

    #[test]
    fn brackets_that_do_not_match_cause_no_panic() {
        let text =
            "# 1 \"a\"\ntemplate <int> __attribute__((device)) S::S() : a{[] { asm(\"é\"); }} {}";
        for (at, _) in text.char_indices() {
            for part in [&text[..at], &text[at..]] {
                assert!(Unjudged::in_text(part, &|_, _| true).kept.is_none());
            }
        }
    }
}
