//! Prints what a program is given when it starts.

use conformance::{Fd, preopens};

fn main() {
    println!("{:?}", std::env::args().collect::<Vec<_>>());
    println!("{:?}", std::env::vars().collect::<Vec<_>>());
    // Programs take the first descriptor that the user didn't ask for to be no descriptor at all.
    println!("{:?}", Fd(3).shut_down(wasi::SDFLAGS_RD));
    println!("{:?}", std::fs::File::open("not/shared").map_err(|error| error.kind()).err());
    for (fd, name) in preopens() {
        println!("{} {name}", fd.0);
    }
}
