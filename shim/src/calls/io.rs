//! The C library's functions that are intercepted, and what each one's arguments mean.
//!
//! Numbers are positions of arguments. A call has one plain name for all the symbols that the
//! compiler and the C library's headers turn it into.

use rankfold_reducer::calls::Role;
use std::ffi::CStr;

/// How a call names an open file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handle {
    Descriptor(u8),
    Stream(u8),
    Stdin,
    Stdout,
    /// The first in the list that `aio_suspend` takes.
    ControlBlocks,
}

/// How a call names a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Plain(u8),
    /// A directory's descriptor, and then the path.
    At(u8),
    Unnamed,
}

/// How many bytes a read or write moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Returned,
    /// The result is an `int`.
    Printed,
    /// The result counts items of the size at this position.
    Items(u8),
    Character,
    /// The string that comes first.
    Text,
    TextAndNewline,
    ReturnedText,
    /// Only the stream's position tells.
    Scanned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Reads or writes, as the call's role says, at the file's position.
    Transfer(Handle, Amount),
    /// The same on the descriptor that comes first, at the offset that comes fourth.
    TransferAt,
    /// Moves bytes from one descriptor to another, each with a pointer to its offset or without.
    Between {
        from: (u8, Option<u8>),
        to: (u8, Option<u8>),
    },
    /// Gives the result of an asynchronous read or write, which is recorded as that call.
    Collect,
    Seek,
    SeekStream,
    PushBack,
    /// Takes time and moves no bytes.
    Touch(Handle),
    TouchPath(Name),
    Open(Name),
    OpenStream(Name),
    Reopen,
    Close(Handle),
    CloseRange,
    CloseFrom,
    /// Returns a copy of the descriptor that comes first.
    Duplicate,
    Control,
    /// Returns a descriptor that is no file.
    Socket,
    /// Stores two of them at this position.
    Pair(u8),
    ChangeDirectory,
}

pub struct Symbol {
    /// What the call is forwarded to: the same name or, for a variadic function, its `va_list` form.
    pub real: &'static CStr,
    /// A position in [`CALLS`]. `None` for a function that is only watched.
    pub call: Option<u16>,
    pub role: Role,
    pub op: Op,
}

