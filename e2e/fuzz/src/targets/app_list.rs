//! A site's list of apps says only what its publisher signed, and reads back the same once it is written again.
//!
//! The first byte says who made the rest: an origin, which sends a whole file, or a publisher, who signs any body.

use crate::borrowed::app_list::AppList;
use crate::borrowed::key::PublisherKey;
use crate::examples::{self, SECRETS};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use std::sync::LazyLock;

const FROM_ORIGIN: u8 = 0;
const FROM_PUBLISHER: u8 = 1;
const BODY: &str = concat!(
    r#"{"apps":[{"name":"notes","release":7,"kept":3,"origin":"https://cdn.demo.test/apps/","#,
    r#""channels":["stable","beta"],"releases":[7,5],"description":"Notes é"},"#,
    r#"{"name":"paint","release":1,"kept":1,"origin":"default"}]}"#,
);

static KEY: LazyLock<PublisherKey> = LazyLock::new(|| {
    let secret = URL_SAFE_NO_PAD.encode([SECRETS[0], examples::public_keys()[0]].concat());
    PublisherKey::parse(&format!("picodesk-secret-key-1:{secret}")).unwrap()
});
static GENUINE: LazyLock<AppList> = LazyLock::new(|| AppList::parse(&signed(BODY.as_bytes())).unwrap());

pub fn seeds() -> Vec<Vec<u8>> {
    vec![
        [&[FROM_ORIGIN][..], &signed(BODY.as_bytes()), b"also sheets\n"].concat(),
        [&[FROM_PUBLISHER], BODY.as_bytes()].concat(),
    ]
}

pub fn run(input: &[u8]) -> bool {
    match input {
        [FROM_ORIGIN, file @ ..] => {
            let Ok(list) = AppList::parse(file) else { return false };
            assert!(list.signer != GENUINE.signer || list.entries == GENUINE.entries);
            assert_eq!(AppList::parse(&list.encode()).unwrap().unsigned, list.unsigned);
            true
        }
        [FROM_PUBLISHER, body @ ..] => {
            let Ok(list) = AppList::parse(&signed(body)) else { return false };
            let written = AppList::sign(list.entries.clone(), &KEY).unwrap().encode();
            assert_eq!(AppList::parse(&written).unwrap().entries, list.entries);
            true
        }
        _ => false,
    }
}

fn signed(body: &[u8]) -> Vec<u8> {
    let signature = URL_SAFE_NO_PAD.encode(KEY.sign_message("picodesk app list 1", body));
    let last_line = format!("\nsigned {} {signature}\n", KEY.public());
    [b"picodesk-app-list 1\n", body, last_line.as_bytes()].concat()
}
