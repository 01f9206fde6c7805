//! Whatever its operands, a use of an operation is refused or encodes what was asked.
//!
//! `ASMCAPS_TEST_DRAWS` sets how many uses are drawn for each operand of each operation.

mod draw;
mod judge;
mod ptx;
mod variants;

use super::output;
use crate::common::{Sandbox, sharing_prober};
use asmcaps::codegen::Generated;
use asmcaps::{Catalogue, Config, Error, Lang, Oracle, Template};
use draw::{Meaning, Operand, SYMBOLS};
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::collections::{BTreeMap, BTreeSet, HashMap};

const CHIPS: [&str; 7] = [
    "gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250",
];

const PADDING: [&str; 6] = [
    "s_nop",
    "v_nop",
    "s_waitcnt_depctr",
    "s_wait_alu",
    "s_wait_xcnt",
    "v_cmp_eq_u32_e64 null",
];

fn seeded() -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32])
}

fn draws(default: usize) -> usize {
    std::env::var("ASMCAPS_TEST_DRAWS").map_or(default, |count| count.parse().unwrap())
}

/// The operations of a language, each with its operands' names as an error lists them.
fn operations(oracle: &Oracle, lang: Lang, config: &Config) -> Vec<(String, Vec<String>)> {
    let probes = oracle.catalogue().probes();
    let own = probes
        .iter()
        .filter(|probe| probe.is_operation() && probe.lang() == lang);
    own.map(|probe| {
        let text = format!("{{{{ emit('{}', unknown=0) }}}}", probe.id());
        let error = oracle
            .generate(&Template::from_text("names", lang, text), config)
            .unwrap_err()
            .to_string();
        let names = error.rsplit_once("it takes:").unwrap().1.split([' ', ',']);
        (
            probe.id().into(),
            names
                .filter(|name| !name.is_empty())
                .map(String::from)
                .collect(),
        )
    })
    .collect()
}

struct Use {
    id: String,
    /// The one wave size that its operands are for, if they hold a lane mask.
    wave: Option<i64>,
    plain: Vec<Operand>,
    asked: Vec<Operand>,
}

fn arguments(operands: &[Operand]) -> String {
    let each = operands
        .iter()
        .map(|operand| format!("{}=\"{}\"", operand.name, operand.text));
    each.collect::<Vec<_>>().join(", ")
}

impl Use {
    fn template(&self, operands: &[Operand]) -> Template {
        let text = format!(
            "{SYMBOLS}{{{{ emit('{}', {}) }}}}",
            self.id,
            arguments(operands)
        );
        let template = Template::from_text("use", Lang::Amdgcn, text);
        // Nothing may run into it.
        match self.id == "op.code_end" {
            true => template.allow("unfollowed"),
            false => template,
        }
    }

    fn invocation(&self) -> String {
        format!("{} {}", self.id.replace('.', "_"), arguments(&self.asked))
    }

    /// A macro cannot see the type in a `test`, so it takes a constant of either kind.
    fn is_beyond_macros(&self) -> bool {
        let is_float = |operand: &Operand| matches!(operand.meaning, Meaning::Float(_));
        ["op.cmpx", "op.compare"].contains(&&*self.id) && self.asked.iter().any(is_float)
    }

    /// The plain operands, but for those that choose the instructions.
    fn reference(&self) -> Vec<Operand> {
        let mut operands = self.plain.clone();
        for (operand, asked) in operands.iter_mut().zip(&self.asked) {
            match asked.meaning {
                Meaning::Flag(true) => operand.text = "1".into(),
                Meaning::Dpp(fields) if !fields.is_empty() => operand.text = "row_mirror".into(),
                Meaning::Text(test) if operand.name == "test" => operand.text = test.into(),
                Meaning::Integer(distance) if operand.name == "distance" => {
                    operand.text = distance.to_string();
                }
                _ => {}
            }
        }
        operands
    }

    /// The reference; then, where variants differ in the kinds that they take, the same with stand-ins.
    fn references(&self) -> Vec<Vec<Operand>> {
        let mut all = vec![self.reference()];
        if ["op.copy_b32", "op.compare"].contains(&&*self.id) {
            for (index, (plain, asked)) in self.plain.iter().zip(&self.asked).enumerate() {
                let text = draw::stand_in(plain, asked);
                for mut operands in all.clone().into_iter().filter(|_| text != plain.text) {
                    operands[index].text = text.clone();
                    all.push(operands);
                }
            }
        }
        all
    }

