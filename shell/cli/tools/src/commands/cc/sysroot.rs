//! Runs Clang and the archiver on a sysroot.

use super::Language;
use super::zig::Zig;
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// An archive with no members, for a library whose functions are in another.
pub const EMPTY_ARCHIVE: &str = "!<arch>\n";

pub struct Sysroot {
    pub zig: Zig,
    pub folder: PathBuf,
}

impl Sysroot {
    pub fn clang(&self, language: Language) -> Command {
        let mut command = Command::new(&self.zig.program);
        command.arg("clang");
        if language == Language::Cxx {
            command.arg("--driver-mode=g++");
        }
        command.arg("--no-default-config").arg("--config").arg(self.folder.join("clang.cfg"));
        command
    }

    /// Compiles those of the sources that have no object in `folder` yet. Returns the objects of all.
    pub fn compile(&self, sources: &[PathBuf], options: &[OsString], folder: &Path) -> Result<Vec<PathBuf>> {
        fs::create_dir_all(folder).with_context(|| format!("can't make {}", folder.display()))?;
        let compile_one = |source: &PathBuf| {
            let object = folder.join(object_name(source));
            if !object.exists() {
                let mut clang = self.clang(Language::C);
                // The user's own search paths are for this machine's headers.
                clang.env_remove("CPATH").env_remove("C_INCLUDE_PATH").env_remove("CPLUS_INCLUDE_PATH");
                clang.args(["-c", "-O2", "-DNDEBUG"]).args(options).arg(source).arg("-o").arg(&object);
                run(&mut clang).with_context(|| {
                    format!("Zig {} can't compile {}", self.zig.version, source.display())
                })?;
            }
            Ok(object)
        };
        sources.par_iter().map(compile_one).collect()
    }

    /// Makes an archive of objects and of other archives' members. Of two that define a symbol, the linker takes the first.
    pub fn archive(&self, members: &[PathBuf], archive: &Path) -> Result<()> {
        super::part::write(archive, EMPTY_ARCHIVE)?;
        run(Command::new(&self.zig.program).args(["ar", "qcsL"]).arg(archive).args(members))
            .with_context(|| format!("can't make {}", archive.display()))
    }
}

/// `-I` for each folder.
pub fn includes(folders: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = OsString> {
    folders.into_iter().flat_map(|folder| ["-I".into(), folder.into()])
}

/// Sources in two folders may have one name, so the object has the folder's too.
fn object_name(source: &Path) -> String {
    let folder = source.parent().and_then(Path::file_name).unwrap_or_default();
    format!("{}-{}.o", folder.display(), source.file_stem().unwrap_or_default().display())
}

/// What the command prints is shown only if it fails, since `configure` takes any word from a compiler for a fault.
fn run(command: &mut Command) -> Result<()> {
    let output = command.stdin(Stdio::null()).output()?;
    ensure!(output.status.success(), "{}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(())
}
