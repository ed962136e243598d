//! The command line of `picodesk-window`, as the other programs write it and the window reads it.
//!
//! It is `ROLE ISOLATION CONFIG [ARGUMENT] [KIND HOST GUEST]...`. `CONFIG` is empty if the user named none. The
//! last three words are a grant.

use crate::files::grants::{Grant, GrantKind};
use anyhow::Result;
use pico_profile::Choice;
use pico_profile::config::Setup;
use pico_profile::profile::Profile;
use pico_profile::programs::Program;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Command;

const GRANT_WORDS: [(GrantKind, &str); 3] =
    [(GrantKind::Folder, "dir"), (GrantKind::ReadOnlyFolder, "dir-ro"), (GrantKind::File, "file")];

#[derive(Debug, PartialEq, Eq)]
pub enum Role {
    /// Be the profile's window, and show this link. If there is a window already, hand the link to it.
    Window { link: Option<String>, grants: Vec<Grant> },
    /// The same with no link, but show nothing until one is handed over.
    Waiting,
    /// Be the window of `picodesk dev`, on the project's own profile. Standard input is a channel to that command: the
    /// window sends one message when it is ready, and then gets the link of each new release.
    Project { profile: PathBuf },
    /// Exit with 0 if the display answers. If not, print why.
    CheckDisplay,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Arguments {
    pub role: Role,
    isolation: Choice,
    config: Option<PathBuf>,
}

pub fn has_display() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

pub fn command(setup: &Setup, role: Role) -> io::Result<Command> {
    let arguments = Arguments { role, isolation: setup.isolation, config: setup.config.clone() };
    let mut command = Program::Window.command()?;
    command.args(arguments.words());
    Ok(command)
}

impl Arguments {
    /// `words` leaves out the program's name.
    pub fn parse(mut words: impl Iterator<Item = OsString>) -> Option<Self> {
        let role = words.next()?;
        let isolation = Choice::from_word(words.next()?.to_str()?)?;
        let config = Some(words.next()?).filter(|path| !path.is_empty()).map(PathBuf::from);
        let argument = words.next();
        let mut grants = Vec::new();
        while let Some(word) = words.next() {
            let (kind, _) = GRANT_WORDS.into_iter().find(|(_, spelling)| word == *spelling)?;
            grants.push(Grant { kind, host: words.next()?, guest: words.next()? });
        }
        let role = match role.to_str()? {
            "__window" => Role::Window { link: argument.map(|link| link.to_string_lossy().into()), grants },
            "__waiting" => Role::Waiting,
            "__project" => Role::Project { profile: argument?.into() },
            "__display" => Role::CheckDisplay,
            _ => return None,
        };
        Some(Self { role, isolation, config })
    }

    pub fn load_setup(&self) -> Result<Setup> {
        let profile = match &self.role {
            Role::Project { profile } => Profile::at(profile.clone()),
            _ => Profile::locate()?,
        };
        Setup::load_in(profile, self.config.clone(), Some(self.isolation))
    }

    fn words(self) -> Vec<OsString> {
        let (role, argument, grants) = match self.role {
            Role::Window { link, grants } => ("__window", link.map(OsString::from), grants),
            Role::Project { profile } => ("__project", Some(profile.into()), Vec::new()),
            Role::Waiting => ("__waiting", None, Vec::new()),
            Role::CheckDisplay => ("__display", None, Vec::new()),
        };
        let mut words =
            vec![role.into(), format!("{:?}", self.isolation).into(), self.config.unwrap_or_default().into()];
        words.extend(argument);
        for Grant { kind, host, guest } in grants {
            let word = GRANT_WORDS.into_iter().find(|&(other, _)| other == kind).map_or("", |(_, word)| word);
            words.extend([word.into(), host, guest]);
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_reads_what_a_command_wrote() {
        let cases = || {
            [
                Arguments {
                    role: Role::Window { link: None, grants: Vec::new() },
                    isolation: Choice::Auto,
                    config: None,
                },
                Arguments {
                    role: Role::Window {
                        link: Some("--a b".into()),
                        grants: vec![Grant {
                            kind: GrantKind::File,
                            host: "/a".into(),
                            guest: "/b/a".into(),
                        }],
                    },
                    isolation: Choice::Kvm,
                    config: None,
                },
                Arguments {
                    role: Role::Project { profile: "/p".into() },
                    isolation: Choice::Process,
                    config: Some("/c".into()),
                },
            ]
        };
        for (written, expected) in cases().into_iter().zip(cases()) {
            assert_eq!(Arguments::parse(written.words().into_iter()), Some(expected));
        }
    }
}
