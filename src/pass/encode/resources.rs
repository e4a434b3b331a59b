//! Asks the runtime for what the kernel needs but a hand-written one may not have declared.

use crate::diagnostic::Diagnostic;
use crate::ir::{ArgumentKind, Bti};
use crate::isa::{GRF_BYTES, GRF_COUNT, Inst, Message, Surface, Target};
use crate::machine::{Function, PayloadEntry, PayloadPlace, Stage};

/// Completes the payload and the local memory mark, and gives the CURBE's size.
pub fn complete(function: &mut Function) -> Result<u16, Diagnostic> {
    let Stage::Physical { mut curbe_size } = function.stage else {
        unreachable!("the pass manager checks the stage");
    };
    let missing = function.missing_payload_fields();
    if !missing.is_empty() {
        // Nothing reads them, so they can share a register.
        let place = PayloadPlace::Curbe(curbe_size);
        function.payload.extend(
            missing
                .into_iter()
                .map(|field| PayloadEntry { field, place }),
        );
        curbe_size = curbe_size.saturating_add(GRF_BYTES);
    }
    let span = function.interface.span;
    if curbe_size >= GRF_COUNT * GRF_BYTES {
        return Err(Diagnostic::error(
            span,
            "the constant payload does not fit the registers",
        ));
    }
    let (target, most) = (function.target, function.target.caps().max_scratch);
    if function.scratch_size > most {
        let needed = function.scratch_size;
        let message = format!(
            "scratch space exhausted: a thread needs {needed} bytes, and {target} has {most}"
        );
        return Err(Diagnostic::error(span, message));
    }
    let interface = &mut function.interface;
    if interface.slm_size.is_none()
        && (interface
            .args
            .iter()
            .any(|arg| arg.kind == ArgumentKind::Local)
            || function
                .body
                .iter()
                .any(|inst| needs_local_memory(target, inst)))
    {
        interface.slm_size = Some(0);
    }
    Ok(curbe_size)
}

/// The runtime enables barriers only for a kernel that is marked as using local memory.
fn needs_local_memory(target: Target, inst: &Inst) -> bool {
    let message = inst
        .descriptor()
        .and_then(|descriptor| Message::decode(target, descriptor));
    message.is_some_and(|message| {
        message == Message::Barrier || message.surface() == Some(Surface::Bound(Bti::LOCAL))
    })
}
