//! Compiles the programs in `mpi-tests/`, once for each MPI and set of flags, and finds lines in them.

use crate::mpi::Mpi;
use crate::product::{output_of, repository, work_directory};
use crate::turn::Turn;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The path of a file in `mpi-tests/`. An absolute `name` stays as it is.
pub fn source(name: &str) -> PathBuf {
    repository().join("mpi-tests").join(name)
}

/// The number of the one line of a program that ends in the comment `@mark`.
#[track_caller]
pub fn marked_line(name: &str, mark: &str) -> usize {
    let text = fs::read_to_string(source(name)).unwrap();
    let mark = format!("@{mark}");
    let is_marked = |line: &str| line.trim_end_matches([' ', '*', '/']).ends_with(&mark);
    let lines: Vec<_> = (1..).zip(text.lines()).filter(|(_, line)| is_marked(line)).collect();
    assert_eq!(lines.len(), 1, "{name} must have one line marked {mark}");
    lines[0].0
}

/// `ring.c:12`, for the line marked `@mark`.
#[track_caller]
pub fn marked_site(name: &str, mark: &str) -> String {
    format!("{}:{}", source(name).file_name().unwrap().display(), marked_line(name, mark))
}

impl Mpi {
    /// Builds a C, C++ (`.cpp`) or Fortran (`.f90`, `.F90`) program. It may include the headers in
    /// `mpi-tests/` and `include/`. There is no optimisation, so that each call keeps its line.
    #[track_caller]
    pub fn compile(&self, name: &str) -> PathBuf {
        self.compile_with(name, &[])
    }

    /// `flags` come after the source, so they may name libraries and objects. With `-c`, this makes an object.
    #[track_caller]
    pub fn compile_with(&self, name: &str, flags: &[&str]) -> PathBuf {
        self.compile_together(&[name], flags)
    }

    /// Whether `mpi.h` declares a function, such as one that came with MPI 4.
    pub fn declares(&self, function: &str) -> bool {
        self.header().contains(&format!(" {function}("))
    }

    /// `mpi.h` after the preprocessor.
    pub fn header(&self) -> String {
        output_of(Command::new(&self.mpicc).args(["-E", "-P", "-include", "mpi.h", "-x", "c", "/dev/null"]))
    }

    /// Builds one program from several sources in one language, and names it after the last.
    #[track_caller]
    pub fn compile_together(&self, names: &[&str], flags: &[&str]) -> PathBuf {
        let sources: Vec<_> = names.iter().map(|name| source(name)).collect();
        let main = sources.last().unwrap();
        let (wrapper, language_flags): (_, &[_]) = match main.extension().unwrap().to_str().unwrap() {
            "c" => ("mpicc", &["-Wextra"]),
            "cpp" => ("mpicxx", &["-Wextra", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"]),
            _ => ("mpif90", &[]),
        };
        let mut command = Command::new(self.tool(wrapper).unwrap_or_else(|| panic!("{self:?} has no {wrapper}")));
        // gcc takes MPICH's `MPI_STATUSES_IGNORE`, which is address 1, for an array without elements.
        command.args(["-g", "-Wall", "-Werror", "--param=min-pagesize=0", "-pthread"]).args(language_flags);
        let include_directories = [source(""), repository().join("include"), main.parent().unwrap().to_owned()];
        for directory in include_directories.iter().filter(|directory| directory.exists()) {
            command.arg("-I").arg(directory);
        }
        command.args(&sources).args(flags).arg("-lm");

        let _turn = Turn::take();
        let directory = work_directory().join(fingerprint(&command, &sources, &include_directories));
        let program = directory.join(main.file_stem().unwrap());
        if !program.exists() {
            fs::create_dir_all(&directory).unwrap();
            output_of(command.args(["-o", "unfinished"]).current_dir(&directory));
            fs::rename(directory.join("unfinished"), &program).unwrap();
        }
        program
    }
}

/// Changes with the command, the sources and any header that they could include.
fn fingerprint(command: &Command, sources: &[PathBuf], include_directories: &[PathBuf]) -> String {
    let is_header = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "h" || extension == "inc");
    let files_in = |directory: &Path| fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut headers: Vec<_> = include_directories.iter().flat_map(|path| files_in(path)).filter(is_header).collect();
    headers.sort();
    let mut hasher = DefaultHasher::new();
    format!("{command:?}").hash(&mut hasher);
    for path in sources.iter().chain(&headers) {
        fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display())).hash(&mut hasher);
    }
    format!("{:016x}", hasher.finish())
}
