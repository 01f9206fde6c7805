//! Asks llc which waits and wait states code lacks.

use super::chip::Chip;
use super::gaps::{Addition, Gap, Spaced, mnemonic};
use super::program::Program;
use super::run;
use regex::Regex;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

/// A function's name, whether it is a kernel, and its lines of machine IR.
pub type Body<'a> = (&'a str, bool, Vec<&'a str>);

fn assembly(chip: Chip, start: &str, bodies: &[Body]) -> String {
    let (mut module, mut functions) = (String::from("--- |\n"), String::new());
    for (name, is_kernel, lines) in bodies {
        let convention = if *is_kernel { "amdgpu_kernel" } else { "" };
        module += &format!("  define {convention} void @{name}() #0 {{ ret void }}\n");
        functions += &format!(
            "---\nname: {name}\nmachineFunctionInfo:\n  isEntryFunction: {is_kernel}\nbody: |\n"
        );
        for line in lines.iter().filter(|line| !line.is_empty()) {
            functions.extend(["  ", line, "\n"]);
        }
        functions += "...\n";
    }
    // Small groups may have every register, and strictfp keeps llc from setting the rounding mode.
    module += "  attributes #0 = { strictfp \"amdgpu-flat-work-group-size\"=\"1,64\" }\n...\n";
    // At -O0, and with every branch in reach, the passes that we do not ask change nothing.
    let options = format!(
        "-x mir -O0 -amdgpu-s-branch-bits=64 -mtriple=amdgcn-amd-amdhsa {} {start}",
        chip.llvm_options()
    );
    let text = run("llc-22", &options, &(module + &functions)).0;
    // Machine IR does not set this count. The assembler works it out if it is left out.
    text.replace(".amdhsa_user_sgpr_count 0", "")
}

/// The assembly of machine IR as it is.
pub fn print(chip: Chip, bodies: &[Body]) -> String {
    assembly(chip, "-start-after=amdgpu-wait-sgpr-hazards", bodies)
}

/// The program after si-insert-waitcnts, post-RA-hazard-rec and amdgpu-wait-sgpr-hazards.
pub fn mend(program: &Program) -> Program {
    let bodies = program.functions.iter().map(|function| {
        let lines = function.lines.iter().map(|line| line.machine.as_str());
        (function.name.as_str(), function.is_kernel, lines.collect())
    });
    let text = assembly(
        program.chip,
        "-start-before=si-insert-waitcnts",
        &bodies.collect::<Vec<_>>(),
    );
    Program::without_machine_ir(program.chip, &text)
}

/// For each function, llc's version of it and what that has in addition.
pub fn additions(program: &Program) -> Vec<(Spaced, Vec<Addition>)> {
    if program.functions.is_empty() {
        return Vec::new();
    }
    let mended = mend(program).functions;
    assert_eq!(mended.len(), program.functions.len());
    let two_nops = Spaced::new(["v_nop", "v_nop", "s_endpgm"]).0.remove(0).0;
    let compared = program
        .functions
        .iter()
        .zip(mended)
        .map(|(function, theirs)| {
            let (ours, theirs) = (function.spaced(), theirs.spaced());
            let mut added = theirs.beyond(&ours);
            // llc puts two v_nop before a write of the mode without looking whether they are there.
            added.retain(|Addition { at, what }| {
                let (gap, text) = &ours.0[*at];
                !(what == "v_nop(2)"
                    && text.starts_with("s_setreg")
                    && two_nops.beyond(gap).is_empty())
            });
            (theirs, added)
        });
    compared.collect()
}

