//! The words that a census feeds to the disassembler: every opcode of every encoding format.
//!
//! Formats of all generations are swept on every target, so a new chip needs no entry unless it
//! brings a new format. A wrong guess costs only time, since whatever the disassembler makes of it
//! must still pass the assembler. Each format has several operand patterns, because a decoder
//! wants zero in some unused fields and a particular kind of register in others.

/// One encoding format.
#[derive(Hash)]
pub(super) struct Format {
    /// The bits that identify it.
    prefix: u32,
    /// Which 32-bit word holds the prefix and the opcode.
    word: usize,
    opcode_shift: u32,
    opcode_bits: u32,
    /// The other bits of an instruction, plainest first.
    patterns: &'static [&'static [u32]],
}

const fn format(
    prefix: u32,
    opcode_shift: u32,
    opcode_bits: u32,
    patterns: &'static [&'static [u32]],
) -> Format {
    Format {
        prefix,
        word: 0,
        opcode_shift,
        opcode_bits,
        patterns,
    }
}

/// A matrix instruction that follows the two words of a scale load, and is one with it.
const fn scaled(matrix: Format) -> Format {
    Format { word: 2, ..matrix }
}

// Destinations are v0 or s0. Sources are far enough apart that the widest do not overlap.
const V32: u32 = vgpr(32);
const V64: u32 = vgpr(64);
const V96: u32 = vgpr(96);
/// v64 as the second source of a 32-bit vector instruction.
const SRC1: u32 = 64 << 9;
/// Some releases decode `v_cmpx` only with this destination.
const EXEC: u32 = 0x7e;
const LITERAL: u32 = 0x3c00;
/// The default `op_sel_hi`, which is split over both words of a packed instruction.
const HI0: u32 = 1 << 14;
const HI1: u32 = 3 << 27;
// First sources that announce another word, each followed by such words, which read v32.
const DPP: u32 = 0xfa;
const ROW_SHR: u32 = 0xff01_1120;
/// The only control that 64-bit operands take.
const ROW_BROADCAST: u32 = 0xff01_5120;
const DPP8: u32 = 0xe9;
const REVERSE8: u32 = 0x0539_7720;
const SDWA: u32 = 0xf9;
/// Address v32 and data v64 of an LDS or flat instruction.
const ADDRESS_DATA: u32 = 0x4020;
// "No scalar base", as gfx9, gfx10 and gfx11 encode it.
const OFF9: u32 = ADDRESS_DATA | 0x7f << 16;
const OFF10: u32 = ADDRESS_DATA | 0x7d << 16;
const OFF11: u32 = ADDRESS_DATA | 0x7c << 16;
/// Descriptor s[4:7] and offset s8.
const BUFFER: u32 = 0x0801_0000;
/// Address v32 and descriptor s[8:15].
const IMAGE: u32 = 0x0002_0020;

const fn vgpr(number: u32) -> u32 {
    256 + number
}

const fn sources(first: u32, second: u32, third: u32) -> u32 {
    first | second << 9 | third << 18
}

const THREE: u32 = sources(V32, V64, V96);
const TWO: u32 = sources(V32, V64, 0);
const SCALES: u32 = sources(vgpr(128), vgpr(130), 0);
const WMMA_SCALES: u32 = SCALES | sources(0, 0, vgpr(0));

