//! A path from the root is handed to a mount only if it stays inside it.

use crate::examples::texts;

const MOUNTS: [&str; 2] = ["app", "tmp"];

pub fn seeds() -> Vec<Vec<u8>> {
    texts(&["app/a/b", "./tmp//a/../../app/./é/", "app/../tmp"])
}

pub fn run(input: &[u8]) -> bool {
    let path = String::from_utf8_lossy(input);
    let (mount, inside) = pico_fs::enter_mount(&MOUNTS, &path);
    assert!(inside == "." || path.ends_with(inside));
    let Some(mount) = mount else { return false };
    let mut expected = vec![MOUNTS[mount]];
    expected.extend(plain(inside).expect("it leaves the mount"));
    assert!(!inside.starts_with('/') && plain(&path) == Some(expected));
    true
}

/// The names that are left once `.` and `..` are followed. `None` if that leads above the start.
fn plain(path: &str) -> Option<Vec<&str>> {
    path.split('/').try_fold(Vec::new(), |mut names, name| {
        match name {
            "" | "." => {}
            ".." => _ = names.pop()?,
            _ => names.push(name),
        }
        Some(names)
    })
}
