//! Builds `librankfold.so` for the command to carry, because `cargo install` installs no libraries.
//!
//! `RANKFOLD_EMBED` saves that second build: it is `none`, or the absolute path of a library to carry.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LIBRARY: &str = "librankfold.so";
const SOURCES: [&str; 9] =
    ["shim", "archive", "kernel", "reducer", "report", "settings", "stacks", "Cargo.toml", "Cargo.lock"];

fn main() {
    println!("cargo::rerun-if-env-changed=RANKFOLD_EMBED");
    let out = PathBuf::from(given("OUT_DIR"));
    let library = match env::var_os("RANKFOLD_EMBED").filter(|choice| !choice.is_empty()) {
        Some(choice) if choice == "none" => Vec::new(),
        Some(path) => {
            println!("cargo::rerun-if-changed={}", path.display());
            read(path.as_ref())
        }
        None => read(&build_library(&out.join("target"))),
    };
    fs::write(out.join(LIBRARY), library).expect("OUT_DIR is writable");
}

fn given(variable: &str) -> String {
    env::var(variable).unwrap_or_else(|error| panic!("{variable}: {error}"))
}

fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Always optimised, and in a directory of its own: the outer build holds the lock on the usual one.
fn build_library(directory: &Path) -> PathBuf {
    let workspace = Path::new(&given("CARGO_MANIFEST_DIR")).join("..");
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    let target = given("TARGET");
    let mut cargo = Command::new(given("CARGO"));
    cargo.args(["build", "--release", "--locked", "--package", "rankfold-shim", "--target", &target]);
    cargo.arg("--manifest-path").arg(workspace.join("Cargo.toml")).arg("--target-dir").arg(directory);
    // The second would be clippy's driver.
    cargo.env("CARGO_BUILD_BUILD_DIR", directory).env_remove("RUSTC_WORKSPACE_WRAPPER");
    assert!(cargo.status().expect("cargo starts").success(), "{LIBRARY} did not build");
    directory.join(target).join("release").join(LIBRARY)
}
