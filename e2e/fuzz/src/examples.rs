//! Sound values that several targets start from.

use ed25519_dalek::{Signer, SigningKey};
use pico_abi::boot::{self, BootBlock, Succession};
use pico_image::{Cpu, Delta, Head, Manifest, Object, Part, PartId, Role, RuntimeLayout, Span};

/// The secrets of a publisher's first key and of its successor.
pub const SECRETS: [[u8; 32]; 2] = [[1; 32], [2; 32]];

pub fn public_keys() -> [[u8; 32]; 2] {
    SECRETS.map(|secret| SigningKey::from_bytes(&secret).verifying_key().to_bytes())
}

pub fn succession() -> Succession {
    let [first, next] = public_keys();
    let handover = blake3::derive_key(boot::SUCCESSION_CONTEXT, [first, first, next].as_flattened());
    let [by_old, by_new] = SECRETS.map(|secret| SigningKey::from_bytes(&secret).sign(&handover).to_bytes());
    Succession { key: next, by_old, by_new }
}

/// Signed by the first key, or by the second if there is a succession.
pub fn boot_block(code: &[u8], entry: u32, manifest: &[u8], successions: &[Succession]) -> Vec<u8> {
    let (first_key, mut bytes) = (public_keys()[0], Vec::new());
    BootBlock {
        interface: 1,
        release: 1,
        code,
        entry,
        name: "app",
        hosts: "a.test",
        first_key,
        successions,
        manifest,
    }
    .write(|piece| bytes.extend_from_slice(piece));
    let key = SigningKey::from_bytes(&SECRETS[successions.len()]);
    bytes.extend(key.sign(&blake3::derive_key(boot::BLOCK_CONTEXT, &bytes)).to_bytes());
    bytes
}

pub fn manifest() -> Manifest {
    let id = PartId { hash: [3; 32], length: 2 * pico_image::PAGE };
    let part = |role| Part { role, id, recipe: Object::of(b"recipe"), deltas: Vec::new(), spans: Vec::new() };
    let layout = RuntimeLayout { entry: 64, data_offset: 4096, memory_size: 12288 };
    let parts = vec![
        part(Role::Runtime),
        part(Role::Listing),
        Part { deltas: vec![Delta { base: id, patch: Object::of(b"patch") }], ..part(Role::Code(Cpu::V3)) },
        Part { spans: vec![Span { code: true, first_page: 0, pages: 2 }], ..part(Role::Startup(Cpu::V3)) },
    ];
    Manifest {
        head: Head { runtime: id, layout, local: false },
        title: "Café".into(),
        parts,
        icon: None,
        on_demand_start: None,
        launch: pico_image::Launch::default(),
        about: Some(pico_image::About {
            version: Some("1.0".into()),
            day: 20_000,
            is_hasty: false,
            page: Object::of(b"page"),
        }),
        toolkit: Some(pico_image::Toolkit { source: [4; 32], part: part(Role::Code(Cpu::V3)) }),
        opens: vec!["image/png".into()],
    }
}

pub fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

pub fn encoded(message: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_allocvec(message).unwrap()
}
