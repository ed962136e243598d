//! Chooses what to pack from the `files` folder. It looks at names and sizes, so a limit is met before any reading.

use crate::description::{Description, Value};
use crate::layout;
use anyhow::{Context, Result, bail, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pico_image::MAX_PART;
use pico_image::listing::{MAX_DEPTH, MAX_ENTRIES};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Version control's files and folders, of which some have no leading dot.
const VERSION_CONTROL: [&str; 10] =
    [".git", ".hg", ".svn", ".bzr", ".jj", "CVS", "RCS", "SCCS", "_darcs", "_FOSSIL_"];
/// What Windows and macOS hide without a leading dot.
const HIDDEN_ELSEWHERE: [&str; 3] = ["Thumbs.db", "desktop.ini", "__MACOSX"];

/// Why a file or a folder is left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    VersionControl,
    Hidden,
    Site,
    Excluded,
}

impl Reason {
    pub fn words(self) -> &'static str {
        match self {
            Self::VersionControl => "version control",
            Self::Hidden => "hidden",
            Self::Site => "a packed site",
            Self::Excluded => "excluded",
        }
    }
}

pub struct LeftOut {
    /// Its path within `files`. A folder's ends with a slash.
    pub path: String,
    pub reason: Reason,
}

pub struct AppFile {
    /// Its path within `files`.
    pub path: String,
    pub size: u64,
    pub is_on_demand: bool,
    /// Only a Linux app can tell.
    pub(crate) is_executable: bool,
    /// `include` lets it be packed, even if it looks like a credential.
    pub(crate) is_included: bool,
    /// The name of the file that it leads to, if it is a link.
    pub(crate) target_name: Option<String>,
}

/// What `pico.toml` and the command line say about which files to pack.
pub struct Rules {
    exclude: Gitignore,
    include: Gitignore,
    on_demand: Gitignore,
    /// The patterns of `include`, as text.
    include_patterns: Vec<String>,
    /// The real path of the folder that is being packed into, if it exists yet.
    site: Option<PathBuf>,
}

impl Rules {
    pub fn new(toml: &Description, site: Option<&Path>) -> Result<Self> {
        let matcher = |values: &[Value]| -> Result<Gitignore> {
            let mut builder = GitignoreBuilder::new(".");
            for value in values {
                toml.at(value, |typed| Ok(builder.add_line(None, &pattern(typed)?).map(drop)?))?;
            }
            Ok(builder.build()?)
        };
        Ok(Self {
            exclude: matcher(&toml.exclude)?,
            include: matcher(&toml.include)?,
            on_demand: matcher(&toml.on_demand)?,
            include_patterns: toml
                .include
                .iter()
                .map(|value| pattern(value.get_ref()))
                .collect::<Result<_>>()?,
            site: site.and_then(|site| site.canonicalize().ok()),
        })
    }

    /// Whether a pattern of `include` spells out a path inside this folder.
    fn includes_something_in(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        self.include_patterns.iter().any(|pattern| pattern.trim_start_matches('/').starts_with(&prefix))
    }
}

/// A pattern as someone typed it, in the spelling of `.gitignore`.
fn pattern(typed: &str) -> Result<String> {
    let typed = typed.trim();
    // A pattern with Windows's separator would match nothing, and so publish what it was meant to keep back.
    let is_escape = |rest: &str| rest.starts_with(['#', '!', '[', ' ']);
    ensure!(
        typed.split('\\').skip(1).all(is_escape) && !typed.contains(char::is_control),
        "the pattern {typed:?} has a backslash\nPut / between folders, and write a literal * or ? in brackets."
    );
    Ok(typed.strip_prefix("./").map_or_else(|| typed.into(), |rest| format!("/{rest}")))
}

/// What is packed, and what isn't, in the order of a walk by name.
#[derive(Default)]
pub struct Selection {
    pub top: PathBuf,
    pub files: Vec<AppFile>,
    pub folders: Vec<String>,
    pub left_out: Vec<LeftOut>,
}

impl Selection {
    /// `top` must be a real path, with no link in it.
    pub fn of(top: &Path, rules: &Rules) -> Result<Self> {
        let selection = Self { top: top.into(), ..Self::default() };
        let top_is_site = layout::is_site(top);
        let mut walk = Walk { rules, selection, top_is_site, ancestors: Vec::new(), total_size: 0 };
        walk.enter("", top.into(), Scope::Ordinary)?;
        Ok(walk.selection)
    }
}

/// What a folder hands down to its entries.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Ordinary,
    /// `include` names the folder, though nothing was wrong with the folder itself. So it means all that is inside.
    Included,
    /// The folder is left out, but for what `include` names inside it.
    LeftOut(Reason),
}

struct Walk<'a> {
    rules: &'a Rules,
    selection: Selection,
    top_is_site: bool,
    /// The real paths of the folders that the walk is in, from the top down.
    ancestors: Vec<PathBuf>,
    total_size: u64,
}

