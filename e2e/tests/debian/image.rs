//! Reads a packed Linux image back from its site.

use pico_e2e::forge;
use pico_e2e::sandbox::Sandbox;
use pico_image::listing::{Attributes, Entry, Listing};
use pico_image::recipe::Recipe;
use pico_image::{Manifest, Role};
use std::ops::Range;

pub struct Image {
    pub manifest: Manifest,
    /// That of the files part.
    pub recipe: Recipe,
    pub files: Vec<u8>,
    listing: Vec<u8>,
}

impl Image {
    pub fn read(sandbox: &Sandbox, app: &str) -> Self {
        let site = sandbox.path("site");
        let manifest = forge::manifest(&site, app);
        let files = forge::contents(&site, manifest.part(Role::Files).unwrap());
        let listing = forge::contents(&site, manifest.part(Role::Listing).unwrap());
        Listing::parse(&listing).unwrap().check(files.len() as u64).unwrap();
        Self { recipe: forge::recipe(&site, manifest.part(Role::Files).unwrap()), manifest, files, listing }
    }

    fn listing(&self) -> Listing<'_> {
        Listing::parse(&self.listing).unwrap()
    }

    /// Follows no link.
    fn index(&self, path: &str) -> Option<usize> {
        path.split('/').try_fold(0, |folder, name| self.listing().find(folder, name.as_bytes()))
    }

    pub fn has(&self, path: &str) -> bool {
        self.index(path).is_some()
    }

    #[track_caller]
    pub fn range(&self, path: &str) -> Range<usize> {
        match self.index(path).and_then(|index| self.listing().get(index)) {
            Some((_, Entry::File(range))) => range.start as usize..range.end as usize,
            other => panic!("{path} is {other:?}"),
        }
    }

    #[track_caller]
    pub fn bytes(&self, path: &str) -> &[u8] {
        &self.files[self.range(path)]
    }

    #[track_caller]
    pub fn text(&self, path: &str) -> &str {
        str::from_utf8(self.bytes(path)).unwrap()
    }

    pub fn target(&self, path: &str) -> Option<&str> {
        self.listing().link_target(self.index(path)?)
    }

    pub fn attributes(&self, path: &str) -> Attributes {
        self.listing().attributes(self.index(path).unwrap()).unwrap()
    }

    pub fn is_on_demand(&self, path: &str) -> bool {
        self.manifest.on_demand_start.is_some_and(|start| self.range(path).start as u64 >= start)
    }
}
