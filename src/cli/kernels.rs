//! A table of kernels and their resources.

use asmcaps::matrix::Resources;
use asmcaps::plumbing::printable;

/// The name comes last, for it can be very long. Columns with nothing in them are left out.
pub fn table(kernels: Vec<(Option<&Resources>, String)>) -> String {
    if kernels.is_empty() {
        return String::new();
    }
    let header = [
        "registers",
        "agprs",
        "sgprs",
        "spills",
        "scratch",
        "shared",
        "threads",
        "occupancy",
        "limited by",
    ];
    let mut rows = vec![header.map(String::from)];
    rows.extend(
        kernels
            .iter()
            .map(|(it, _)| it.map(row).unwrap_or_default()),
    );
    let widths: [usize; 9] = std::array::from_fn(|column| {
        let widest = rows[1..]
            .iter()
            .map(|row| row[column].len())
            .max()
            .filter(|&it| it > 0);
        widest.map_or(0, |widest| widest.max(header[column].len()) + 2)
    });
    let names =
        std::iter::once("kernel".into()).chain(kernels.iter().map(|(_, name)| name.clone()));
    let line = |(row, name): (&[String; 9], String)| {
        let cells = row.iter().zip(widths).filter(|(_, width)| *width > 0);
        let cells = String::from_iter(cells.map(|(text, width)| format!("{text:width$}")));
        format!("  {cells}{}\n", printable(&name))
    };
    // A list of names needs no header.
    let lines = rows.iter().zip(names).skip(usize::from(widths == [0; 9]));
    lines.map(line).collect()
}

fn row(kernel: &Resources) -> [String; 9] {
    let shown = |number: Option<u32>| number.map(|it| it.to_string()).unwrap_or_default();
    let spills = match (
        kernel.spills.or(kernel.spill_instructions),
        kernel.sgpr_spills,
    ) {
        (vector, Some(scalar @ 1..)) => format!("{}+{scalar}s", vector.unwrap_or(0)),
        (vector, _) => shown(vector),
    };
    let occupancy = kernel.occupancy.as_ref();
    let limits = occupancy
        .iter()
        .flat_map(|it| &it.limited_by)
        .map(ToString::to_string);
    [
        kernel.registers.to_string(),
        shown(kernel.agprs.filter(|&agprs| agprs > 0)),
        shown(kernel.sgprs),
        spills,
        format!(
            "{}{}",
            kernel.scratch_bytes,
            if kernel.dynamic_stack { "+" } else { "" }
        ),
        kernel.shared_bytes.to_string(),
        shown(occupancy.map(|it| it.threads)),
        occupancy.map_or(String::new(), |it| format!("{}/{}", it.waves, it.max_waves)),
        Vec::from_iter(limits).join(", "),
    ]
}