/// Gives the table to a macro. A row is `NAME ROLE { OP => SYMBOLS; }`, where
/// `fprintf(vfprintf)` is a variadic function and its `va_list` form.
macro_rules! with_table {
    ($receiver:ident) => {
        $receiver! {
            recorded {
                open Other { Open(Plain(0)) => open, open64, __open_2, __open64_2; }
                openat Other { Open(At(0)) => openat, openat64, __openat_2, __openat64_2; }
                creat Other { Open(Plain(0)) => creat, creat64; }
                mkstemp Other { Open(Plain(0)) => mkstemp, mkstemp64; }
                mkstemps Other { Open(Plain(0)) => mkstemps, mkstemps64; }
                mkostemp Other { Open(Plain(0)) => mkostemp, mkostemp64; }
                mkostemps Other { Open(Plain(0)) => mkostemps, mkostemps64; }
                close Other { Close(Descriptor(0)) => close; }
                dup Other { Duplicate => dup; }
                dup2 Other { Duplicate => dup2; }
                dup3 Other { Duplicate => dup3; }
                fcntl Other { Control => fcntl, fcntl64; }

                read Read { Transfer(Descriptor(0), Returned) => read, __read_chk; }
                readv Read { Transfer(Descriptor(0), Returned) => readv; }
                pread Read { TransferAt => pread, pread64, __pread_chk, __pread64_chk; }
                preadv Read { TransferAt => preadv, preadv64; }
                preadv2 Read { TransferAt => preadv2, preadv64v2; }
                write Write { Transfer(Descriptor(0), Returned) => write; }
                writev Write { Transfer(Descriptor(0), Returned) => writev; }
                pwrite Write { TransferAt => pwrite, pwrite64; }
                pwritev Write { TransferAt => pwritev, pwritev64; }
                pwritev2 Write { TransferAt => pwritev2, pwritev64v2; }
                sendfile Write { Between { from: (1, Some(2)), to: (0, None) } => sendfile, sendfile64; }
                splice Write { Between { from: (0, Some(1)), to: (2, Some(3)) } => splice; }
                copy_file_range Write { Between { from: (0, Some(1)), to: (2, Some(3)) } => copy_file_range; }
                aio_read Read {}
                aio_write Write {}
                aio_suspend Other { Touch(ControlBlocks) => aio_suspend, aio_suspend64; }

                lseek Other { Seek => lseek, lseek64; }
                fsync Other { Touch(Descriptor(0)) => fsync; }
                fdatasync Other { Touch(Descriptor(0)) => fdatasync; }
                sync_file_range Other { Touch(Descriptor(0)) => sync_file_range; }
                ftruncate Other { Touch(Descriptor(0)) => ftruncate, ftruncate64; }
                fallocate Other { Touch(Descriptor(0)) => fallocate, fallocate64; }
                posix_fallocate Other { Touch(Descriptor(0)) => posix_fallocate, posix_fallocate64; }
                posix_fadvise Other { Touch(Descriptor(0)) => posix_fadvise, posix_fadvise64; }
                flock Other { Touch(Descriptor(0)) => flock; }
                lockf Other { Touch(Descriptor(0)) => lockf, lockf64; }
                fchmod Other { Touch(Descriptor(0)) => fchmod; }

                fstat Other { Touch(Descriptor(0)) => fstat, fstat64; Touch(Descriptor(1)) => __fxstat, __fxstat64; }
                stat Other { TouchPath(Plain(0)) => stat, stat64; TouchPath(Plain(1)) => __xstat, __xstat64; }
                lstat Other { TouchPath(Plain(0)) => lstat, lstat64; TouchPath(Plain(1)) => __lxstat, __lxstat64; }
                fstatat Other { TouchPath(At(0)) => fstatat, fstatat64; TouchPath(At(1)) => __fxstatat, __fxstatat64; }
                statx Other { TouchPath(At(0)) => statx; }
                access Other { TouchPath(Plain(0)) => access; }
                faccessat Other { TouchPath(At(0)) => faccessat; }
                chmod Other { TouchPath(Plain(0)) => chmod; }
                truncate Other { TouchPath(Plain(0)) => truncate, truncate64; }
                rename Other { TouchPath(Plain(0)) => rename; }
                renameat Other { TouchPath(At(0)) => renameat; }
                renameat2 Other { TouchPath(At(0)) => renameat2; }
                remove Other { TouchPath(Plain(0)) => remove; }
                unlink Other { TouchPath(Plain(0)) => unlink; }
                unlinkat Other { TouchPath(At(0)) => unlinkat; }
                mkdir Other { TouchPath(Plain(0)) => mkdir; }
                mkdirat Other { TouchPath(At(0)) => mkdirat; }
                rmdir Other { TouchPath(Plain(0)) => rmdir; }

                fopen Other { OpenStream(Plain(0)) => fopen, fopen64; }
                tmpfile Other { OpenStream(Unnamed) => tmpfile, tmpfile64; }
                freopen Other { Reopen => freopen, freopen64; }
                fclose Other { Close(Stream(0)) => fclose; }
                fflush Other { Touch(Stream(0)) => fflush, fflush_unlocked; }
                fseek Other { SeekStream => fseek, fseeko, fseeko64; }
                fsetpos Other { SeekStream => fsetpos, fsetpos64; }
                rewind Other { SeekStream => rewind; }

                fread Read {
                    Transfer(Stream(3), Items(1)) => fread, fread_unlocked;
                    Transfer(Stream(4), Items(2)) => __fread_chk, __fread_unlocked_chk;
                }
                fgets Read {
                    Transfer(Stream(2), ReturnedText) => fgets, fgets_unlocked;
                    Transfer(Stream(3), ReturnedText) => __fgets_chk, __fgets_unlocked_chk;
                }
                getline Read { Transfer(Stream(2), Returned) => getline; }
                getdelim Read { Transfer(Stream(3), Returned) => getdelim, __getdelim; }
                fgetc Read { Transfer(Stream(0), Character) => fgetc, fgetc_unlocked; }
                getc Read { Transfer(Stream(0), Character) => getc, getc_unlocked, _IO_getc; }
                getchar Read { Transfer(Stdin, Character) => getchar, getchar_unlocked; }
                fscanf Read {
                    Transfer(Stream(0), Scanned) =>
                        fscanf(vfscanf), __isoc99_fscanf(__isoc99_vfscanf), __isoc23_fscanf(__isoc23_vfscanf);
                }
                vfscanf Read { Transfer(Stream(0), Scanned) => vfscanf, __isoc99_vfscanf, __isoc23_vfscanf; }
                scanf Read {
                    Transfer(Stdin, Scanned) =>
                        scanf(vscanf), __isoc99_scanf(__isoc99_vscanf), __isoc23_scanf(__isoc23_vscanf);
                }
                vscanf Read { Transfer(Stdin, Scanned) => vscanf, __isoc99_vscanf, __isoc23_vscanf; }

                fwrite Write { Transfer(Stream(3), Items(1)) => fwrite, fwrite_unlocked; }
                fputs Write { Transfer(Stream(1), Text) => fputs, fputs_unlocked; }
                puts Write { Transfer(Stdout, TextAndNewline) => puts; }
                fputc Write { Transfer(Stream(1), Character) => fputc, fputc_unlocked; }
                putc Write { Transfer(Stream(1), Character) => putc, putc_unlocked, _IO_putc; }
                putchar Write { Transfer(Stdout, Character) => putchar, putchar_unlocked; }
                fprintf Write { Transfer(Stream(0), Printed) => fprintf(vfprintf), __fprintf_chk(__vfprintf_chk); }
                vfprintf Write { Transfer(Stream(0), Printed) => vfprintf, __vfprintf_chk; }
                printf Write { Transfer(Stdout, Printed) => printf(vprintf), __printf_chk(__vprintf_chk); }
                vprintf Write { Transfer(Stdout, Printed) => vprintf, __vprintf_chk; }
                dprintf Write { Transfer(Descriptor(0), Printed) => dprintf(vdprintf), __dprintf_chk(__vdprintf_chk); }
                vdprintf Write { Transfer(Descriptor(0), Printed) => vdprintf, __vdprintf_chk; }
            }
            watched {
                Collect => aio_return, aio_return64;
                PushBack => ungetc;
                CloseRange => close_range;
                CloseFrom => closefrom;
                Socket => socket, accept, accept4;
                Pair(0) => pipe, pipe2;
                Pair(3) => socketpair;
                ChangeDirectory => chdir, fchdir;
            }
        }
    };
}
pub(crate) use with_table;

