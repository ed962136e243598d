//! Debian's control format, which indexes and apt's sources are in, and the relations between packages.

use super::version;
use anyhow::{Context, Result, bail};
use std::cmp::Ordering;
use std::fmt;

/// Fields, one to a line. A line that starts with white space continues the field before it.
#[derive(Clone, Copy)]
pub struct Paragraph<'a>(pub &'a str);

/// Splits a text at its blank lines.
pub fn paragraphs(text: &str) -> Vec<Paragraph<'_>> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut end = 0;
    for line in text.split_inclusive('\n').chain(["\n"]) {
        if line.trim_ascii().is_empty() {
            if start < end {
                found.push(Paragraph(&text[start..end]));
            }
            start = end + line.len();
        }
        end += line.len();
    }
    found
}

impl<'a> Paragraph<'a> {
    /// A field's value, with any lines that continue it.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        let mut lines = self.0.split_inclusive('\n');
        let mut start = 0;
        while let Some(line) = lines.next() {
            let bytes = line.as_bytes();
            let has_colon = bytes.len() > name.len() && bytes[name.len()] == b':';
            if has_colon && bytes[..name.len()].eq_ignore_ascii_case(name.as_bytes()) {
                let more: usize = lines.take_while(|line| line.starts_with([' ', '\t'])).map(str::len).sum();
                return Some(self.0[start + name.len() + 1..start + line.len() + more].trim());
            }
            start += line.len();
        }
        None
    }

    pub fn require(&self, name: &str) -> Result<&'a str> {
        self.get(name).with_context(|| format!("it has no {name} field"))
    }

    /// The words of a field. There are none if it is missing.
    pub fn words(&self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.get(name).unwrap_or_default().split_whitespace()
    }

    /// A field such as `Depends`: clauses, each of which lists alternatives.
    pub fn relations(&self, name: &str) -> Result<Vec<Vec<Relation<'a>>>> {
        let clauses =
            self.get(name).unwrap_or_default().split(',').filter(|clause| !clause.trim().is_empty());
        clauses.map(|clause| clause.split('|').map(Relation::parse).collect()).collect()
    }
}

/// Such as `libc6 (>= 2.34)`.
#[derive(Clone, Copy)]
pub struct Relation<'a> {
    pub name: &'a str,
    pub bound: Option<Bound<'a>>,
}

#[derive(Clone, Copy)]
pub struct Bound<'a> {
    operator: &'a str,
    /// How a version that is allowed may compare with this one.
    allowed: &'static [Ordering],
    pub version: &'a str,
}

impl<'a> Relation<'a> {
    pub fn any_version(name: &'a str) -> Self {
        Self { name, bound: None }
    }

    fn parse(text: &'a str) -> Result<Self> {
        let (name, bound) = match text.split_once('(') {
            Some((name, rest)) => {
                (name.trim(), Some(Bound::parse(rest.trim().trim_end_matches(')').trim())?))
            }
            None => (text.trim(), None),
        };
        // A name with another architecture keeps it, and so matches nothing.
        let name = match name.split_once(':') {
            Some((name, "any" | "native" | "amd64")) => name,
            _ => name,
        };
        Ok(Self { name, bound })
    }

    /// A virtual package may have no version, which meets no bound.
    pub fn allows(&self, version: Option<&str>) -> bool {
        let Some(bound) = &self.bound else { return true };
        version.is_some_and(|version| bound.allowed.contains(&version::compare(version, bound.version)))
    }
}

impl<'a> Bound<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let version = text.trim_start_matches(['<', '=', '>']);
        let operator = &text[..text.len() - version.len()];
        let allowed: &[Ordering] = match operator {
            "<<" => &[Ordering::Less],
            "<=" | "<" => &[Ordering::Less, Ordering::Equal],
            "=" => &[Ordering::Equal],
            ">=" | ">" => &[Ordering::Greater, Ordering::Equal],
            ">>" => &[Ordering::Greater],
            _ => bail!("{text:?} is not a bound on a version"),
        };
        Ok(Self { operator, allowed, version: version.trim() })
    }
}

impl fmt::Display for Relation<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.bound {
            Some(bound) => write!(out, "{} ({} {})", self.name, bound.operator, bound.version),
            None => out.write_str(self.name),
        }
    }
}

/// Whether Debian's policy allows this name for a package.
pub fn is_package_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    name.starts_with(is_plain) && name.chars().all(|letter| is_plain(letter) || "+-.".contains(letter))
}
