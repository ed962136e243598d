//! Chooses a set of packages in which every dependency is met, and no two conflict.
//!
//! It is a search that takes the best candidate for each need. At a dead end it jumps back to the latest choice that
//! had a part in that end, and tries the next candidate there.

use super::catalogue::{Catalogue, Id};
use super::control::Relation;
use anyhow::{Context, Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};

const MAX_STEPS: u32 = 100_000;
const MAX_PACKAGES: usize = 2_000;

pub struct Request<'a> {
    pub packages: Vec<&'a str>,
    /// A dependency that one of these would meet counts as met.
    pub assumed: Vec<&'a str>,
    /// These are added if a chosen package recommends them.
    pub recommendations: &'a [&'a str],
}

/// Alternatives, of which one must be chosen.
#[derive(Clone)]
struct Need<'a> {
    alternatives: Vec<Relation<'a>>,
    /// The package that has the need. `None` if it is the request's.
    owner: Option<Id>,
}

/// A package that can't be chosen, since one that is chosen conflicts with it.
struct Ban {
    banned: Id,
    by: Id,
}

/// How many needs of each list have been dealt with.
#[derive(Clone, Copy, Default)]
struct Cursor {
    firm: usize,
    open: usize,
}

enum Outcome {
    Solved,
    /// There is no solution while all of these are chosen.
    DeadEnd(BTreeSet<Id>),
}

struct Search<'a> {
    catalogue: &'a Catalogue<'a>,
    request: &'a Request<'a>,
    chosen: BTreeMap<&'a str, Id>,
    /// The needs that name one package. They go first, since they often meet the others on the way.
    firm: Vec<Need<'a>>,
    /// The needs with alternatives, or for a virtual package.
    open: Vec<Need<'a>>,
    bans: Vec<Ban>,
    steps: u32,
    /// Why the last need that had no usable candidate had none.
    obstacle: String,
}

/// Returns the packages in the order of their names.
pub fn resolve<'a>(catalogue: &'a Catalogue<'a>, request: &'a Request<'a>) -> Result<Vec<Id>> {
    let mut search = Search {
        catalogue,
        request,
        chosen: BTreeMap::new(),
        firm: Vec::new(),
        open: Vec::new(),
        bans: Vec::new(),
        steps: 0,
        obstacle: String::new(),
    };
    for name in &request.packages {
        search.add_need(Need { alternatives: vec![Relation::any_version(name)], owner: None });
    }
    match search.solve(Cursor::default())? {
        Outcome::Solved => Ok(search.chosen.into_values().collect()),
        Outcome::DeadEnd(_) => bail!("the packages can't be put together: {}", search.obstacle),
    }
}

impl<'a> Search<'a> {
    fn solve(&mut self, mut cursor: Cursor) -> Result<Outcome> {
        let Some(need) = self.next_unmet(&mut cursor) else { return Ok(Outcome::Solved) };
        self.steps += 1;
        ensure!(self.steps <= MAX_STEPS, "the packages' dependencies are too tangled: {}", self.obstacle);
        ensure!(
            self.chosen.len() < MAX_PACKAGES,
            "the app needs more packages than the limit of {MAX_PACKAGES}"
        );

        let catalogue = self.catalogue;
        let mut culprits: BTreeSet<Id> = need.owner.into_iter().collect();
        let mut rival = None;
        let mut has_tried = false;
        for candidate in need.alternatives.iter().flat_map(|&relation| catalogue.candidates(relation)) {
            let conflicts = self.conflicts_of(candidate)?;
            if let Some(found) = self.rival_of(candidate, &conflicts) {
                culprits.insert(found);
                rival = rival.or(Some(found));
                continue;
            }
            has_tried = true;
            let Outcome::DeadEnd(mut deeper) = self.try_with(candidate, &conflicts, cursor)? else {
                return Ok(Outcome::Solved);
            };
            if !deeper.remove(&candidate) {
                return Ok(Outcome::DeadEnd(deeper));
            }
            culprits.append(&mut deeper);
        }
        if !has_tried {
            self.obstacle = self.explain(&need, rival);
        }
        Ok(Outcome::DeadEnd(culprits))
    }

