//! A TXT record reads back the same from its text, from its line in a zone, and from a link.

use crate::examples::texts;
use pico_names::{Host, Key, Link, Record};

pub fn seeds() -> Vec<Vec<u8>> {
    let key = Key([251; 32]);
    texts(&[
        &format!("v=pico1; k={key}; o=https://cdn.test/a b/"),
        &format!("\"V = Pico1\\; x=1;\" \" k={key}=\""),
    ])
}

pub fn run(input: &[u8]) -> bool {
    let Some(Ok(record)) = Record::parse(&String::from_utf8_lossy(input)) else { return false };
    let host: Host = "a.test".parse().unwrap();
    assert!(record.origin_for(&host).to_string().starts_with("https://"));
    assert_eq!(Record::parse(&record.to_string()), Some(Ok(record.clone())));

    let line = record.zone_line(&host);
    let strings: Vec<_> = line.split('"').skip(1).step_by(2).collect();
    assert!(strings.iter().all(|string| string.len() <= 255 && !string.contains('\\')), "{line}");
    assert_eq!(strings.concat(), record.to_string());

    let link = Link::new(host, "app".parse().unwrap(), Some(record));
    if link.to_string().len() <= 8192 {
        assert_eq!(link.to_string().parse(), Ok(link));
    }
    true
}
