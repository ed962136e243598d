//! The list of an image's parts, which its boot block carries.

use crate::proof::LEAF;
use crate::{Cpu, Hash, Head, Invalid, MAX_OBJECT, MAX_PART, PAGE, PartId};
use alloc::string::String;
use alloc::vec::Vec;
use serde::{Deserialize, Serialize};

pub const MAX_DELTAS: usize = 16;
/// The most runs of pages in one startup set.
pub const MAX_SPANS: usize = 4096;
const MAX_TITLE: usize = 256;
/// An icon is a square of this many pixels a side.
pub const ICON_SIDE: usize = 48;
/// Precedes [`Manifest::on_demand_start`], at the manifest's end. A reader that doesn't know the field ignores it,
/// and so fetches every file.
const ON_DEMAND_TAG: &[u8] = b"on-demand";
/// Precedes [`Manifest::launch`], which comes next.
const LAUNCH_TAG: &[u8] = b"launch";
/// Precede [`Manifest::about`], and then [`Manifest::toolkit`].
const ABOUT_TAG: &[u8] = b"about";
const TOOLKIT_TAG: &[u8] = b"toolkit";
const FONT_TAG: &[u8] = b"font";
const OPENS_TAG: &[u8] = b"opens";
/// The most bytes in [`Manifest::opens`], with one more for each type.
pub const MAX_OPENS: usize = 2048;
const MAX_VERSION: usize = 64;
/// The most bytes in a [`Launch`]'s strings. All the tagged fields must stay shorter than an icon, or they would be
/// read as one.
pub const MAX_LAUNCH: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Runtime,
    Code(Cpu),
    /// The module as it was given, for CPUs to come.
    Wasm,
    Listing,
    /// The contents of every file, end to end.
    Files,
    /// Copies of the pages of code and files that the app uses first.
    Startup(Cpu),
    /// The terminal's fallback font. Older readers refuse a role that they don't know, so it is encoded as a field.
    Font,
}

/// A file at the origin, named by its hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Object {
    pub hash: Hash,
    pub size: u32,
}

impl Object {
    pub fn of(bytes: &[u8]) -> Self {
        Self { hash: blake3::hash(bytes).into(), size: bytes.len() as u32 }
    }

    /// Its place under the origin.
    pub fn path(&self) -> String {
        alloc::format!("packs/{}", blake3::Hash::from(self.hash))
    }
}

/// A zstd frame that gives a part, with an earlier part as its prefix. Those of a files part give only its recipe or its
/// changed chunks, as `docs/images.md` describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delta {
    pub base: PartId,
    pub patch: Object,
}

/// A run of pages of the code, or else of the files. A startup part is its spans, end to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub code: bool,
    pub first_page: u32,
    pub pages: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub role: Role,
    pub id: PartId,
    pub recipe: Object,
    pub deltas: Vec<Delta>,
    pub spans: Vec<Span>,
}

/// What the publisher gives the program at each start. No string holds a NUL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// They follow the app's name, and precede those of the command line.
    pub arguments: Vec<String>,
    /// Each is `NAME=value`. A variable that the user gives takes its place.
    pub environment: Vec<String>,
}

impl Launch {
    /// The length of the strings, with two bytes more for each.
    pub fn size(&self) -> usize {
        self.arguments.iter().chain(&self.environment).map(|string| string.len() + 2).sum()
    }
}

/// What is said of a release to people, and to the next `pack`. Running the app needs none of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct About {
    /// The publisher's own name for the release.
    pub version: Option<String>,
    /// When the release was made, in days since 1970.
    pub day: u32,
    /// Its parts were compressed quickly, so no thorough release should copy them.
    pub is_hasty: bool,
    /// What the app's web page says of the release.
    pub page: Object,
}