    /// Chooses a package, and goes on. At a dead end, the choice is undone.
    fn try_with(&mut self, id: Id, conflicts: &[Id], cursor: Cursor) -> Result<Outcome> {
        let name = self.catalogue.get(id).name;
        let lengths = Cursor { firm: self.firm.len(), open: self.open.len() };
        self.chosen.insert(name, id);
        self.bans.extend(conflicts.iter().map(|&banned| Ban { banned, by: id }));
        self.add_needs_of(id)?;
        let outcome = self.solve(cursor)?;
        if matches!(outcome, Outcome::DeadEnd(_)) {
            self.chosen.remove(name);
            self.bans.retain(|ban| ban.by != id);
            self.firm.truncate(lengths.firm);
            self.open.truncate(lengths.open);
        }
        Ok(outcome)
    }

    fn add_needs_of(&mut self, id: Id) -> Result<()> {
        let mut clauses = self.relations(id, "Pre-Depends")?;
        clauses.extend(self.relations(id, "Depends")?);
        let is_wanted = |relation: &Relation<'_>| {
            self.request.recommendations.contains(&relation.name)
                && !self.catalogue.meeting(*relation).is_empty()
        };
        let recommended = self.relations(id, "Recommends")?.into_iter().flatten().filter(is_wanted);
        clauses.extend(recommended.map(|relation| vec![relation]));
        for alternatives in clauses {
            if !alternatives.iter().any(|relation| self.request.assumed.contains(&relation.name)) {
                self.add_need(Need { alternatives, owner: Some(id) });
            }
        }
        Ok(())
    }

    fn add_need(&mut self, need: Need<'a>) {
        let is_real = |relation: &Relation<'_>| {
            self.catalogue.meeting(*relation).iter().all(|&id| self.catalogue.get(id).name == relation.name)
        };
        match &need.alternatives[..] {
            [only] if need.owner.is_none() || is_real(only) => self.firm.push(need),
            _ => self.open.push(need),
        }
    }

    fn next_unmet(&self, cursor: &mut Cursor) -> Option<Need<'a>> {
        for (needs, next) in [(&self.firm, &mut cursor.firm), (&self.open, &mut cursor.open)] {
            while let Some(need) = needs.get(*next) {
                *next += 1;
                if !self.is_met(need) {
                    return Some(need.clone());
                }
            }
        }
        None
    }

    fn is_met(&self, need: &Need<'_>) -> bool {
        need.alternatives.iter().any(|&relation| {
            // A package that is asked for by name is not replaced by another that provides the name.
            if need.owner.is_none() && self.catalogue.named(relation.name).is_some() {
                return self.chosen.contains_key(relation.name);
            }
            self.catalogue.meeting(relation).into_iter().any(|id| self.is_chosen(id))
        })
    }

    fn is_chosen(&self, id: Id) -> bool {
        self.chosen.get(self.catalogue.get(id).name) == Some(&id)
    }

    /// The packages that this one says can't be installed with it.
    fn conflicts_of(&self, id: Id) -> Result<Vec<Id>> {
        let clauses = [self.relations(id, "Conflicts")?, self.relations(id, "Breaks")?].concat();
        let named = clauses.into_iter().flatten().flat_map(|relation| self.catalogue.meeting(relation));
        Ok(named.filter(|&other| other != id).collect())
    }

    /// A chosen package that rules this one out: another version of it, or one in conflict with it.
    fn rival_of(&self, id: Id, conflicts: &[Id]) -> Option<Id> {
        let other_version = self.chosen.get(self.catalogue.get(id).name).copied();
        other_version
            .or_else(|| self.bans.iter().find(|ban| ban.banned == id).map(|ban| ban.by))
            .or_else(|| conflicts.iter().copied().find(|&other| self.is_chosen(other)))
    }

    fn relations(&self, id: Id, field: &str) -> Result<Vec<Vec<Relation<'a>>>> {
        let package = self.catalogue.get(id);
        package.fields.relations(field).with_context(|| format!("can't read the {field} of {}", package.name))
    }

    fn explain(&self, need: &Need<'_>, rival: Option<Id>) -> String {
        let describe = |id: Id| format!("{} {}", self.catalogue.get(id).name, self.catalogue.get(id).version);
        let owner = need.owner.map_or("the app".into(), describe);
        let wanted: Vec<String> = need.alternatives.iter().map(Relation::to_string).collect();
        let reason = match rival {
            Some(rival) => format!("which can't go with {}", describe(rival)),
            None => "which the suite doesn't have".into(),
        };
        format!("{owner} needs {}, {reason}", wanted.join(" or "))
    }
}
