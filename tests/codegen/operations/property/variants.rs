//! Each variant that a chip has gets through `gen`, whose analysis must know its instructions.

use super::{Use, draw, operations};
use crate::common::{probe, sharing_prober};
use asmcaps::{Catalogue, Lang, Oracle};

const CONFIGS: &str = "gfx803,gfx900,gfx908,gfx942,gfx950,gfx1010:wave=64,gfx1030,gfx1100,gfx1100:wave=64,gfx1201,gfx1201:wave=64,gfx1250";

/// One in the range of each variant of `lane_xor`.
const DISTANCES: [u32; 12] = [0, 1, 4, 7, 8, 9, 12, 15, 16, 32, 33, 48];

#[test]
#[ignore = "needs a rustc with the AMDGPU back end"]
fn every_variant_is_generated_on_each_chip_that_has_it() {
    let oracle = Oracle::live(sharing_prober("rustc"), Catalogue::builtin());
    let config = |name: &str| oracle.prober().target_database().config(name).unwrap();
    let operations = operations(&oracle, Lang::Amdgcn, &config("gfx942"));
    let all = Catalogue::builtin().only(["op.*"]).unwrap();
    let (mut generated, mut faults) = (0, Vec::new());
    for row in &probe(oracle.prober(), &all, CONFIGS).configs {
        let config = config(&row.name);
        for (id, names) in &operations {
            let Some(cell) = row.results.get(id.as_str()) else {
                continue;
            };
            let (id, plain) = (id.clone(), draw::plain(id, names));
            let each = Use {
                id,
                asked: plain.clone(),
                plain,
            };
            for variant in cell.variant.iter().chain(&cell.fallbacks) {
                let generate = |distance: &u32| {
                    let mut operands = each.plain.clone();
                    for operand in operands.iter_mut().filter(|it| it.name == "distance") {
                        operand.text = distance.to_string();
                    }
                    let template = each.template(&operands).variant(&each.id, &**variant);
                    oracle.generate(&template, &config).map(drop)
                };
                match DISTANCES.iter().any(|it| generate(it).is_ok()) {
                    true => generated += 1,
                    false => faults.push(format!(
                        "{config} {} {variant}: {:?}",
                        each.id,
                        generate(&0)
                    )),
                }
            }
        }
    }
    println!("{generated} variants generated");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(generated > operations.len() * 10, "only {generated}");
}