    /// A reference's code with each stand-in spelled as the plain operand.
    fn without_stand_ins(&self, code: &[String]) -> Vec<String> {
        let (plain, last) = (self.reference(), self.references().pop().unwrap());
        let restore = |line: &String| {
            let pairs = last.iter().zip(&plain);
            pairs.fold(line.clone(), |line, (from, to)| {
                line.replace(&from.text, &to.text)
            })
        };
        code.iter().map(restore).collect()
    }

    fn is_for(&self, config: &Config) -> bool {
        self.wave.is_none_or(|wave| wave == wave_of(config))
    }
}

fn wave_of(config: &Config) -> i64 {
    config.flag("wave").unwrap().parse().unwrap()
}

/// What llvm-objdump reads in the bytes that each source assembles to, less the padding, which
/// depends on the operands and on whether the use is a macro.
fn disassemble(chip: &str, prelude: &str, sources: &[&str]) -> Vec<Vec<String>> {
    let sandbox = Sandbox::sharing();
    let object = sandbox.path("uses.o").display().to_string();
    let labelled = sources
        .iter()
        .enumerate()
        .map(|(index, source)| format!("use_{index}:\n{source}\n"));
    let arguments = [
        "-triple=amdgcn-amd-amdhsa",
        &format!("-mcpu={chip}"),
        "-filetype=obj",
        "-o",
        &object,
    ];
    output(
        "llvm-mc-22",
        &arguments.map(String::from),
        &(prelude.to_owned() + &labelled.collect::<String>()),
    );
    let mut code: Vec<Vec<String>> = Vec::new();
    for line in output("llvm-objdump-22", &["-d".into(), object], "").lines() {
        if line.contains("<use_") && line.ends_with(':') {
            code.push(Vec::new());
        } else if let Some((text, _)) = line.split_once("//")
            && !PADDING.iter().any(|it| text.trim().starts_with(it))
        {
            // A branch by 0 may reach the next use, and is then printed with its label.
            let text = text.replace(&format!("use_{}", code.len()), "0");
            code.last_mut()
                .unwrap()
                .push(text.split("/*").next().unwrap().trim().into());
        }
    }
    assert_eq!(code.len(), sources.len());
    code
}

/// The uses whose invocation the assembler takes.
fn accepted_as_macros(chip: &str, macros: &str, uses: &[Use]) -> Vec<usize> {
    let text: String = uses.iter().map(|each| each.invocation() + "\n").collect();
    let assembler = duct::cmd!(
        "llvm-mc-22",
        "-triple=amdgcn-amd-amdhsa",
        format!("-mcpu={chip}"),
        "-filetype=null"
    );
    let ran = assembler
        .stdin_bytes(format!("{macros}{text}"))
        .stderr_capture()
        .unchecked()
        .run()
        .unwrap();
    let first = macros.lines().count() + 1;
    let log = String::from_utf8(ran.stderr).unwrap();
    let blamed = log.lines().filter_map(|line| {
        line.strip_prefix("<stdin>:")?
            .split(':')
            .next()?
            .parse::<usize>()
            .ok()
    });
    let blamed: BTreeSet<usize> = blamed.collect();
    (0..uses.len())
        .filter(|index| !blamed.contains(&(first + index)))
        .collect()
}

#[derive(Debug, Default)]
struct Counts {
    encoded: usize,
    refused_on_every_chip: usize,
    refused_on_this_chip: usize,
    encoded_as_macros: usize,
    refused_as_macros: usize,
}

