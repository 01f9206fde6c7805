//! What the placed wait states cost.

use super::{idle_states, loops};
use crate::common::{repo, sharing_prober};
use asmcaps::{Catalogue, Oracle, Template};

const WITH_MATRIX_CORES: &str =
    "gfx908 gfx90a gfx942 gfx950 gfx1100 gfx1100:wave=64 gfx1151 gfx1201 gfx1201:wave=64 gfx1250";

fn source(template: &str, chip: &str) -> String {
    let oracle = Oracle::live(sharing_prober("rustc"), Catalogue::builtin());
    let config = oracle.prober().target_database().config(chip).unwrap();
    let template = Template::from_file(repo(template), None).unwrap();
    oracle.generate(&template, &config).unwrap().source
}

#[test]
fn a_4x4_tile_has_no_padding_between_its_multiplies() {
    for chip in WITH_MATRIX_CORES.split(' ') {
        let source = source("tests/fixtures/placing/tile.s.j2", chip);
        let lines = loops(&source, "tile").concat();
        let multiplies = lines
            .iter()
            .filter(|it| it.starts_with("v_mfma") || it.starts_with("v_wmma"));
        assert_eq!(
            (multiplies.count(), idle_states(lines.clone())),
            (16, 0),
            "{chip}: {lines:#?}"
        );
    }
}
