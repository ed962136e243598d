//! Builds the hostile guest, which makes the calls that an input spells out.

#[path = "../../packaging/build/guest.rs"]
mod guest;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // SAFETY: there is no other thread. The builder looks for the top one level above this folder.
    unsafe { std::env::set_var("CARGO_MANIFEST_DIR", concat!(env!("CARGO_MANIFEST_DIR"), "/..")) };
    guest::build(&["hostile"])
}