impl Walk<'_> {
    /// Visits the entries of a folder, given its path within `files` (empty, or with a final slash) and its real one.
    fn enter(&mut self, prefix: &str, real: PathBuf, scope: Scope) -> Result<()> {
        let mut names = fs::read_dir(&real)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>, _>>())
            .with_context(|| format!("can't read the folder {}", real.display()))?;
        names.sort();
        self.ancestors.push(real.clone());
        for name in names {
            let path = format!("{prefix}{}", name.to_string_lossy());
            self.visit(path, &real.join(name), scope)?;
        }
        self.ancestors.pop();
        Ok(())
    }

    /// `place` is where the entry is on disk. Only its last name can be a link.
    fn visit(&mut self, path: String, place: &Path, scope: Scope) -> Result<()> {
        let shown = place.display();
        let metadata = fs::metadata(place);
        let is_folder = metadata.as_ref().is_ok_and(fs::Metadata::is_dir);
        let include = self.rules.include.matched(&path, is_folder);
        let is_named = include.is_ignore();
        let is_included = is_named || scope == Scope::Included && include.is_none();

        let reason = match scope {
            _ if self.rules.exclude.matched(&path, is_folder).is_ignore() => Some(Reason::Excluded),
            Scope::LeftOut(reason) => Some(reason),
            Scope::Included if is_included => None,
            _ => default_reason(place, is_folder),
        };
        let mut inner_scope = if is_included && reason.is_none() { Scope::Included } else { Scope::Ordinary };
        if let Some(reason) = reason.filter(|_| !is_named) {
            if !(is_folder && self.rules.includes_something_in(&path)) {
                return self.leave_out(path, is_folder, reason);
            }
            inner_scope = Scope::LeftOut(reason);
        }

        let metadata = metadata.with_context(|| format!("can't read {shown}"))?;
        let is_link = place.is_symlink();
        let real = if is_link { place.canonicalize()? } else { place.into() };
        if self.is_output(&real, &path) {
            return self.leave_out(path, is_folder, Reason::Site);
        }
        if is_link && let Err(objection) = self.check_link(place, &real) {
            if !is_named {
                return Err(objection);
            }
            // Naming the link allows the link, and not whatever may turn up behind it.
            inner_scope = Scope::Ordinary;
        }

        let name = place.file_name().unwrap_or_default();
        ensure!(name.to_str().is_some(), "the name of {shown} is not UTF-8\nRename it, or exclude it.");
        ensure!(
            self.ancestors.len() <= MAX_DEPTH.into(),
            "{shown} is deeper than the limit of {MAX_DEPTH} folders"
        );
        // The top folder is an entry too.
        ensure!(
            self.selection.files.len() + self.selection.folders.len() + 1 < MAX_ENTRIES,
            "there are more files and folders than the limit of {MAX_ENTRIES}"
        );
        if is_folder {
            ensure!(!self.ancestors.contains(&real), "{shown} is a link to a folder that it is inside");
            let prefix = format!("{path}/");
            self.selection.folders.push(path);
            return self.enter(&prefix, real, inner_scope);
        }

        ensure!(metadata.is_file(), "{shown} is neither a file nor a folder\nRemove it, or exclude it.");
        let size = metadata.len();
        ensure!(size <= MAX_PART, "{shown} is larger than the limit of 4 GiB");
        self.total_size += size;
        ensure!(self.total_size <= MAX_PART, "the app's files together are larger than the limit of 4 GiB");
        let is_on_demand = self.rules.on_demand.matched_path_or_any_parents(&path, false).is_ignore();
        let target_name = real.file_name().filter(|_| is_link).map(|name| name.to_string_lossy().into());
        let is_executable = metadata.permissions().mode() & 0o100 != 0;
        self.selection.files.push(AppFile {
            path,
            size,
            is_on_demand,
            is_executable,
            is_included,
            target_name,
        });
        Ok(())
    }

    fn leave_out(&mut self, mut path: String, is_folder: bool, reason: Reason) -> Result<()> {
        if is_folder {
            path.push('/');
        }
        self.selection.left_out.push(LeftOut { path, reason });
        Ok(())
    }

    /// Whether an entry is `pack`'s own output, which not even `include` may pack.
    fn is_output(&self, real: &Path, path: &str) -> bool {
        let top = &self.selection.top;
        let site = self.rules.site.as_ref().filter(|site| !top.starts_with(site));
        site.is_some_and(|site| real.starts_with(site))
            || self.top_is_site && !path.contains('/') && layout::is_site_entry(top, path)
    }

    /// A link could publish a private file by accident, under an innocent name.
    fn check_link(&self, link: &Path, target: &Path) -> Result<()> {
        const ADVICE: &str = "Copy in what it points to, or name the link in `include` in pico.toml.";
        let shown = link.display();
        let Some(root) = self.ancestors.iter().rev().find(|folder| target.starts_with(folder)) else {
            bail!("{shown} is a link that leads out of the app's files\n{ADVICE}");
        };
        for step in target.ancestors().take_while(|step| step != root) {
            let is_folder = step.is_dir();
            let path = step.strip_prefix(&self.selection.top);
            if default_reason(step, is_folder).is_some()
                && !path.is_ok_and(|path| self.rules.include.matched(path, is_folder).is_ignore())
            {
                bail!("{shown} is a link into {}, which is left out\n{ADVICE}", step.display());
            }
        }
        Ok(())
    }
}

/// Why an entry is left out when `pico.toml` says nothing of it.
fn default_reason(place: &Path, is_folder: bool) -> Option<Reason> {
    let name = place.file_name()?.to_string_lossy();
    let is_bare_repository =
        || ["objects", "refs"].iter().all(|inner| place.join(inner).is_dir()) && place.join("HEAD").is_file();
    if VERSION_CONTROL.contains(&&*name) || is_folder && is_bare_repository() {
        Some(Reason::VersionControl)
    } else if name.starts_with('.') || HIDDEN_ELSEWHERE.iter().any(|hidden| name.eq_ignore_ascii_case(hidden))
    {
        Some(Reason::Hidden)
    } else if is_folder && layout::is_site(place) {
        Some(Reason::Site)
    } else {
        None
    }
}
