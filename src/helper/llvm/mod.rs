//! What can be asked of a libLLVM. A request names its `task`, and a reply has the `output`.

mod api;
mod compiler;
mod disassembler;

pub use api::FUNCTIONS;

use super::protocol::Message;
use api::*;
use std::cell::Cell;
use std::io::Write;

pub fn answer(request: &Message) -> Result<Message, String> {
    match &*request.text("task") {
        "version" => {
            let [major, minor, patch] = &mut [0; 3];
            // SAFETY: it writes one number through each pointer.
            unsafe { LLVMGetVersion(major, minor, patch) };
            Ok(Message::default().with("output", format!("{major}.{minor}.{patch}")))
        }
        // For the chip `help`, LLVM prints the chips and features of the triple.
        "help" => target_machine(request).map(|_| Message::default()),
        "assemble" => assemble(request),
        "disassemble" => disassembler::disassemble(request),
        "compile" => compiler::compile(request),
        task => Err(format!("{task} is no task")),
    }
}

/// The C API has no assembler of its own, so the source becomes the module-level assembly of an
/// empty module. After an error there is no output.
fn assemble(request: &Message) -> Result<Message, String> {
    /// A warning of ours, which shows that the parser has come to the end of the source.
    const PARSED: &str = "asmcaps_parsed";
    let source = format!("{}.warning \"{PARSED}\"\n", request.text("source"));
    let (is_muted, has_errors) = (Cell::new(false), Cell::new(false));
    // Prints a diagnostic as LLVM's tools do, and at once, since a crash may follow it.
    let print = |severity, description: String| {
        // A description is `place: message`, without the severity that the tools put between them.
        let (place, message) = description
            .split_once(": ")
            .filter(|(place, _)| place.ends_with(|c: char| c.is_ascii_digit()))
            .unwrap_or(("<unknown>:0", &description));
        if severity == "warning" && message.starts_with(PARSED) {
            // An assembler stops here if it has found errors. The back end goes on, and finds their echoes.
            return is_muted.set(has_errors.get());
        }
        has_errors.set(has_errors.get() || severity == "error");
        if !is_muted.get() && !request.has("quiet") {
            let line = format!("{place}: {severity}: {}\n", message.trim_end_matches('\n'));
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
    };
    let machine = target_machine(request)?;
    // SAFETY: the module is the context's, and LLVM copies each string.
    let object = in_context(&print, |context| unsafe {
        let module = LLVMModuleCreateWithNameInContext(c"".as_ptr(), context);
        set_target(context, module, request);
        LLVMSetModuleInlineAsm2(module, source.as_ptr(), source.len());
        emit(&machine, module, true)
    })?;
    Ok(Message::default().with_all("output", (!has_errors.get()).then_some(object)))
}
