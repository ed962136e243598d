//! `wasi:filesystem`

use wasip2::clocks::wall_clock::Datetime;
use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{
    Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, NewTimestamp, OpenFlags,
    PathFlags, filesystem_error_code,
};
use wasip2::io::streams::StreamError;

const FOLLOW: PathFlags = PathFlags::SYMLINK_FOLLOW;
const STAY: PathFlags = PathFlags::empty();
const READ: DescriptorFlags = DescriptorFlags::READ;
const WRITE: DescriptorFlags = DescriptorFlags::WRITE;
const THEN: NewTimestamp = NewTimestamp::Timestamp(Datetime { seconds: 1_000_000_000, nanoseconds: 123 });

pub fn survey(path: &str) {
    let (root, _) = get_directories().remove(0);
    show!(root.get_flags(), root.get_type());
    let folder = root.open_at(FOLLOW, path, OpenFlags::DIRECTORY, READ).unwrap();
    show!(
        folder.create_directory_at("folder"),
        folder.open_at(STAY, "file", OpenFlags::CREATE, WRITE).and_then(|file| file.write(b"contents", 0)),
        folder.symlink_at("file", "link"),
        folder.symlink_at("absent", "dangling"),
        folder.symlink_at("/etc", "absolute"),
        list(&folder),
    );
    for path in
        ["file", "folder", "link", "dangling", "absent", "file/x", "folder/../file", "", "/file", "a\0b"]
    {
        println!("# {path:?}");
        look_at(&folder, path);
    }
    for flags in [READ, WRITE, READ | WRITE] {
        println!("# a file with {flags:?}");
        use_contents(&folder.open_at(STAY, "file", OpenFlags::empty(), flags).unwrap());
    }
    println!("# a folder");
    use_contents(&folder.open_at(STAY, "folder", OpenFlags::empty(), READ).unwrap());
    println!("# streams");
    streams(&folder.open_at(STAY, "file", OpenFlags::TRUNCATE, READ | WRITE).unwrap());
    println!("# changes");
    changes(&folder);
}

/// A folder's size and links depend on the disk.
fn brief(stat: DescriptorStat) -> (DescriptorType, Option<(u64, u64)>) {
    (stat.type_, (stat.type_ != DescriptorType::Directory).then_some((stat.size, stat.link_count)))
}

fn list(folder: &Descriptor) -> Result<Vec<String>, ErrorCode> {
    let entries = folder.read_directory()?;
    let entries = std::iter::from_fn(|| entries.read_directory_entry().unwrap());
    let mut names: Vec<_> = entries.map(|entry| format!("{} {:?}", entry.name, entry.type_)).collect();
    names.sort();
    Ok(names)
}

fn code<T>(outcome: Result<T, StreamError>) -> Result<T, Option<ErrorCode>> {
    outcome.map_err(|error| match error {
        StreamError::LastOperationFailed(error) => {
            filesystem_error_code(&error).filter(|_| !error.to_debug_string().is_empty())
        }
        StreamError::Closed => None,
    })
}

fn look_at(folder: &Descriptor, path: &str) {
    let open =
        |lookup, how, flags| folder.open_at(lookup, path, how, flags).and_then(|opened| opened.get_flags());
    show!(
        folder.stat_at(FOLLOW, path).map(brief),
        folder.stat_at(STAY, path).map(brief),
        folder.readlink_at(path),
        folder
            .metadata_hash_at(FOLLOW, path)
            .map(|hash| hash.lower == folder.metadata_hash_at(STAY, "file").unwrap().lower),
        open(FOLLOW, OpenFlags::empty(), DescriptorFlags::empty()),
        open(STAY, OpenFlags::empty(), READ),
        open(FOLLOW, OpenFlags::empty(), WRITE),
        open(FOLLOW, OpenFlags::DIRECTORY, READ),
        open(STAY, OpenFlags::DIRECTORY, READ),
        open(FOLLOW, OpenFlags::DIRECTORY | OpenFlags::CREATE, READ),
        open(FOLLOW, OpenFlags::empty(), DescriptorFlags::FILE_INTEGRITY_SYNC),
    );
}

fn use_contents(opened: &Descriptor) {
    show!(
        opened.get_type(),
        opened.read(4, 2),
        opened.read(4, 100),
        opened.write(b"C", 0),
        opened.set_size(8),
        opened.advise(0, 1, Advice::Sequential),
        opened.sync(),
        opened.sync_data(),
        opened.set_times(NewTimestamp::Now, THEN),
        opened.stat().map(|stat| stat.data_modification_timestamp),
        opened.metadata_hash().is_ok(),
        opened.is_same_object(opened),
        list(opened),
        opened.stat_at(STAY, "x").map(brief),
        opened.read_via_stream(1).map(|stream| code(stream.blocking_read(3))),
        opened.write_via_stream(1).map(|stream| code(stream.blocking_write_and_flush(b"O"))),
    );
}

fn streams(file: &Descriptor) {
    let writer = file.write_via_stream(1).unwrap();
    let appender = file.append_via_stream().unwrap();
    let reader = file.read_via_stream(0).unwrap();
    writer.subscribe().block();
    show!(
        writer.check_write().map(|room| room >= 4096),
        writer.write(b"ab"),
        writer.blocking_flush(),
        writer.check_write().and_then(|_| writer.write_zeroes(1)),
        writer.blocking_flush(),
        writer.blocking_write_zeroes_and_flush(2),
        writer.flush(),
        appender.blocking_write_and_flush(b"end"),
        reader.blocking_skip(1),
        appender.blocking_splice(&reader, 2),
        appender.splice(&reader, 0),
        reader.skip(0),
        reader.blocking_read(100),
        reader.blocking_read(100),
        reader.subscribe().ready(),
        file.read(100, 0),
    );
}

fn changes(folder: &Descriptor) {
    let inner = folder.open_at(STAY, "folder", OpenFlags::DIRECTORY, READ).unwrap();
    show!(
        folder.open_at(STAY, "file", OpenFlags::CREATE | OpenFlags::EXCLUSIVE, WRITE).map(drop),
        folder.create_directory_at("folder"),
        folder.link_at(FOLLOW, "file", &inner, "second"),
        folder.link_at(STAY, "file", &inner, "second"),
        folder.link_at(STAY, "file", &inner, "second"),
        inner.stat_at(STAY, "second").map(brief),
        inner.stat_at(STAY, "../file").map(brief),
        inner.is_same_object(folder),
        folder.set_times_at(FOLLOW, "link", THEN, NewTimestamp::NoChange),
        folder.stat_at(STAY, "file").map(|stat| stat.data_access_timestamp),
        folder.rename_at("file", folder, "folder"),
        folder.rename_at("file", &inner, "moved"),
        folder.rename_at("file", &inner, "moved"),
        folder.remove_directory_at("folder"),
        folder.remove_directory_at("link"),
        folder.unlink_file_at("folder"),
        list(&inner),
        ["folder/moved", "folder/second", "link", "dangling", "absent"]
            .map(|path| folder.unlink_file_at(path)),
        folder.remove_directory_at("folder"),
        list(folder),
    );
}
