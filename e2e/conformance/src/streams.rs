//! The standard streams, none of which may be a terminal.

use crate::{CREATE, status, summary};
use conformance::{Fd, Result};

const NAME: &str = "conformance of streams";

pub fn check(folder: Fd) -> Result {
    let [input, output, errors] = [0, 1, 2].map(Fd);
    for stream in [input, output, errors] {
        show!(status(stream), stream.stat().map(summary), stream.preopened(0), stream.tell());
        show!(stream.seek(0, wasi::WHENCE_SET), stream.resize(0), stream.sync(), stream.set_flags(0));
        show!(stream.shut_down(wasi::SDFLAGS_RD), stream.open("file", CREATE));
    }
    show!(input.write(&["x"], None), input.read(&[1], Some(0)));
    show!(output.read(&[1], None), output.write(&["x"], Some(0)), output.write(&["direct\n"], None));

    let files = [folder.open(NAME, CREATE)?, folder.open(NAME, CREATE)?, folder.open(NAME, CREATE)?];
    folder.remove_file(NAME)?;
    for (stream, file) in [(input, files[0]), (errors, files[1])] {
        show!(stream.renumber(file), status(file), status(stream));
    }
    let moved = output.renumber(files[2]);
    files[2]
        .write(&[&format!("the end, by another descriptor: {moved:?} {:?}\n", status(output))], None)
        .map(drop)
}