/// Tries every use on one chip. Returns those that their declarations refuse, or that the chip has no answer for.
fn try_on(
    oracle: &Oracle,
    chip: &str,
    uses: &[Use],
    counts: &mut Counts,
    faults: &mut Vec<String>,
) -> BTreeMap<usize, Option<String>> {
    let config = oracle.prober().target_database().config(chip).unwrap();
    let variant_of = |generated: &Generated| {
        generated
            .variants
            .values()
            .flatten()
            .next()
            .unwrap()
            .clone()
    };
    let mut plain = HashMap::new();
    let mut reference = |each: &Use, variant: Option<String>| {
        each.references().into_iter().find_map(|operands| {
            let key = (each.id.clone(), variant.clone(), arguments(&operands));
            let generate = || {
                let template = variant
                    .iter()
                    .fold(each.template(&operands), |template, name| {
                        template.variant(&each.id, name)
                    });
                oracle
                    .generate(&template, &config)
                    .map(|generated| generated.source)
                    .ok()
            };
            plain.entry(key).or_insert_with(generate).clone()
        })
    };
    let (mut refusals, mut accepted) = (BTreeMap::new(), Vec::new());
    for (index, each) in uses.iter().enumerate() {
        if !each.is_for(&config) || reference(each, None).is_none() {
            refusals.insert(index, None);
            continue;
        }
        match oracle.generate(&each.template(&each.asked), &config) {
            Ok(generated) => {
                counts.encoded += 1;
                accepted.push((
                    each,
                    reference(each, Some(variant_of(&generated))).unwrap(),
                    generated.source,
                ));
            }
            Err(Error::Unsupported(_)) => counts.refused_on_this_chip += 1,
            Err(Error::At {
                line: 3, message, ..
            }) => {
                counts.refused_on_every_chip += 1;
                refusals.insert(index, Some(message));
            }
            Err(error) => panic!("{} on {chip}: {error}", each.invocation()),
        }
    }
    let macros = oracle.macros(&config).unwrap() + SYMBOLS;
    let mut as_macros = accepted_as_macros(chip, &macros, uses);
    as_macros.retain(|&index| uses[index].is_for(&config));
    let answerable = uses.len() - refusals.values().filter(|why| why.is_none()).count();
    counts.encoded_as_macros += as_macros.len();
    counts.refused_as_macros += answerable - as_macros.len();
    as_macros.retain(|&index| !uses[index].is_beyond_macros());
    accepted.extend(as_macros.iter().map(|&index| {
        (
            &uses[index],
            reference(&uses[index], None)
                .unwrap_or_else(|| panic!("only the macro takes {}", uses[index].invocation())),
            uses[index].invocation(),
        )
    }));

    let sources: Vec<&str> = accepted
        .iter()
        .flat_map(|(_, reference, source)| [&**reference, source])
        .collect();
    for ((each, _, source), code) in accepted
        .iter()
        .zip(disassemble(chip, &macros, &sources).chunks(2))
    {
        let counter = config.target().facts.get(&format!(
            "{}_counter_max",
            each.id.trim_start_matches("op.wait_")
        ));
        if !judge::is_right(
            &each.id,
            &each.plain,
            &each.asked,
            &each.without_stand_ins(&code[0]),
            &code[1],
            counter.and_then(|most| most.as_int()).unwrap_or(0),
        ) {
            let form = if source.starts_with("op_") {
                "macro"
            } else {
                "template"
            };
            faults.push(format!(
                "{chip} {form} {}: {:?}",
                each.invocation(),
                code[1]
            ));
        }
    }
    refusals
}

#[test]
#[ignore = "needs llvm-22 and a rustc with the AMDGPU back end"]
fn an_amd_use_is_refused_or_encodes_what_was_asked() {
    let oracle = Oracle::live(sharing_prober("rustc"), Catalogue::builtin());
    let operations = operations(
        &oracle,
        Lang::Amdgcn,
        &oracle.prober().target_database().config("gfx942").unwrap(),
    );
    let (mut random, mut uses) = (seeded(), Vec::new());
    for (id, names) in &operations {
        let has_mask = names.iter().any(|name| name == "mask");
        // An operation with more operands has more ways to go wrong.
        for _ in 0..(draws(2) * names.len()).max(1) {
            let wave = has_mask.then(|| draw::pick(&mut random, &[32, 64]));
            let plain = draw::plain(id, names, wave.unwrap_or(64));
            uses.push(Use {
                id: id.clone(),
                wave,
                asked: draw::changed(&mut random, &plain),
                plain,
            });
        }
    }
    super::probe_operations("rustc", &CHIPS);
    let (mut counts, mut faults) = (Counts::default(), Vec::new());
    let refusals = CHIPS.map(|chip| try_on(&oracle, chip, &uses, &mut counts, &mut faults));
    for (index, each) in uses.iter().enumerate() {
        let answers = refusals
            .iter()
            .map(|chip| chip.get(&index))
            .filter(|answer| *answer != Some(&None));
        let answers: BTreeSet<_> = answers.collect();
        if answers.len() > 1 {
            faults.push(format!(
                "{} is refused unevenly: {answers:?}",
                each.invocation()
            ));
        }
    }
    println!(
        "{} operations, {} uses, {} chips: {counts:?}",
        operations.len(),
        uses.len(),
        CHIPS.len()
    );
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults.join("\n")
    );
    assert!(
        counts
            .encoded
            .min(counts.refused_on_every_chip)
            .min(counts.encoded_as_macros)
            > uses.len()
    );
}