/// The code of a program that many publishers have, and that some of an image's deltas have as their base.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Toolkit {
    /// Names the program and its compiler, so that the next `pack` needn't compile it again.
    pub source: Hash,
    pub part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub head: Head,
    pub title: String,
    /// At most one for each role, and none that is empty.
    pub parts: Vec<Part>,
    /// Rows of red, green, blue and alpha: raw, so that the shell decodes no stranger's image.
    pub icon: Option<Vec<u8>>,
    /// The offset in the files part at which the on-demand files begin. They run to its end, and the background
    /// fetch skips them.
    pub on_demand_start: Option<u64>,
    pub launch: Launch,
    pub about: Option<About>,
    pub toolkit: Option<Toolkit>,
    /// The types of file that the desktop may offer the app for. Each passes [`is_file_type`].
    pub opens: Vec<String>,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        let (head, rest) = Head::parse(bytes)?;
        let ((title, mut parts), mut rest) =
            postcard::take_from_bytes::<(String, Vec<Part>)>(rest).map_err(|_| Invalid::Damaged)?;
        let icon = rest.split_off(..ICON_SIDE * ICON_SIDE * 4).map(Vec::from);
        let on_demand_start = take_field(&mut rest, ON_DEMAND_TAG)?;
        let launch = take_field(&mut rest, LAUNCH_TAG)?.unwrap_or_default();
        let about = take_field(&mut rest, ABOUT_TAG)?;
        let toolkit = take_field(&mut rest, TOOLKIT_TAG)?;
        parts.extend(take_field::<Part>(&mut rest, FONT_TAG)?);
        let opens = take_field(&mut rest, OPENS_TAG)?.unwrap_or_default();
        let manifest = Self { head, title, parts, icon, on_demand_start, launch, about, toolkit, opens };
        manifest.check().map(|()| manifest)
    }

    pub fn encode(&self) -> Vec<u8> {
        let parts: Vec<&Part> = self.parts.iter().filter(|part| part.role != Role::Font).collect();
        // Writing plain data into a vector can't fail.
        let mut bytes = postcard::to_allocvec(&(crate::head::FORMAT, &self.head, &self.title, &parts))
            .unwrap_or_default();
        bytes.extend(self.icon.iter().flatten());
        put_field(&mut bytes, ON_DEMAND_TAG, self.on_demand_start.as_ref());
        put_field(&mut bytes, LAUNCH_TAG, Some(&self.launch).filter(|&launch| *launch != Launch::default()));
        put_field(&mut bytes, ABOUT_TAG, self.about.as_ref());
        put_field(&mut bytes, TOOLKIT_TAG, self.toolkit.as_ref());
        put_field(&mut bytes, FONT_TAG, self.part(Role::Font));
        put_field(&mut bytes, OPENS_TAG, Some(&self.opens).filter(|opens| !opens.is_empty()));
        bytes
    }

    pub fn part(&self, role: Role) -> Option<&Part> {
        self.parts.iter().find(|part| part.role == role)
    }

    /// Every part that the origin serves for this image, its toolkit included.
    pub fn served_parts(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().chain(self.toolkit.as_ref().map(|toolkit| &toolkit.part))
    }

    /// The parts that make the app work offline on this CPU.
    pub fn whole(&self, cpu: Cpu) -> impl Iterator<Item = &Part> {
        [Role::Runtime, Role::Listing, Role::Code(cpu), Role::Files]
            .into_iter()
            .filter_map(|role| self.part(role))
    }

    /// How much of a part, from its start, is fetched unasked: all but the font and the on-demand files. It is whole leaves,
    /// since an app can check nothing smaller.
    pub fn required_length(&self, part: &Part) -> u64 {
        match self.on_demand_start {
            Some(start) if part.role == Role::Files => start.next_multiple_of(LEAF).min(part.id.length),
            _ if part.role == Role::Font => 0,
            _ => part.id.length,
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        let limit = |holds: bool, name: &'static str| if holds { Ok(()) } else { Err(Invalid::Limit(name)) };
        limit(self.title.len() <= MAX_TITLE, "256 bytes in a title")?;
        limit(self.launch.size() <= MAX_LAUNCH, "4,096 bytes of arguments and environment")?;
        let opens_size: usize = self.opens.iter().map(|name| name.len() + 1).sum();
        limit(opens_size <= MAX_OPENS, "2,048 bytes in the types of file that an app opens")?;
        if !self.opens.iter().all(|name| is_file_type(name)) {
            return Err(Invalid::Damaged);
        }
        if let Some(about) = &self.about {
            limit(about.version.as_ref().map_or(0, String::len) <= MAX_VERSION, "64 bytes in a version")?;
            limit(about.page.size <= MAX_OBJECT, "24 MiB in one download")?;
        }
        for (index, part) in self.served_parts().enumerate() {
            let bases = part.deltas.iter().map(|delta| delta.base);
            limit(bases.chain([part.id]).all(|id| id.length <= MAX_PART), "4 GiB in a part")?;
            let objects = part.deltas.iter().map(|delta| delta.patch);
            limit(
                objects.chain([part.recipe]).all(|object| object.size <= MAX_OBJECT),
                "24 MiB in one download",
            )?;
            limit(
                part.role != Role::Listing || part.id.length <= crate::listing::MAX_SIZE,
                "1,048,576 files and folders",
            )?;
            limit(part.deltas.len() <= MAX_DELTAS, "16 deltas for a part")?;
            limit(part.spans.len() <= MAX_SPANS, "4,096 spans in a startup set")?;
            let spanned = part.spans.iter().map(|span| u64::from(span.pages) * PAGE).sum::<u64>();
            let spans_fit = spanned == if matches!(part.role, Role::Startup(_)) { part.id.length } else { 0 };
            let is_toolkit = index == self.parts.len();
            let is_repeated = !is_toolkit && self.parts[..index].iter().any(|other| other.role == part.role);
            if part.id.length == 0 || !spans_fit || is_repeated {
                return Err(Invalid::Damaged);
            }
        }
        let files_length = self.part(Role::Files).map_or(0, |files| files.id.length);
        if self.on_demand_start.is_some_and(|start| start > files_length) {
            return Err(Invalid::Damaged);
        }
        self.part(Role::Runtime).filter(|part| part.id == self.head.runtime).map(drop).ok_or(Invalid::Damaged)
    }
}

/// Whether this is a media type, as RFC 6838 spells them, that a file can have. Desktops also spell kinds of link,
/// folders and discs as such types, and an app must not become the handler of those.
pub fn is_file_type(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|letter: char| letter.is_ascii_alphanumeric())
            && word.len() <= 127
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "!#$&-^_.+".contains(letter))
    };
    let Some((kind, subtype)) = name.split_once('/') else { return false };
    let is_made_up =
        ["x-scheme-handler", "inode", "x-content"].iter().any(|other| kind.eq_ignore_ascii_case(other));
    is_word(kind) && is_word(subtype) && !is_made_up
}

fn put_field(bytes: &mut Vec<u8>, tag: &[u8], value: Option<&impl Serialize>) {
    if let Some(value) = value {
        bytes.extend(tag);
        bytes.extend(postcard::to_allocvec(value).unwrap_or_default());
    }
}

/// Takes the field with this tag off the front of `rest`, if it is there.
fn take_field<'a, T: Deserialize<'a>>(rest: &mut &'a [u8], tag: &[u8]) -> Result<Option<T>, Invalid> {
    let Some(field) = rest.strip_prefix(tag) else { return Ok(None) };
    let (value, after) = postcard::take_from_bytes(field).map_err(|_| Invalid::Damaged)?;
    *rest = after;
    Ok(Some(value))
}
