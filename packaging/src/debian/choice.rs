//! What an image holds beside the listed packages and their dependencies, and what it does without.
//!
//! Each list is about a kind of package. None names an app.

use super::catalogue::Catalogue;
use super::control::Relation;
use super::lock::{Lock, Pin};
use super::resolve::{self, Request};
use super::settings::Settings;
use anyhow::{Context, Result, ensure};

/// What packages use without depending on it. Each is taken if the suite says that every system has it.
const BASE: [&str; 16] = [
    "base-files",
    "bash",
    "coreutils",
    "dash",
    "debianutils",
    "diffutils",
    "findutils",
    "grep",
    "gzip",
    "hostname",
    "libc-bin",
    "ncurses-base",
    "ncurses-bin",
    "sed",
    "tar",
    "tzdata",
];

/// The X server, its keyboard layouts, a font, and the tool that makes the cache of fonts.
const DESKTOP: [&str; 5] = ["xvfb", "xkb-data", "x11-xkb-utils", "fonts-dejavu-core", "fontconfig"];

/// Dependencies that a container has no use for. A publisher who needs one lists it.
const NEEDLESS: [&str; 22] = [
    // For installing packages.
    "adduser",
    "debconf",
    "dpkg",
    "init-system-helpers",
    "install-info",
    "passwd",
    "ucf",
    "usr-is-merged",
    "usrmerge",
    // Daemons of the system and of the session.
    "dbus-user-session",
    "dbus-x11",
    "dconf-gsettings-backend",
    "dconf-service",
    "default-dbus-session-bus",
    "default-logind",
    "libpam-systemd",
    "systemd",
    "udev",
    // Mesa's drivers, which bring LLVM.
    "libegl-mesa0",
    "libgl1-mesa-dri",
    "libglx-mesa0",
    "mesa-libgallium",
];

/// Only recommended, though without them a program can't reach an HTTPS site, or draw an icon in SVG.
const RECOMMENDATIONS: [&str; 2] = ["ca-certificates", "librsvg2-common"];

/// Makes the cache of a theme of icons. Without that, Qt looks for each icon in hundreds of folders.
const ICON_CACHE_TOOL: &str = "gtk-update-icon-cache";

pub fn choose(catalogue: &Catalogue<'_>, settings: &Settings, suite: &str, graphical: bool) -> Result<Lock> {
    let mut packages: Vec<&str> = settings.packages.iter().map(String::as_str).collect();
    for &name in &packages {
        ensure!(
            !catalogue.meeting(Relation::any_version(name)).is_empty(),
            "{suite} has no package named {name}\nCheck its spelling, and that it is built for amd64."
        );
    }
    let is_everywhere = |name: &&str| {
        catalogue.named(name).is_some_and(|package| {
            package.fields.get("Essential") == Some("yes")
                || package.fields.get("Priority") == Some("required")
        })
    };
    let mut added: Vec<&str> = BASE.into_iter().filter(is_everywhere).collect();
    if graphical {
        added.extend(DESKTOP);
    }
    let mut assumed: Vec<&str> = settings.without.iter().map(String::as_str).chain(NEEDLESS).collect();
    assumed.retain(|name| !packages.contains(name));
    packages.extend(added.into_iter().filter(|name| !assumed.contains(name)));

    let mut request = Request { packages, assumed, recommendations: &RECOMMENDATIONS };
    let resolve = |request: &Request<'_>| -> Result<Vec<_>> {
        Ok(resolve::resolve(catalogue, request)?.into_iter().map(|id| catalogue.get(id)).collect())
    };
    let mut chosen = resolve(&request)?;
    let has_icon_theme = chosen.iter().any(|package| package.name.ends_with("-icon-theme"));
    let may_have_tool =
        catalogue.named(ICON_CACHE_TOOL).is_some() && !request.assumed.contains(&ICON_CACHE_TOOL);
    if graphical && has_icon_theme && may_have_tool {
        request.packages.push(ICON_CACHE_TOOL);
        chosen = resolve(&request)?;
    }
    let pins = chosen.iter().map(|package| {
        Pin::of(package).with_context(|| format!("can't use {} in {}", package.name, package.index.suite))
    });
    let distribution = chosen.first().map(|package| package.index.distribution.as_str()).unwrap_or_default();
    Ok(Lock::new(settings, distribution, suite, graphical, pins.collect::<Result<_>>()?))
}
