//! Gives `loom`'s atomics to this crate alone, so that the check needs no flags and no second build.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(loom)");
    println!("cargo::rustc-cfg=loom");
    println!("cargo::rerun-if-changed=build.rs");
}
