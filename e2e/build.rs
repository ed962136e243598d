//! Builds the hostile native guests, as packaging builds the real ones.

#[path = "../packaging/build/guest.rs"]
mod guest;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    guest::build(&["hostile"])
}
