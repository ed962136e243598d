//! The list of recent files that freedesktop.org specifies. Toolkits stamp it each time that they open a file.

pub const NAME: &[u8] = b"recently-used.xbel";

/// The XML attributes that change when a file on the list is opened again.
const VISITS: [&[u8]; 3] = [b" modified=", b" visited=", b" count="];

/// Hashes all of the list but when, and how often, each of its files was opened.
pub fn hash_without_visits(list: &[u8]) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    let mut is_visit = false;
    for piece in list.split(|&byte| byte == b'"') {
        if !is_visit {
            hasher.update(piece);
        }
        hasher.update(b"\"");
        is_visit = VISITS.iter().any(|attribute| piece.ends_with(attribute));
    }
    hasher.finalize()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash(file: &str, time: &str, count: u32) -> blake3::Hash {
        let list = alloc::format!(
            r#"<bookmark href="file:///data/{file}" added="2026-01-01T10:00:00Z" modified="{time}" visited="{time}">
               <bookmark:application name="editor" exec="editor %u" modified="{time}" count="{count}"/></bookmark>"#
        );
        hash_without_visits(list.as_bytes())
    }

    #[test]
    fn another_file_changes_the_list_and_another_visit_does_not() {
        let first = hash("a.txt", "2026-01-01T10:00:00Z", 9);
        assert_eq!(first, hash("a.txt", "2026-01-02T11:00:00.5Z", 10));
        assert_ne!(first, hash("b.txt", "2026-01-01T10:00:00Z", 9));
    }
}