/// The machine IR of each remedy. The assembler gives the operands of waits.
pub fn remedies(chip: Chip, texts: BTreeSet<&str>) -> HashMap<&str, String> {
    let options = format!(
        "-triple=amdgcn-amd-amdhsa -show-encoding {}",
        chip.llvm_options()
    );
    let listing = run(
        "llvm-mc-22",
        &options,
        &Vec::from_iter(texts.clone()).join("\n"),
    )
    .0;
    let low_half = Regex::new(r"encoding: \[0x(..),0x(..)").unwrap();
    let operands = low_half
        .captures_iter(&listing)
        .map(|bytes| u16::from_str_radix(&format!("{}{}", &bytes[2], &bytes[1]), 16).unwrap());
    let translate = |(text, operand)| {
        assert_ne!(
            Gap::of(text),
            Gap::default(),
            "--fix inserts {text}, which waits for nothing"
        );
        let last = text.rsplit(' ').next().unwrap();
        let machine = match mnemonic(text) {
            "v_nop" => "V_NOP_e32 implicit $exec".into(),
            "v_mov_b32" | "v_mov_b32_e32" => format!(
                "$vgpr{0} = V_MOV_B32_e32 $vgpr{0}, implicit $exec",
                &last[1..]
            ),
            "s_mov_b32" if last == "0" => "$sgpr_null = S_MOV_B32 0".into(),
            name @ ("s_mov_b32" | "s_mov_b64") => {
                format!("${last} = {} ${last}", name.to_uppercase())
            }
            "s_dcache_wb" => "S_DCACHE_WB".into(),
            "s_waitcnt_vscnt" => format!("S_WAITCNT_VSCNT $sgpr_null, {operand}"),
            "s_wait_alu" => format!("S_WAITCNT_DEPCTR {operand}"),
            name @ ("s_wait_asynccnt" | "s_wait_tensorcnt") => {
                format!(
                    "{} {operand}, implicit-def ${1}, implicit ${1}",
                    name.to_uppercase(),
                    &name["s_wait_".len()..]
                )
            }
            name => format!("{} {operand}", name.to_uppercase()),
        };
        (text, machine)
    };
    texts.into_iter().zip(operands).map(translate).collect()
}

/// Turns a line of LLVM's dump of a function into machine IR that stands alone. It keeps only what
/// the machine code says too, and the address space of each access: llc then has no reason to wait
/// that `verify` could not know, such as an operand that only keeps a register alive.
pub fn from_dump(line: &str) -> Option<String> {
    static PATTERNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"^(\}|;|liveins|BUNDLE|SCHED_|WAVE_BARRIER|SI_MASKED_UNREACHABLE|S_SET_VGPR_MSB)|(^| )(KILL|IMPLICIT_DEF|CFI_INSTRUCTION)",
            r"(renamable|killed|undef|dead|internal) |,? post-instr-symbol <[^>]*>",
            r"target-flags\([^)]*\) (<mcsymbol [^>]*>|@[^ ,]+( \+ [0-9]+)?)",
            r", implicit(-def)? \$[vas]gpr[0-9][a-z0-9_]*(\(tied-def [0-9]+\))?",
            r"(load store|load|store) [^)]*\)(?:.*?addrspace ([0-9]+))?",
        ]
        .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [no_code, flags, symbol, extra, access] = &*PATTERNS;
    let line = line.trim();
    if line.is_empty() || no_code.is_match(line) {
        return None;
    } else if line.starts_with("bb.") {
        return Some(format!("{}:", line.split([' ', ':']).next().unwrap()));
    }
    let (code, accesses) = line.split_once(" :: ").unwrap_or((line, ""));
    let mut code = flags
        .replace_all(code.split(';').next().unwrap(), "")
        .replace("implicit $vcc_lo", "implicit $vcc");
    code = code.replace("implicit-def $vcc_lo", "implicit-def $vcc");
    if code.contains("= S_MOV_B") {
        code = code.split(", implicit").next().unwrap().into();
    }
    if code.contains("target-flags") {
        code = symbol.replace_all(&code, "4096").into();
    }
    if let Some((call, _)) = code.split_once(", <regmask") {
        let unnamed = call.split(", ").map(|operand| {
            if operand.starts_with('@') {
                "0"
            } else {
                operand
            }
        });
        code = unnamed.collect::<Vec<_>>().join(", ");
    }
    // Indexed moves and those that keep part of a register do use their implicit operands.
    if code.contains("gpr")
        && !["MOVREL", "_indirect", "_sdwa"]
            .iter()
            .any(|kind| code.contains(kind))
    {
        code = extra.replace_all(&code, "").into();
    }
    if ["DS_", "FLAT_", "_LDS_"]
        .iter()
        .any(|kind| code.contains(kind))
        && !accesses.is_empty()
    {
        let plain = access.captures_iter(accesses).map(|found| {
            format!(
                "({} (s32), addrspace {})",
                &found[1],
                found.get(2).map_or("0", |space| space.as_str())
            )
        });
        code = format!("{code} :: {}", plain.collect::<Vec<_>>().join(", "));
    }
    Some(code)
}
