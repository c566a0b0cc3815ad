//! Exports the table's symbols, and sends each call to the code for its kind.

use super::call::Call;
use super::{descriptors, opening, process, shortcuts, transfer};
use crate::calls::io::{Key, Op, with_table};
use crate::lifecycle;
use crate::link::entry::{export_stub, handler};
use std::arch::{global_asm, naked_asm};
use std::ffi::c_int;

#[cfg(target_arch = "x86_64")]
macro_rules! jump_to {
    ($target:expr) => {
        concat!("jmp ", $target)
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump_to {
    ($target:expr) => {
        concat!("b ", $target)
    };
}

/// Starts a symbol that `variadic.c` can refer to. One defined in Rust would be exported as well.
macro_rules! hidden_label {
    ($name:expr) => {
        concat!(".globl ", $name, "\n.hidden ", $name, "\n", $name, ":")
    };
}

macro_rules! export {
    ($symbol:ident) => {
        export_stub!(stringify!($symbol), Key::$symbol as u16, with_words::<{ specialisation(Key::$symbol) }>);
    };
    // The usual stub takes registers that hold a variadic function's reals.
    ($symbol:ident $list_form:ident) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = stringify!($symbol))]
            extern "C" fn stub() {
                naked_asm!(jump_to!(concat!("rankfold_", stringify!($symbol))));
            }
        };
        global_asm!(
            ".pushsection .rodata",
            ".balign 2",
            hidden_label!(concat!("rankfold_key_", stringify!($symbol))),
            ".2byte {key}",
            ".popsection",
            key = const Key::$symbol as u16,
        );
    };
}

macro_rules! export_all {
    (
        recorded { $($name:ident $role:ident { $($op:expr => $($symbol:ident $(($list_form:ident))?),+;)* })* }
        watched { $($watched_op:expr => $($watched:ident),+;)* }
    ) => {
        $($($(export!($symbol $($list_form)?);)+)*)*
        $($(export!($watched);)+)*
    };
}

with_table!(export_all);

const GENERAL: u16 = u16::MAX;

/// The reads and writes that programs make by the million get a handler with their row of the table compiled in.
const fn specialisation(key: Key) -> u16 {
    use Key::*;
    let is_frequent = matches!(key, read | write | pread | pread64 | pwrite | pwrite64)
        || matches!(key, fread | fwrite | fgets | fputs | fgetc | getc | fputc | putc);
    if is_frequent { key as u16 } else { GENERAL }
}

handler! {
    fn with_words<const KEY: u16>(incoming) {
        let [a, b, c, d, e, f, ..] = incoming.registers;
        let (site, stack) = (incoming.return_address(), incoming.stack);
        if const { KEY != GENERAL }
            && is_recorded()
            // SAFETY: only the stub of this key jumps here.
            && let Some(result) = transfer::plain_on_tracked(&unsafe { Call::new(KEY, [a, b, c, d, e, f], site, stack) })
        {
            return result;
        }
        // SAFETY: the stub gave the key of the function that the program called with these words.
        dispatch(&unsafe { Call::new(incoming.key, [a, b, c, d, e, f], site, stack) })
    }
}

global_asm!(
    ".pushsection .text",
    ".balign 16",
    hidden_label!("rankfold_with_list"),
    jump_to!("{target}"),
    ".popsection",
    target = sym with_list,
);

unsafe extern "C-unwind" fn with_list(key: usize, site: usize, a: usize, b: usize, c: usize, d: usize) -> usize {
    // SAFETY: `variadic.c` gives the words of the function that this key forwards to.
    dispatch(&unsafe { Call::new(key as u16, [a, b, c, d, 0, 0], site, &raw const key as usize) })
}

#[inline(always)]
fn is_recorded() -> bool {
    lifecycle::records_io() && !process::has_other_descriptors()
}

#[inline(never)]
fn dispatch(call: &Call) -> usize {
    if !is_recorded() {
        return call.forward();
    }
    match call.symbol.op {
        Op::Transfer(..) | Op::TransferAt => transfer::plain(call),
        Op::Between { from, to } => transfer::between(call, from, to),
        Op::Collect => transfer::collect(call),
        Op::Seek => transfer::seek(call),
        Op::SeekStream => transfer::seek_stream(call),
        Op::PushBack => transfer::push_back(call),
        Op::Touch(handle) => call.touch(descriptors::state(call.descriptor(handle))),
        Op::TouchPath(name) => opening::touch_path(call, name),
        Op::Open(name) => opening::open(call, name, |result| result as c_int),
        Op::OpenStream(name) => opening::open_stream(call, name),
        Op::Reopen => opening::reopen(call),
        Op::Close(handle) => opening::close(call, handle),
        Op::CloseRange => opening::close_range(call),
        Op::CloseFrom => opening::close_from(call),
        Op::Duplicate => opening::duplicate(call),
        Op::Control => opening::control(call),
        Op::ChangeDirectory => shortcuts::change_directory(call),
        Op::Socket => opening::socket(call),
        Op::Pair(position) => opening::pair(call, position),
    }
}
