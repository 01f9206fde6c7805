//! Each variant that a chip has gets through `gen`, whose analysis must know its instructions.

use super::{Use, draw, operations, wave_of};
use crate::common::{probe, sharing_prober};
use asmcaps::{Catalogue, Lang, Oracle};

const CONFIGS: &str = "gfx803,gfx900,gfx908,gfx942,gfx950,gfx1010:wave=64,gfx1030,gfx1100,gfx1100:wave=64,gfx1201,gfx1201:wave=64,gfx1250";

/// Changes to the plain operands, for the variants that do not take those.
const CHANGES: &str = ",distance=0,distance=1,distance=7,distance=8,distance=9,distance=12,distance=15,\
    distance=16,distance=32,distance=33,distance=48,a=1000,b=1000,a=s2 b=s3,src=a1,dst=a0,dst=a0 src=s2,dst=a0 src=a1";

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
            let plain = draw::plain(id, names, wave_of(&config));
            let each = Use {
                id: id.clone(),
                wave: None,
                asked: plain.clone(),
                plain,
            };
            for variant in cell.variant.iter().chain(&cell.fallbacks) {
                let generate = |changes: &str| {
                    let mut operands = each.plain.clone();
                    for (name, text) in changes.split(' ').filter_map(|it| it.split_once('=')) {
                        operands.iter_mut().find(|it| it.name == name)?.text = text.into();
                    }
                    let template = each.template(&operands).variant(id, variant);
                    Some(oracle.generate(&template, &config).map(drop))
                };
                match CHANGES.split(',').filter_map(generate).any(|it| it.is_ok()) {
                    true => generated += 1,
                    false => faults.push(format!("{config} {id} {variant}: {:?}", generate(""))),
                }
            }
        }
    }
    println!("{generated} variants generated");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(generated > operations.len() * 10, "only {generated}");
}
