//! Turns machine code into text.

use super::super::protocol::Message;
use super::api::*;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::CStr;
use std::hash::{BuildHasherDefault, Hasher};
use std::ptr::null_mut;

/// About 20 MB.
const MAX_REMEMBERED: usize = 150_000;

/// The instructions that have been read for one target. Kernels repeat themselves and each other,
/// and a look here takes a small part of LLVM's time.
#[derive(Default)]
struct Memory {
    target: String,
    texts: HashMap<Box<[u8]>, Box<[u8]>, BuildHasherDefault<WordHasher>>,
}

/// The default hasher would take a large part of the time that is saved.
#[derive(Default)]
struct WordHasher(u64);

impl Hasher for WordHasher {
    fn write(&mut self, mut bytes: &[u8]) {
        while let Some((word, rest)) = bytes.split_first_chunk() {
            let mixed = self.0 ^ u64::from(u32::from_le_bytes(*word));
            self.0 = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
            bytes = rest;
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

thread_local!(static MEMORY: RefCell<Memory> = RefCell::default());

impl Memory {
    fn recall(&self, code: &[u8]) -> Option<(&[u8], usize)> {
        let known = |length| Some((&**self.texts.get(code.get(..length)?)?, length));
        [4, 8, 12, 16].into_iter().find_map(known)
    }

    fn keep(&mut self, bytes: &[u8], text: &[u8]) {
        if self.texts.len() >= MAX_REMEMBERED {
            self.texts.clear();
        }
        // These alone are also the start of a longer instruction: a scaled matrix multiplication.
        if !text.starts_with(b"v_mfma_ld_scale") && !text.starts_with(b"v_wmma_ld_scale") {
            self.texts.insert(bytes.into(), text.into());
        }
    }
}

/// Replies with a line of `output` and a byte of `lengths` for each instruction in each piece of
/// `code`. A word that is none ends its piece, or with `skip` has an empty line.
pub fn disassemble(request: &Message) -> Result<Message, String> {
    // SAFETY: the strings outlive the call, and the callbacks may be null.
    let handle = for_target(request, |[triple, chip, features]| unsafe {
        let none = null_mut();
        LLVMCreateDisasmCPUFeatures(triple, chip, features, none, 0, none, none)
    });
    if handle.is_null() {
        return Err("it has no disassembler for this target".into());
    }
    let disassembler = Owned(handle, *LLVMDisasmDispose);
    let (target, skips) = (
        request.text("chip") + &request.text("features"),
        request.has("skip"),
    );
    let mut memory = MEMORY.take();
    if memory.target != target {
        memory.target = target;
        memory.texts.clear();
    }
    let (mut output, mut lengths, mut buffer) = (Vec::new(), Vec::new(), [0; 512]);
    for mut code in request.all("code") {
        while !code.is_empty() {
            // Without `skip` the code is a sweep, in which nothing repeats.
            let (text, length) = match skips.then(|| memory.recall(code)).flatten() {
                Some(known) => known,
                None => match read(&disassembler, code, &mut buffer) {
                    Some((text, length)) if skips => {
                        memory.keep(&code[..length], text);
                        (text, length)
                    }
                    Some(read) => read,
                    None if skips => (&[][..], code.len().min(4)),
                    None => break,
                },
            };
            output.extend_from_slice(text);
            output.push(b'\n');
            lengths.push(length as u8);
            code = &code[length..];
        }
    }
    MEMORY.set(memory);
    let reply = Message::default().with("output", output);
    Ok(reply.with("lengths", lengths))
}

/// The text and the length of the instruction that `code` starts with.
fn read<'a>(disassembler: &Owned, code: &[u8], buffer: &'a mut [u8]) -> Option<(&'a [u8], usize)> {
    // LLVM 22 can crash if a literal is cut off.
    let (mut padded, known) = ([0; 32], code.len().min(32));
    padded[..known].copy_from_slice(&code[..known]);
    let (text, room) = (buffer.as_mut_ptr().cast(), buffer.len());
    // SAFETY: both lengths are those of the buffers.
    let length =
        unsafe { LLVMDisasmInstruction(disassembler.0, padded.as_ptr(), 32, 0, text, room) };
    let text = CStr::from_bytes_until_nul(buffer).ok()?.to_bytes();
    let line = text.trim_ascii().split(|&byte| byte == b'\n').next()?;
    (1..=code.len()).contains(&length).then_some((line, length))
}
