//! Sites resolve to source lines in real binaries, or fall back without misleading.

use object::Object;
use rankfold_archive::records::Module;
use rankfold_reducer::calls::Site;
use rankfold_report::symbols::{Location, Symbols};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name)
}

fn marked_site(name: &str) -> String {
    let line = fs::read_to_string(source(name)).unwrap().lines().position(|line| line.contains("@call")).unwrap();
    format!("{name}:{}", line + 1)
}

/// A directory with a program `app`, and what a run would have recorded of its one call.
struct Recorded {
    directory: TempDir,
    module: Module,
    site: Site,
}

fn shell(directory: &Path, script: &str) -> String {
    let output =
        Command::new("sh").args(["-ec", script]).env("SOURCES", source("")).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Recorded {
    /// `script` builds `app` with `mark.o`; the call is in the file `module`.
    fn new(script: &str, module: &str) -> Self {
        let directory = TempDir::new().unwrap();
        let offset =
            shell(directory.path(), &format!("cc -Wall -Wextra -Werror -fPIC -c \"$SOURCES/mark.c\"; {script}; ./app"));
        let path = directory.path().join(module);
        let (bytes, file) = (fs::read(&path).unwrap(), path.metadata().unwrap());
        let module = Module {
            key: 1,
            path: path.to_str().unwrap().to_owned(),
            build_id: object::File::parse(&bytes[..]).unwrap().build_id().unwrap().unwrap_or_default().to_vec(),
            size: file.size(),
            modified_unix_nanos: file.mtime() * 1_000_000_000 + file.mtime_nsec(),
        };
        Self { directory, module, site: Site { module: 1, offset: offset.trim().parse().unwrap() } }
    }

    fn solver(flags: &str, afterwards: &str) -> Self {
        Self::new(&format!("cc {flags} \"$SOURCES/solver.c\" mark.o -o app; {afterwards}"), "app")
    }

    fn resolve_in(&self, directories: &[&str]) -> (Location, Vec<String>) {
        let mut symbols = Symbols::searching(directories.iter().map(|name| self.directory.path().join(name)).collect());
        symbols.add_modules(std::slice::from_ref(&self.module));
        (symbols.resolve(self.site).clone(), symbols.notes())
    }

    fn label(&self) -> String {
        self.resolve_in(&[]).0.label
    }

    fn offset_label(&self) -> String {
        format!("app+{:#x}", self.site.offset)
    }
}

#[test]
fn c_cpp_and_fortran_give_the_line_of_the_call_and_a_demangled_function() {
    for (compiler, name, function) in [
        ("cc", "solver.c", "exchange"),
        ("cc -O2", "solver.c", "exchange"),
        ("cc -no-pie -gdwarf-4 -gz", "solver.c", "exchange"),
        ("c++", "grid.cpp", "mesh::Grid<double>::swap(int&)"),
        ("gfortran", "halo.f90", "halo::update"),
    ] {
        let recorded = Recorded::new(&format!("{compiler} -g -Wall -Werror \"$SOURCES/{name}\" mark.o -o app"), "app");
        let (location, notes) = recorded.resolve_in(&[]);
        assert_eq!((location.label, location.function.as_deref(), notes), (marked_site(name), Some(function), vec![]));
    }
}

#[test]
fn a_shared_library_gives_lines_and_once_stripped_its_exported_symbols() {
    let build = "cc -g -shared -fPIC \"$SOURCES/solver.c\" mark.o -o libsolver.so; cc ./libsolver.so -o app";
    assert_eq!(Recorded::new(build, "libsolver.so").label(), marked_site("solver.c"));
    assert!(Recorded::new(&format!("{build}; strip libsolver.so"), "libsolver.so").label().starts_with("solve+0x"));
}

#[test]
fn without_lines_a_site_is_a_symbol_and_without_symbols_an_offset() {
    assert!(Recorded::solver("", "true").label().starts_with("solve+0x"));
    let stripped = Recorded::solver("-s", "true");
    assert_eq!(stripped.label(), stripped.offset_label());
}

#[test]
fn a_hidden_function_is_not_given_the_name_of_the_exported_one_before_it() {
    let recorded = Recorded::new("cc -s -Wl,--export-dynamic-symbol=mark_ mark.o \"$SOURCES/solver.c\" -o app", "app");
    assert_eq!(recorded.label(), recorded.offset_label());
}

#[test]
fn a_debug_link_is_followed_with_or_without_a_build_id() {
    let split = "objcopy --only-keep-debug app app.debug; objcopy --strip-all --add-gnu-debuglink=app.debug app";
    for (flags, place) in
        [("-g -Wl,--build-id", "true"), ("-g -Wl,--build-id=none", "mkdir .debug; mv app.debug .debug")]
    {
        let recorded = Recorded::solver(flags, &format!("{split}; {place}"));
        assert_eq!(recorded.label(), marked_site("solver.c"));
        shell(
            recorded.directory.path(),
            &format!("rm -rf .debug; cc {flags} -O2 \"$SOURCES/solver.c\" mark.o -o app.debug"),
        );
        assert_eq!(recorded.label(), recorded.offset_label(), "another build's debug file must not be used");
    }
}

#[test]
fn a_debug_file_is_found_by_build_id_even_if_the_binary_is_gone() {
    let recorded = Recorded::solver("-g -Wl,--build-id=0xabcdef01", "true");
    shell(
        recorded.directory.path(),
        "mkdir -p debug/.build-id/ab; objcopy --only-keep-debug app debug/.build-id/ab/cdef01.debug; rm app",
    );
    assert_eq!(recorded.resolve_in(&["debug"]).0.label, marked_site("solver.c"));
    assert!(recorded.resolve_in(&[]).1[0].contains("app cannot be read"));
}

#[test]
fn a_rebuilt_binary_is_noticed_and_a_copy_of_the_old_one_serves() {
    for flags in ["-g -Wl,--build-id", "-g -Wl,--build-id=none"] {
        let recorded = Recorded::solver(flags, "mkdir old; cp -p app old");
        shell(recorded.directory.path(), &format!("cc {flags} -O2 \"$SOURCES/solver.c\" mark.o -o app"));
        let (location, notes) = recorded.resolve_in(&[]);
        assert_eq!((location.label, location.function), (recorded.offset_label(), None));
        assert!(notes[0].contains("app has changed since the run"), "{notes:?}");
        assert_eq!(recorded.resolve_in(&["old"]).0.label, marked_site("solver.c"));
    }
}
