//! Whatever pages an app has put in its `/data` tree, a walk goes only forwards, and a change can't panic.
//!
//! An input is a list of pages, with the top last. The app has its own key, so each page is sealed here, and each
//! child's number is turned into a pointer to an earlier page.

use crate::examples::encoded;
use pico_abi::{Anchor, MAX_RANDOM};
use pico_fs::data::{Fault, Heard, Key, Lane, Link, Page, Part, Tree, Value, Vault};
use pico_services::storage::Request;

/// The vault holds every page that it has sealed, so no store is needed.
struct NoStore;

impl Link for NoStore {
    fn send(&mut self, _: Lane, _: Request, _: &[u8], _: &[u8]) {}

    fn wait(&mut self, _: Lane) -> Heard {
        Heard::Silence
    }

    fn bytes(&self, _: Lane) -> &[u8] {
        &[]
    }

    fn pause(&mut self, _: u64) {}

    fn anchor(&mut self, _: Option<[Anchor; 2]>) -> Result<Anchor, pico_abi::Error> {
        Ok(Anchor::default())
    }

    fn random(&mut self) -> Option<[u8; MAX_RANDOM]> {
        Some([1; MAX_RANDOM])
    }
}

fn vault() -> Vault {
    Vault::new(Box::new(NoStore), &[7; 32])
}

fn name(text: &str) -> Key {
    Key(0, Part::Name(text.into()))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let leaf =
        |names: [&str; 2]| encoded(&Page::Leaf(names.map(|text| (name(text), Value::Child(1))).into()));
    let mut vault = vault();
    let children = ["a", "m"].map(|least| (name(least), Some(vault.put(b"page").unwrap())));
    // A list of three pages, of which the last is a branch.
    vec![[vec![3], leaf(["a", "b"]), leaf(["m", "n"]), vec![1], encoded(&children.to_vec())].concat()]
}

pub fn run(input: &[u8]) -> bool {
    let Ok(mut pages) = postcard::from_bytes::<Vec<Page>>(input) else { return false };
    let mut vault = vault();
    let mut pointers = Vec::new();
    for page in &mut pages {
        if let Page::Branch(children) = page {
            for stored in children.iter_mut().filter_map(|(_, child)| child.stored.as_mut()) {
                *stored = pointers.get(stored.number as usize).copied().unwrap_or(*stored);
            }
        }
        let Ok(pointer) = vault.put_value(page) else { return false };
        pointers.push(pointer);
    }
    pages.pop().is_some_and(|top| exercise(&mut Tree::new(top, vault)).is_ok())
}

fn exercise(tree: &mut Tree) -> Result<(), Fault> {
    let mut keys = vec![Key(0, Part::Node)];
    while let Some((part, _)) = tree.after(keys.last().unwrap())? {
        let key = Key(0, part);
        assert!(key > *keys.last().unwrap());
        tree.get(&key)?;
        keys.push(key);
    }
    // Enough to split a page.
    for letter in ('a'..='z').chain('A'..='Z') {
        tree.set(name(&letter.to_string().repeat(255)), Some(Value::Child(2)))?;
    }
    tree.store()?;
    for key in keys {
        tree.set(key, None)?;
    }
    tree.store()
}
