//! A copy-on-write B+ tree of every node, name and block pointer.
//!
//! The number of its pages in memory follows the number of files, up to a limit, and not their size. A large file
//! is read from end to end, but the names in a folder lead all over the tree.

use super::cipher::Pointer;
use super::link::{Fault, Result};
use super::vault::Vault;
use crate::medium::Node;
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::RangeInclusive;
use pico_services::files::Handle;
use serde::{Deserialize, Serialize};

/// A page is split once it may take more than this, encoded.
pub const PAGE_BYTES: usize = 8 << 10;
/// How many pages may be in memory: a few, one more for every [`NODES_PER_PAGE`] nodes, and no more than the last.
const LOADED: RangeInclusive<usize> = 128..=8192;
/// A node's name, record and first block take a page for every twelve nodes, if names are of the greatest length.
const NODES_PER_PAGE: u64 = 8;
/// This many pages may always have changes that are not in the vault.
const MIN_DIRTY: usize = 48;
/// Far beyond any real tree. The app holds its own key, so an export must not believe its pages.
pub const MAX_DEPTH: usize = 16;

/// A node's own record comes first, then its names or its blocks, in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key(pub Handle, pub Part);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    Node,
    Name(String),
    Block(u64),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Value {
    Node(Node),
    Child(Handle),
    Block(Pointer),
    /// A node whose mode is not the usual one. Format 1 has none of these.
    NodeWithMode(Node, u16),
}

impl Value {
    pub fn from_node(node: Node) -> Self {
        node.unusual_mode.map_or(Self::Node(node), |mode| Self::NodeWithMode(node, mode))
    }

    pub fn into_node(self) -> Option<Node> {
        match self {
            Self::Node(node) => Some(node),
            Self::NodeWithMode(mut node, mode) => {
                node.set_mode(mode);
                Some(node)
            }
            Self::Child(_) | Self::Block(_) => None,
        }
    }
}

/// In a branch, each key is the least that its child may hold; but the first child holds all below the second.
#[derive(Serialize, Deserialize)]
pub enum Page {
    Leaf(Vec<(Key, Value)>),
    Branch(Vec<(Key, Child)>),
}

#[derive(Serialize, Deserialize)]
pub struct Child {
    /// `None` while the page has changes that are not in the vault.
    pub stored: Option<Pointer>,
    #[serde(skip)]
    page: Option<Box<Page>>,
}

pub struct Tree {
    /// It is kept in the root block.
    pub top: Page,
    pub pages: Pages,
    max_loaded: usize,
}

/// Where the pages below the top come from, with a count of those in memory.
pub struct Pages {
    pub vault: Vault,
    loaded: usize,
    pub dirty: usize,
}

impl Tree {
    pub fn new(top: Page, vault: Vault) -> Self {
        Self { top, pages: Pages { vault, loaded: 0, dirty: 0 }, max_loaded: *LOADED.start() }
    }

    /// Allows enough pages in memory for a volume with this many nodes.
    pub fn expect_nodes(&mut self, nodes: u64) {
        self.max_loaded = (LOADED.start() + (nodes / NODES_PER_PAGE) as usize).min(*LOADED.end());
    }

    pub fn get(&mut self, key: &Key) -> Result<Option<Value>> {
        self.tidy()?;
        let (mut page, mut depth) = (&mut self.top, 0);
        loop {
            depth += 1;
            page = match page {
                Page::Leaf(entries) => return Ok(search(entries, key).ok().map(|index| entries[index].1)),
                Page::Branch(children) => {
                    let index = route(children, key);
                    self.pages.load(&mut children.get_mut(index).ok_or(Fault::DAMAGED)?.1, depth)?
                }
            }
        }
    }

    /// The first entry past `key`, if it is of the same node.
    pub fn after(&mut self, key: &Key) -> Result<Option<(Part, Value)>> {
        self.tidy()?;
        let next = self.pages.after(&mut self.top, key, 0)?;
        Ok(next.filter(|(found, _)| found.0 == key.0).map(|(found, value)| (found.1, value)))
    }

    /// Returns what was there.
    pub fn set(&mut self, key: Key, value: Option<Value>) -> Result<Option<Value>> {
        self.tidy()?;
        let (old, split) = self.pages.set(&mut self.top, key, value, 0)?;
        if let Some(right) = split {
            let left = self.pages.adopt(core::mem::replace(&mut self.top, Page::Leaf(Vec::new())));
            self.top = Page::Branch(vec![(Key(0, Part::Node), left), right]);
        }
        while let Page::Branch(children) = &mut self.top
            && let [(_, only)] = &mut children[..]
        {
            let page = core::mem::replace(self.pages.load(only, 0)?, Page::Leaf(Vec::new()));
            self.pages.soil(only)?;
            self.top = page;
        }
        Ok(old)
    }

    /// Puts every changed page but the top in the vault.
    pub fn store(&mut self) -> Result {
        self.pages.dirty = 0;
        self.pages.store(&mut self.top)
    }

    /// A changed page is charged at its greatest size, so such pages may take only a small share of the store's room.
    fn max_dirty(&self) -> usize {
        let room = usize::try_from(self.pages.vault.outbox.usage.room).unwrap_or(0);
        let affordable = room / 8 / PAGE_BYTES;
        MIN_DIRTY + affordable.min((self.max_loaded - LOADED.start()) / 2)
    }

