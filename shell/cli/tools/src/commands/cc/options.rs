//! Reads a compiler's command line, and drops the options for Linux that build systems add unasked.

use anyhow::{Result, bail};
use std::ffi::OsString;

/// Every app is one static module, for one CPU. Link-time optimisation would lose the options that `setjmp` needs.
const DROPPED: &[&str] = &[
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fpie",
    "-pie",
    "-no-pie",
    "-rdynamic",
    "-flto",
    "-fstack-clash-protection",
    "-fcf-protection",
    "-march=native",
    "-mtune=native",
];
/// Options of GNU's linker that mean nothing for a module. Archives are searched in any order, so groups are needless.
const DROPPED_FOR_LINKER: &[&str] = &[
    "--as-needed",
    "--no-as-needed",
    "--start-group",
    "--end-group",
    "--no-undefined",
    "-E",
    "--export-dynamic",
    "-export-dynamic",
    "--build-id",
    "--hash-style",
    "--enable-new-dtags",
    "--sort-common",
    "-Bsymbolic-functions",
];
/// These are dropped with the value that follows them.
const DROPPED_WITH_VALUE: &[&str] = &["-rpath", "-rpath-link", "--rpath"];
/// The values of `-z` that harden an ELF file.
const ELF_KEYWORDS: &[&str] = &["relro", "now", "noexecstack", "defs"];
const STOP_BEFORE_LINKING: &[&str] = &["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

pub struct Options {
    pub arguments: Vec<OsString>,
}

impl Options {
    pub fn read(given: Vec<OsString>) -> Result<Self> {
        let mut arguments = Vec::new();
        for argument in given {
            match argument.to_str() {
                Some("-shared") => bail!(
                    "an app can't have shared libraries\nBuild static ones: give `configure` --disable-shared, or CMake \
                     -DBUILD_SHARED_LIBS=OFF."
                ),
                Some(text) if is_among(text, DROPPED) => {}
                Some(text) if text.starts_with("-Wl,") => arguments.extend(for_linker(text).map(Into::into)),
                _ => arguments.push(argument),
            }
        }
        Ok(Self { arguments })
    }

    pub fn has(&self, option: &str) -> bool {
        self.arguments.iter().any(|argument| argument == option)
    }

    pub fn links(&self) -> bool {
        let is_input =
            |argument: &OsString| argument == "-" || !argument.as_encoded_bytes().starts_with(b"-");
        self.arguments.iter().any(is_input) && !STOP_BEFORE_LINKING.iter().any(|option| self.has(option))
    }
}

/// An option in the list matches with any value after `=`, too.
fn is_among(option: &str, list: &[&str]) -> bool {
    list.contains(&option) || option.split_once('=').is_some_and(|(name, _)| list.contains(&name))
}

/// What is left of a `-Wl,` option, if anything is.
fn for_linker(option: &str) -> Option<String> {
    let mut words = option.split(',').skip(1).peekable();
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        let is_elf_keyword = word == "-z" && words.peek().is_some_and(|value| ELF_KEYWORDS.contains(value));
        if is_elf_keyword || DROPPED_WITH_VALUE.contains(&word) {
            words.next();
        } else if !is_among(word, DROPPED_FOR_LINKER) && !is_among(word, DROPPED_WITH_VALUE) {
            kept.push(word);
        }
    }
    (!kept.is_empty()).then(|| format!("-Wl,{}", kept.join(",")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Options {
        Options::read(line.split(' ').map(Into::into).collect()).unwrap()
    }

    #[test]
    fn only_the_options_for_elf_are_dropped() {
        let options =
            read("-fPIC -flto=auto -O2 -Wl,-z,relro,-z,stack-size=65536,-rpath,/lib -Wl,--as-needed a.c");
        assert_eq!(options.arguments, ["-O2", "-Wl,-z,stack-size=65536", "a.c"]);
    }

    #[test]
    fn only_a_command_with_input_that_goes_to_the_end_links() {
        assert_eq!(["a.o", "-c a.c", "--version"].map(|line| read(line).links()), [true, false, false]);
    }
}
