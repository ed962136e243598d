//! The bytes of a file.

use crate::{CREATE, READ, WRITE, create, status, summary};
use conformance::{Fd, How, Result};
use wasi::{FDFLAGS_APPEND, OFLAGS_CREAT, OFLAGS_TRUNC, WHENCE_CUR, WHENCE_END, WHENCE_SET};

pub fn check(folder: Fd) -> Result {
    [positions, vectors, appending, sizes, sharing].iter().try_for_each(|part| part(folder))
}

fn whole(file: Fd) -> Result<String> {
    file.read(&[99], Some(0))
}

fn positions(folder: Fd) -> Result {
    let file = folder.open("positions", CREATE)?;
    show!(file.tell(), file.write(&["0123456789"], None), file.tell(), file.read(&[4], None));
    show!(file.seek(-6, WHENCE_CUR), file.read(&[3], None), file.tell(), file.seek(-1, WHENCE_END));
    show!(file.write(&["ab"], Some(2)), file.read(&[8], Some(7)), file.read(&[8], Some(70)), file.tell());
    show!(file.seek(-10, WHENCE_CUR), file.seek(-1, WHENCE_SET), file.seek(-11, WHENCE_END), file.tell());
    show!(file.seek(13, WHENCE_SET), file.read(&[1], None), file.write(&[""], None), file.stat()?.size);
    show!(file.write(&["!"], None), whole(file), file.sync(), file.sync_data());
    file.close()
}

/// A call may stop after any vector, so each is repeated for what is left.
fn vectors(folder: Fd) -> Result {
    let file = folder.open("vectors", CREATE)?;
    for positioned in [true, false] {
        let (text, mut done) = (if positioned { "abcdefg" } else { "ABCDE" }, 0);
        while done < text.len() {
            let (first, second) = text[done..].split_at((text.len() - done).min(2));
            done += file.write(&["", first, second], positioned.then_some(done as u64))?;
        }
        file.seek(0, WHENCE_SET)?;
        let mut read = String::new();
        while let more = file.read(&[0, 2, 3], positioned.then_some(read.len() as u64))?
            && !more.is_empty()
        {
            read += &more;
        }
        show!(read, file.tell());
    }
    show!(file.write(&[], None), file.read(&[], None));
    file.close()
}

fn appending(folder: Fd) -> Result {
    let file = folder.open("appending", How { flags: FDFLAGS_APPEND, ..CREATE })?;
    show!(status(file), file.write(&["one"], None), file.seek(0, WHENCE_SET), file.read(&[2], None));
    show!(file.write(&["two"], None), file.tell(), whole(file));
    show!(file.set_flags(0), status(file), file.seek(0, WHENCE_SET), file.write(&["O"], None), whole(file));
    show!(file.set_flags(FDFLAGS_APPEND), file.write(&["!"], None), whole(file));
    show!(file.write(&["at 1"], Some(1)), file.tell(), whole(file));
    file.close()
}

fn sizes(folder: Fd) -> Result {
    create(folder, "sizes", "abcdef")?;
    let file = folder.open("sizes", CREATE)?;
    show!(file.resize(2), file.resize(4), whole(file), file.tell());
    show!(file.advise(1, 50, wasi::ADVICE_NORMAL), file.allocate(0, 100), file.stat()?.size);
    show!(file.write(&["far"], Some(5 << 30)), file.stat()?.size, file.read(&[9], Some((5 << 30) - 2)));
    for (open, rights) in [(OFLAGS_TRUNC, 0), (OFLAGS_TRUNC | OFLAGS_CREAT, CREATE.rights)] {
        file.write(&["again"], Some(0))?;
        show!(folder.open("sizes", How { open, rights, ..READ }).and_then(Fd::close), whole(file));
    }
    file.close()
}

fn sharing(folder: Fd) -> Result {
    let reader = folder.open("sharing", How { open: OFLAGS_CREAT, ..READ })?;
    let writer = folder.open("sharing", WRITE)?;
    show!(writer.write(&["seen at once"], None), reader.read(&[4], None));
    show!(folder.remove_file("sharing"), create(folder, "sharing", "another"));
    show!(writer.write(&["!"], None), writer.close(), whole(reader), reader.stat().map(summary));
    reader.close()
}