macro_rules! real_name {
    ($symbol:ident $list_form:ident) => {
        real_name!($list_form)
    };
    ($symbol:ident) => {
        match CStr::from_bytes_with_nul(concat!(stringify!($symbol), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        }
    };
}

macro_rules! declare {
    (
        recorded { $($name:ident $role:ident { $($op:expr => $($symbol:ident $(($list_form:ident))?),+;)* })* }
        watched { $($watched_op:expr => $($watched:ident),+;)* }
    ) => {
        /// Positions in [`CALLS`].
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy)]
        pub enum Call { $($name,)* }

        /// Positions in [`SYMBOLS`].
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy)]
        pub enum Key { $($($($symbol,)+)*)* $($($watched,)+)* }

        pub const CALLS: &[(&str, Role)] = &[$((stringify!($name), Role::$role),)*];

        pub const SYMBOLS: &[Symbol] = {
            use {Amount::*, Handle::*, Name::*, Op::*};
            &[
                $($($(Symbol {
                    real: real_name!($symbol $($list_form)?),
                    call: Some(Call::$name as u16),
                    role: Role::$role,
                    op: $op,
                },)+)*)*
                $($(Symbol { real: real_name!($watched), call: None, role: Role::Other, op: $watched_op },)+)*
            ]
        };
    };
}

with_table!(declare);
