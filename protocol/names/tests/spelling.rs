#![allow(clippy::unwrap_used)]

use pico_names::{Error, Key, Link, Record};

#[test]
fn links_as_people_type_them_have_one_spelling() {
    let typed = [
        "pico://example.com/notes",
        "\u{feff} <PICO://Example.COM./Notes>\r\n",
        "example.com/notes",
        "pico://example.com//notes",
        "pico://ｅｘａｍｐｌｅ。com/notes",
    ];
    typed.iter().for_each(|text| assert_eq!(text.parse::<Link>().unwrap().to_string(), typed[0], "{text:?}"));
    for (text, clean) in [
        ("pico://example.com", "pico://example.com/index"),
        ("pico://Bücher.example/a/b c?é#top", "pico://xn--bcher-kva.example/a/b%20c?%C3%A9#top"),
        ("pico://bu\u{308}cher.example/a", "pico://xn--bcher-kva.example/a"),
        ("pico://\u{430}pple.com/a", "pico://xn--pple-43d.com/a"),
    ] {
        assert_eq!(text.parse::<Link>().unwrap().to_string(), clean);
    }
}

#[test]
fn what_is_not_a_link_is_refused() {
    let long = format!("pico://{}.com/a", "a".repeat(64));
    for text in [
        "",
        "https://example.com/a",
        "pico:///a",
        "pico://me@example.com/a",
        "pico://example.com:1/a",
        "pico://1.2.3.4/a",
        "pico://../a",
        &long,
    ] {
        assert!(text.parse::<Link>().is_err(), "{text:?}");
    }
    for text in [
        "pico://a\u{202e}b.com/a",
        "pico://a.com/a.b",
        "pico://a.com/%2f",
        "pico://a.com/-a",
        "pico://a.com/a#k=short",
    ] {
        assert!(text.parse::<Link>().is_err(), "{text:?}");
    }
    assert_eq!("a".repeat(9000).parse::<Link>(), Err(Error::TooLong));
}

#[test]
fn a_key_and_an_origin_survive_a_link_and_a_record() {
    let record =
        Record { key: Key([251; 32]), origin: Some("https://CDN.example/a b;c&d+e%41".parse().unwrap()) };
    let link = Link::new("a.test".parse().unwrap(), "app".parse().unwrap(), Some(record.clone()));
    assert_eq!(link.to_string().parse(), Ok(link));
    assert_eq!(Record::parse(&record.to_string()), Some(Ok(record.clone())));
    let loose = Record::parse(&format!("V = Pico1;future=1 ; k={}= ;", record.key)).unwrap().unwrap();
    assert_eq!(
        (loose.key, loose.origin_for(&"a.test".parse().unwrap()).to_string()),
        (record.key, "https://a.test/pico/".into())
    );
    assert!("https://a\"b.test/".parse::<pico_names::Origin>().is_err());
    assert_eq!(Record::parse("v=spf1 -all"), None);
    assert!(matches!(
        Record::parse(&format!("v=pico1; k={}; o=http://a.test/", record.key)),
        Some(Err(Error::Origin(_)))
    ));
}

#[test]
fn a_record_that_was_pasted_with_its_quotes_still_counts() {
    let origin = format!("https://cdn.example/{}/", "a".repeat(300));
    let record = Record { key: Key([7; 32]), origin: Some(origin.parse().unwrap()) };
    let line = record.zone_line(&"a.test".parse().unwrap());
    let pasted = line.split_once("TXT ").unwrap().1;
    assert_eq!(pasted.matches('"').count(), 4);
    for text in [pasted, &pasted.replace(';', "\\;")] {
        assert_eq!(Record::parse(text), Some(Ok(record.clone())), "{text}");
    }
}
