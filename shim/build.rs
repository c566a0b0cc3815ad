//! Compiles the variadic entry points, and sets how the library is linked.

const VARIADIC: &str = "src/intercept/io/variadic.c";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(optimised)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level != "0") {
        println!("cargo::rustc-cfg=optimised");
    }
    println!("cargo::rerun-if-changed={VARIADIC}");
    // A thread that is cancelled inside `fscanf` unwinds through these functions.
    cc::Build::new().file(VARIADIC).flag("-fexceptions").compile("variadic");
    // A linked program that is also given the preload must not load two copies.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librankfold.so");
    // Callbacks and handlers point into the library for as long as the process lives.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // The library lists its own exports by this table.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--hash-style=gnu");
    println!("cargo::rustc-check-cfg=cfg(loom)");
}
