//! Sets how the library is linked.

fn main() {
    // A linked program that is also given the preload must not load two copies.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librankfold.so");
    // Callbacks and handlers point into the library for as long as the process lives.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rustc-check-cfg=cfg(loom)");
}