    fn tidy(&mut self) -> Result {
        if self.pages.dirty > self.max_dirty() || self.pages.loaded > self.max_loaded {
            self.store()?;
        }
        if let (Page::Branch(children), true) = (&mut self.top, self.pages.loaded > self.max_loaded) {
            children.iter_mut().for_each(|(_, child)| child.page = None);
            self.pages.loaded = 0;
        }
        Ok(())
    }
}

impl Pages {
    fn load<'a>(&mut self, child: &'a mut Child, depth: usize) -> Result<&'a mut Page> {
        if child.page.is_none() {
            let pointer = child.stored.filter(|_| depth < MAX_DEPTH).ok_or(Fault::DAMAGED)?;
            child.page = Some(self.vault.get_value(&pointer)?);
            self.loaded += 1;
        }
        child.page.as_deref_mut().ok_or(Fault::DAMAGED)
    }

    fn after(&mut self, page: &mut Page, key: &Key, depth: usize) -> Result<Option<(Key, Value)>> {
        let children = match page {
            Page::Leaf(entries) => {
                let next = entries.get(entries.partition_point(|(found, _)| found <= key));
                return Ok(next.filter(|(found, _)| found > key).cloned());
            }
            Page::Branch(children) => children,
        };
        let first = route(children, key);
        for (turn, (_, child)) in children.iter_mut().skip(first).enumerate() {
            let page = self.load(child, depth)?;
            match self.after(page, key, depth + 1)? {
                None if turn == 0 => {}
                // No page is empty, so the next child must have one.
                found => return found.map(Some).ok_or(Fault::DAMAGED),
            }
        }
        Ok(None)
    }

    /// Returns what was there, and the page's upper part if it was split.
    fn set(&mut self, page: &mut Page, key: Key, value: Option<Value>, depth: usize) -> Result<Changed> {
        let (old, split) = match page {
            Page::Leaf(entries) => match (search(entries, &key), value) {
                (Ok(index), Some(value)) => (Some(core::mem::replace(&mut entries[index].1, value)), None),
                (Ok(index), None) => (Some(entries.remove(index).1), None),
                (Err(index), Some(value)) => (None, insert(entries, index, (key, value), Page::Leaf)),
                (Err(_), None) => (None, None),
            },
            Page::Branch(children) => {
                let index = route(children, &key);
                let child = &mut children.get_mut(index).ok_or(Fault::DAMAGED)?.1;
                let below = self.load(child, depth)?;
                let (old, split) = self.set(below, key, value, depth + 1)?;
                let is_empty = below.is_empty();
                if old.is_some() || value.is_some() {
                    self.soil(child)?;
                }
                if is_empty {
                    children.remove(index);
                }
                (old, split.and_then(|right| insert(children, index + 1, right, Page::Branch)))
            }
        };
        Ok((old, split.map(|(least, right)| (least, self.adopt(right)))))
    }

    fn adopt(&mut self, page: Page) -> Child {
        (self.loaded, self.dirty) = (self.loaded + 1, self.dirty + 1);
        Child { stored: None, page: Some(Box::new(page)) }
    }

    fn soil(&mut self, child: &mut Child) -> Result {
        let Some(pointer) = child.stored.take() else { return Ok(()) };
        self.dirty += 1;
        self.vault.discard(&pointer)
    }

    fn store(&mut self, page: &mut Page) -> Result {
        let Page::Branch(children) = page else { return Ok(()) };
        for (_, child) in children {
            if let (None, Some(page)) = (&child.stored, &mut child.page) {
                self.store(page)?;
                child.stored = Some(self.vault.put_value(page)?);
            }
        }
        Ok(())
    }
}

type Changed = (Option<Value>, Option<(Key, Child)>);

impl Page {
    fn is_empty(&self) -> bool {
        match self {
            Self::Leaf(entries) => entries.is_empty(),
            Self::Branch(children) => children.is_empty(),
        }
    }
}

fn search<T>(entries: &[(Key, T)], key: &Key) -> core::result::Result<usize, usize> {
    entries.binary_search_by(|(found, _)| found.cmp(key))
}

fn route(children: &[(Key, Child)], key: &Key) -> usize {
    children.get(1..).unwrap_or_default().partition_point(|(least, _)| least <= key)
}

/// Returns the upper part, with its least key, if the entries have outgrown a page.
fn insert<T>(
    entries: &mut Vec<(Key, T)>,
    index: usize,
    entry: (Key, T),
    wrap: fn(Vec<(Key, T)>) -> Page,
) -> Option<(Key, Page)> {
    entries.insert(index.min(entries.len()), entry);
    let weight = |(key, _): &(Key, T)| 64 + if let Part::Name(name) = &key.1 { name.len() } else { 0 };
    if entries.iter().map(weight).sum::<usize>() <= PAGE_BYTES {
        return None;
    }
    // Cutting at the new entry leaves full pages behind a file that grows.
    let upper = entries.split_off(index.clamp(entries.len() / 2, entries.len() - 1));
    entries.shrink_to_fit();
    Some((upper.first()?.0.clone(), wrap(upper)))
}
