//! Fetches the source of the C and C++ programs that the tests build with `picodesk cc`, into `target/programs/NAME`.

use super::{folder, script};
use crate::shell::{Result, output, run};
use crate::system::{self, Sign};
use std::fs;
use std::process::Command;

/// Source packages of the machine's own Debian or Ubuntu release. Only their authors' archives are unpacked, with none of
/// the distribution's patches.
const DEBIAN: &[&str] = &["chocolate-doom", "jimtcl", "libogg", "libsdl2-mixer", "lua5.4", "muparser"];
/// Each crate, its version, and the folder in it that holds a C library.
const CRATES: &[(&str, &str, &str)] = &[
    ("enet-sys", "1.0.5", "vendor/enet"),
    ("sdl2-sys", "0.39.0", "SDL"),
    ("zstd-sys", "2.2.1+zstd.1.6.0", "zstd/lib"),
];

/// The build systems, and Debian's own build of Doom with its game.
const PACKAGES: &[(&str, Sign)] = &[
    ("cmake", Sign::Program("cmake")),
    ("chocolate-doom", Sign::File("/usr/games/chocolate-doom")),
    ("freedoom", Sign::File("/usr/share/games/doom/freedoom1.wad")),
];

const UNPACK_DEBIAN: &str = r#"apt-get --config-file "$2" -qq source --download-only "$1" &&
    mkdir -p source && tar -xf ./*.orig.tar.?z -C source --strip-components=1 && rm ./*.tar.* ./*.dsc"#;
/// `cargo info` downloads a crate, and none of those that it depends on.
const UNPACK_CRATE: &str = r#"cargo info --quiet "$1@${2%+*}" >/dev/null &&
    for archive in "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/"$1-$2.crate"; do tar -xf "$archive"; done &&
    mv "$1-$2/$3" source && rm -r "$1-$2""#;
/// Gives apt lists of its own, of source packages alone.
const APT_CONFIG: &str = r#"Dir::Etc::SourceList "@/sources.list";
Dir::Etc::SourceParts "@/none";
Dir::State::lists "@/lists";
Dir::Cache "@/cache";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT::Sandbox::User "root";
"#;

pub fn fetch() -> Result {
    system::install(&[PACKAGES])?;
    system::rust_part("target", "wasm32-wasip1-threads")?;
    for &(name, version, library) in CRATES.iter().filter(|(name, ..)| is_missing(name)) {
        fetch_with(name, UNPACK_CRATE, &[name, version, library])?;
    }
    let missing: Vec<&str> = DEBIAN.iter().copied().filter(|name| is_missing(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let config = update_source_lists()?;
    missing.into_iter().try_for_each(|name| fetch_with(name, UNPACK_DEBIAN, &[name, &config]))
}

fn is_missing(name: &str) -> bool {
    !folder(name).join("complete").exists()
}

fn fetch_with(name: &str, text: &str, arguments: &[&str]) -> Result {
    eprintln!("Fetching the source of {name}");
    let folder = folder(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    script(&folder, text, arguments)?;
    Ok(fs::write(folder.join("complete"), "")?)
}

/// Returns the path of apt's config. The mirrors are those that the machine takes its distribution's packages from.
fn update_source_lists() -> Result<String> {
    let format = "$(ORIGIN) deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)";
    let targets =
        output(Command::new("apt-get").args(["indextargets", "--format", format, "Identifier: Packages"]));
    let targets =
        targets.ok_or("some of the tests' programs are Debian's, and `apt-get` failed on this machine")?;
    let mut lines: Vec<&str> = targets
        .lines()
        .filter_map(|line| line.strip_prefix("Debian ").or(line.strip_prefix("Ubuntu ")))
        .collect();
    lines.sort();
    lines.dedup();

    let folder = folder("apt-sources");
    for name in ["lists/partial", "cache", "none"] {
        fs::create_dir_all(folder.join(name))?;
    }
    let config = folder.join("config");
    fs::write(folder.join("sources.list"), lines.join("\n") + "\n")?;
    fs::write(&config, APT_CONFIG.replace('@', &folder.to_string_lossy()))?;
    run(Command::new("apt-get").arg("--config-file").arg(&config).args(["-qq", "update"]))?;
    Ok(config.to_string_lossy().into())
}
