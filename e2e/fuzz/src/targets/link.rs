//! A link has one spelling, which reads back the same, and its name is safe as a label and as a path.

use crate::examples::texts;
use pico_names::{Key, Link};

pub fn seeds() -> Vec<Vec<u8>> {
    let keyed = format!("pico://a.test/app/x?y=1#k={}&o=https://cdn.test:8443/a%26b/", Key([251; 32]));
    texts(&[
        "pico://example.com/notes/a b?é#top",
        " <PICO://Bücher.Example./App>",
        "ｅｘ。com",
        "a.b/c/../d",
        &keyed,
    ])
}

pub fn run(input: &[u8]) -> bool {
    let Ok(link) = String::from_utf8_lossy(input).parse::<Link>() else { return false };
    let (name, spelt) = (link.name(), link.to_string());
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    };
    assert!(link.host.as_str().split('.').all(is_label) && is_label(link.app.as_str()), "{name:?}");
    assert!(spelt.bytes().all(|byte| byte.is_ascii_graphic()), "{spelt:?}");
    // Escapes may take a link past the limit.
    if spelt.len() <= 8192 {
        assert_eq!(spelt.parse(), Ok(link), "{spelt:?}");
    }
    true
}
