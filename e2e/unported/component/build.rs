//! Has the linker take the types of `drawing`'s imports from the SDK's WIT.

// Both paths are relative, so that the target folder still serves when the checkout has moved.
fn main() {
    println!("cargo::rerun-if-changed=../../../sdk/wit");
    // The linker runs in the workspace's folder.
    println!("cargo::rustc-link-arg-bin=drawing=--component-type=../../sdk/wit");
}
