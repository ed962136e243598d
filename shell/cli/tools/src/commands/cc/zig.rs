//! Finds Zig, which has Clang, its linker, the C headers and the source of the C++ library in one package.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const VARIABLE: &str = "PICODESK_ZIG";
/// The first whose Clang emits the exceptions of WebAssembly 3.0, and has been tried.
const OLDEST: (u32, u32) = (0, 15);
const ADVICE: &str =
    "Install it with `pipx install ziglang==0.15.2`. Or put `zig` in PATH, or its path in PICODESK_ZIG.";
const ASK_PYTHON: &str =
    "import importlib.util as u; print(u.find_spec('ziglang').submodule_search_locations[0])";

pub struct Zig {
    pub program: PathBuf,
    /// Its `lib` folder.
    pub library: PathBuf,
    pub version: String,
}

impl Zig {
    pub fn find() -> Result<Self> {
        let found = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
        let found = found.or_else(|| in_path("zig")).or_else(from_python);
        let found =
            found.with_context(|| format!("compiling C needs Zig, which is not installed\n{ADVICE}"))?;
        let unusable = || format!("can't run Zig at {}\n{ADVICE}", found.display());
        let program = found.canonicalize().with_context(unusable)?;
        let version = first_line(Command::new(&program).arg("version")).with_context(unusable)?;
        ensure!(
            major_and_minor(&version) >= Some(OLDEST),
            "{} is Zig {version}, and compiling C needs {}.{} or later\n{ADVICE}",
            program.display(),
            OLDEST.0,
            OLDEST.1
        );
        let library = library_of(&program)
            .with_context(|| format!("Zig's `lib` folder is not beside {}\n{ADVICE}", program.display()))?;
        Ok(Self { program, library, version })
    }
}

fn in_path(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

/// PyPI's package puts only `python-zig` in PATH. Under pipx, the Python that has the package is beside that.
fn from_python() -> Option<PathBuf> {
    let launcher = in_path("python-zig").and_then(|launcher| launcher.canonicalize().ok());
    let beside_launcher = launcher.map(|launcher| launcher.with_file_name("python3"));
    let mut pythons = beside_launcher.into_iter().chain(in_path("python3"));
    let package = pythons.find_map(|python| first_line(Command::new(python).args(["-c", ASK_PYTHON])))?;
    Some(Path::new(&package).join("zig"))
}

/// Zig itself looks in the same places.
fn library_of(program: &Path) -> Option<PathBuf> {
    let mut candidates = program.ancestors().flat_map(|folder| [folder.join("lib/zig"), folder.join("lib")]);
    candidates.find(|folder| folder.join("libc/include/wasm-wasi-musl").is_dir())
}

fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split('.').map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??))
}

/// What a command prints, if it succeeds.
pub fn first_line(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.lines().next()?.into())
}