#[rustfmt::skip]
pub(super) const FORMATS: &[Format] = &[
    // VOP2, VOPC, VOP1
    format(0, 25, 6, &[
        &[SRC1 | V32], &[SRC1 | DPP, ROW_SHR], &[SRC1 | DPP, ROW_BROADCAST], &[SRC1 | DPP8, REVERSE8],
        &[SRC1 | SDWA, 0x0606_0620], &[SRC1 | V32, LITERAL], &[SRC1 | V32, LITERAL, LITERAL], &[0],
    ]),
    format(0x7c00_0000 | SRC1, 17, 8, &[&[V32], &[DPP, ROW_SHR], &[DPP8, REVERSE8], &[SDWA, 0x0606_0020]]),
    format(0x7e00_0000, 9, 8, &[
        &[V32], &[0], &[DPP, ROW_SHR], &[DPP, ROW_BROADCAST], &[DPP, ROW_SHR & !0xff], &[DPP8, REVERSE8],
        &[SDWA, 0x0006_0620],
    ]),
    // SOP1, SOPC, SOPP, SOP2 with SOPK, SOPK with the null register
    format(0xbe80_0000, 8, 8, &[&[8], &[0x80]]),
    format(0xbf00_0000, 16, 7, &[&[0x1008], &[0x0108]]),
    format(0xbf80_0000, 16, 7, &[&[0], &[1]]),
    format(0x8000_0000, 23, 7, &[&[0x1008], &[0x1008, LITERAL]]),
    format(0xb000_0000, 23, 5, &[&[0x7c << 16]]),
    // VOP3P of gfx9 and of later chips
    format(0xd380_0000, 16, 7, &[&[HI0, HI1 | THREE], &[HI0, HI1 | TWO], &[0, HI1 | TWO]]),
    format(0xcc00_0000, 16, 8, &[
        &[HI0, HI1 | THREE], &[HI0, HI1 | TWO], &[0, THREE], &[0, HI1 | THREE], &[0, WMMA_SCALES],
        &[HI0, HI1 | sources(DPP, V64, V96), ROW_SHR], &[HI0, HI1 | sources(DPP8, V64, V96), REVERSE8],
    ]),
    scaled(format(0xd380_0800, 16, 7, &[&[0xd3ac_0000, SCALES, 0, THREE]])),
    scaled(format(0xcc00_0000, 16, 8, &[
        &[0xcc35_0000, WMMA_SCALES, 0, THREE], &[0xcc35_0000, WMMA_SCALES, HI0, HI1 | THREE],
        &[0xcc3a_0000, WMMA_SCALES, 0, THREE], &[0xcc3a_0000, WMMA_SCALES, HI0, HI1 | THREE],
    ])),
    // VOP3 of gfx8 and gfx9, and of later chips
    format(0xd000_0000, 16, 10, &[
        &[0, THREE], &[0, TWO], &[0, V32], &[0, 0], &[0, sources(0, V64, 0)],
    ]),
    format(0xd400_0000, 16, 10, &[
        &[0, THREE], &[0, TWO], &[0, V32], &[0, sources(8, 16, 0)], &[0, 8], &[0, sources(0, V64, 0)],
        &[0, sources(DPP, V64, V96), ROW_SHR], &[0, sources(DPP, V64, 0), ROW_SHR], &[0, DPP, ROW_SHR],
        &[0, sources(DPP8, V64, V96), REVERSE8], &[0, sources(DPP8, V64, 0), REVERSE8], &[0, DPP8, REVERSE8],
        &[0, sources(DPP, V64, V96), ROW_BROADCAST],
        &[EXEC, TWO], &[EXEC, sources(DPP, V64, 0), ROW_SHR], &[EXEC, sources(DPP8, V64, 0), REVERSE8],
    ]),
    // VOPD, with registers in different banks; then each half of VOPD3 beside a move
    format(0xc800_0000, 17, 9, &[
        &[SRC1 | V32, sources(vgpr(33), 65, 0) | 2 << 24], &[V32, vgpr(33) | 2 << 24],
        &[SRC1 | V32, sources(vgpr(33), 65, 0) | 2 << 24, LITERAL],
    ]),
    format(0xcf00_8000 | V32, 18, 6, &[&[0, vgpr(34) | 64 << 16, 3 << 24], &[0, vgpr(34) | 64 << 16 | 97 << 24, 3 << 24]]),
    format(0xcf20_0000 | V32, 12, 6, &[&[0, vgpr(34), 3 << 24 | 66 << 8]]),
    // VINTRP of gfx8 and of gfx10, VINTERP, LDSDIR, EXP
    format(0xd400_0000, 16, 2, &[&[2]]),
    format(0xc800_0000, 16, 2, &[&[2]]),
    format(0xcd00_0000, 16, 7, &[&[0, THREE]]),
    format(0xce00_0000, 20, 2, &[&[0]]),
    format(0xc400_000f, 0, 0, &[&[0, 0x0302_0100]]),
    format(0xf800_000f, 0, 0, &[&[0, 0x0302_0100]]),
    // SMEM of gfx8, gfx10 and gfx12
    format(0xc000_0000, 18, 8, &[&[0x0002_0204, 0], &[0x0200, 0]]),
    format(0xf400_0000, 18, 8, &[&[0x0204, 0]]),
    format(0xf400_0000, 13, 8, &[&[0x0204, 0]]),
    // DS: the range covers gfx8's opcode, and gfx10's with its GDS bit
    format(0xd800_0000, 17, 9, &[
        &[0, 96 << 16 | ADDRESS_DATA], &[0, ADDRESS_DATA], &[0, 0x20], &[0, 0x4000], &[0, 0],
        &[1 << 16, 0x20], &[1 << 16, 0],
    ]),
    // FLAT, scratch and global. Segment and glc trade bits 14 and 16 at gfx11.
    format(0xdc00_0000, 18, 7, &[
        &[0, ADDRESS_DATA], &[0, OFF10], &[0, OFF11],
        &[1 << 14, OFF9], &[1 << 14, OFF10], &[1 << 16, OFF11 | 1 << 23],
        &[2 << 14, OFF9], &[2 << 14, OFF10], &[2 << 16, OFF11],
        &[2 << 14, ADDRESS_DATA], &[2 << 16, ADDRESS_DATA], &[2 << 14 | 1 << 16, OFF10], &[2 << 16 | 1 << 14, OFF11],
    ]),
    // MUBUF (plain, lds, glc), MTBUF with the top bit of its opcode clear and set, MIMG
    format(0xe000_0000, 18, 8, &[&[0, BUFFER], &[1 << 16, BUFFER], &[1 << 14, BUFFER]]),
    format(0xe808_0000, 15, 4, &[&[0, BUFFER], &[0, BUFFER | 1 << 21]]),
    format(0xf000_0000, 18, 8, &[
        &[0x0100, IMAGE], &[0x1300, IMAGE], &[0x1101, IMAGE], &[0x9f01, IMAGE], &[0x8f80, IMAGE],
        &[0x1131, IMAGE], &[0x0118, IMAGE],
    ]),
    // VBUFFER, VFLAT, VSCRATCH, VGLOBAL, VIMAGE with the tensor copies, VSAMPLE
    format(0xc400_0000, 14, 8, &[&[8, 0x0080_0800, 0]]),
    format(0xec00_0000, 14, 8, &[&[0x7c, 64 << 23, 32]]),
    format(0xed00_0000, 14, 8, &[&[0x7c, 64 << 23 | 1 << 17, 32]]),
    format(0xee00_0000, 14, 8, &[&[0x7c, 64 << 23, 32], &[8, 64 << 23, 32]]),
    format(0xd000_0000, 14, 8, &[
        &[1 << 22, 8 << 9, 32], &[3 << 22, 8 << 9, 32], &[15 << 22 | 0x10, 8 << 9, 32],
        &[1 << 22 | 1, 0x7c00_0000, 0x7c7c_0800],
    ]),
    format(0xe400_0000, 14, 8, &[
        &[1 << 22, 8 << 9 | 16 << 23, 0x2322_2120], &[1 << 22, 8 << 9 | 16 << 23, 32],
        &[1 << 22 | 1, 8 << 9 | 16 << 23, 0x2120], &[1 << 22 | 6, 8 << 9, 0x2322_2120],
    ]),
];

/// The words of each candidate instruction.
pub(super) fn candidates() -> Vec<Vec<u32>> {
    let mut all = Vec::new();
    for format in FORMATS {
        for pattern in format.patterns {
            for opcode in 0..1u32 << format.opcode_bits {
                let mut words = pattern.to_vec();
                words[format.word] |= format.prefix | opcode << format.opcode_shift;
                all.push(words);
            }
        }
    }
    all
}
