//! Every package that the indexes offer, found by its own name or by one that it provides.

use super::control::{self, Paragraph, Relation};
use super::index::Index;
use super::version;
use anyhow::{Context, Result};
use std::collections::HashMap;

/// The values of `Priority`, the highest first.
const PRIORITIES: [&str; 4] = ["required", "important", "standard", "optional"];

/// One version of one package.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(usize);

pub struct Package<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub fields: Paragraph<'a>,
    pub index: &'a Index,
}

/// A package that answers to a name.
struct Offer<'a> {
    package: Id,
    /// The version that it has under that name.
    version: Option<&'a str>,
}

pub struct Catalogue<'a> {
    packages: Vec<Package<'a>>,
    offers: HashMap<&'a str, Vec<Offer<'a>>>,
}

impl<'a> Catalogue<'a> {
    pub fn new(indexes: &'a [Index]) -> Result<Self> {
        let mut catalogue = Self { packages: Vec::new(), offers: HashMap::new() };
        for index in indexes {
            for fields in control::paragraphs(&index.text) {
                let added = catalogue.add(index, fields);
                added.with_context(|| format!("can't read a package in the list of {}", index.suite))?;
            }
        }
        Ok(catalogue)
    }

    fn add(&mut self, index: &'a Index, fields: Paragraph<'a>) -> Result<()> {
        let package = Id(self.packages.len());
        let name = fields.require("Package")?;
        let version = fields.require("Version")?;
        self.packages.push(Package { name, version, fields, index });
        self.offers.entry(name).or_default().push(Offer { package, version: Some(version) });
        for provided in fields.relations("Provides")?.into_iter().flatten() {
            let version = provided.bound.map(|bound| bound.version);
            self.offers.entry(provided.name).or_default().push(Offer { package, version });
        }
        Ok(())
    }

    pub fn get(&self, id: Id) -> &Package<'a> {
        &self.packages[id.0]
    }

    /// The packages that meet a relation, in no useful order.
    pub fn meeting(&self, relation: Relation<'_>) -> Vec<Id> {
        let offers = self.offers.get(relation.name).into_iter().flatten();
        offers.filter(|offer| relation.allows(offer.version)).map(|offer| offer.package).collect()
    }

    /// The same, with the best first: the package of that very name, then others by priority; each at its newest.
    pub fn candidates(&self, relation: Relation<'_>) -> Vec<Id> {
        let rank = |package: &Package<'a>| {
            let priority = PRIORITIES.iter().position(|&known| package.fields.get("Priority") == Some(known));
            (package.name != relation.name, priority.unwrap_or(PRIORITIES.len()), package.name)
        };
        let mut ids = self.meeting(relation);
        ids.sort_by(|&one, &other| version::compare(self.get(other).version, self.get(one).version));
        // Versions of one package may differ in priority, so each takes the rank of the newest.
        let mut ranks = HashMap::new();
        for &id in &ids {
            ranks.entry(self.get(id).name).or_insert_with(|| rank(self.get(id)));
        }
        ids.sort_by_key(|&id| ranks[self.get(id).name]);
        ids
    }

    /// The newest package that has this name as its own.
    pub fn named(&self, name: &str) -> Option<&Package<'a>> {
        let best = self.get(*self.candidates(Relation::any_version(name)).first()?);
        (best.name == name).then_some(best)
    }
}
