//! The lines by which a preprocessor's output says where its text came from.

/// A line such as `# 12 "a.h" 1`.
pub(crate) struct Marker<'a> {
    pub line: usize,
    /// With its escapes.
    pub file: &'a str,
    flag: Option<&'a str>,
}

impl<'a> Marker<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
        let (file, flags) = rest.rsplit_once('"')?;
        Some(Self {
            line: number.parse().ok()?,
            file,
            flag: flags.split_whitespace().next(),
        })
    }

    /// Whether an included file starts here.
    pub(crate) fn enters(&self) -> bool {
        self.flag == Some("1")
    }

    /// Whether an included file has just ended.
    pub(crate) fn leaves(&self) -> bool {
        self.flag == Some("2")
    }
}

/// The markers of a text, each with its own line number first.
#[derive(Default)]
pub(crate) struct LineMarkers<'a>(Vec<(usize, Marker<'a>)>);

impl<'a> LineMarkers<'a> {
    pub(crate) fn of(input: &'a str) -> Self {
        let lines = input.lines().zip(1..);
        let markers = lines.filter_map(|(line, at)| Some((at, Marker::parse(line)?)));
        Self(markers.collect())
    }

    /// Whether a text is the preprocessor's output.
    pub(super) fn are_in(input: &str) -> bool {
        input.starts_with("# 1 \"")
    }

    /// The file, unless it is the input, and the line from which a line of the output came.
    pub(crate) fn origin(&self, line: usize) -> Option<(Option<&'a str>, usize)> {
        let (at, marker) = self.0[..self.0.partition_point(|(at, _)| *at < line)].last()?;
        let file = Some(marker.file).filter(|file| *file != "<stdin>");
        Some((file, marker.line + line - at - 1))
    }
}
