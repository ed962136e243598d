//! Has the linker take the types of `drawing`'s imports from the SDK's WIT.

fn main() {
    let wit = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../sdk/wit");
    println!("cargo::rerun-if-changed={wit}");
    println!("cargo::rustc-link-arg-bin=drawing=--component-type={wit}");
}
