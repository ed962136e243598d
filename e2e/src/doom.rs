//! Chocolate Doom with Freedoom: built from its unedited source as `docs/c.md` says, and as Debian ships it.

use crate::built;
use crate::compilers::script;
use crate::process::Run;
use crate::sandbox::Sandbox;
use crate::screen::Xvfb;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

const WAD: &str = "/usr/share/games/doom/freedoom1.wad";
const BUILD: &str = r#"
toolchain=$(picodesk cc --print-sysroot)/toolchain.cmake
sdl=$(picodesk sdl2-config --prefix)
cmake -S "$THEIRS/libsdl2-mixer/source" -B mixer --toolchain "$toolchain" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_PREFIX_PATH="$sdl" -DCMAKE_INSTALL_PREFIX="$PWD/libraries" -DBUILD_SHARED_LIBS=OFF -DSDL2MIXER_SAMPLES=OFF \
    -DSDL2MIXER_CMD=OFF -DSDL2MIXER_FLAC=OFF -DSDL2MIXER_MOD=OFF -DSDL2MIXER_MP3=OFF -DSDL2MIXER_MIDI=OFF \
    -DSDL2MIXER_OPUS=OFF -DSDL2MIXER_VORBIS=OFF
cmake --build mixer --parallel 2 --target install
cmake -S "$THEIRS/chocolate-doom/source" -B doom --toolchain "$toolchain" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_PREFIX_PATH="$sdl;$PWD/libraries" -DSDL2_MIXER_INCLUDE_DIR="$PWD/libraries/include/SDL2" \
    -DENABLE_SDL2_NET=OFF
cmake --build doom --parallel 2 --target chocolate-doom
cp doom/src/chocolate-doom doom.wasm
"#;
/// The arguments with which Doom plays a demo as fast as it can, and then says how long that took.
pub const TIMED_DEMO: [&str; 3] = ["-timedemo", "demo1", "-nogui"];

/// What a timed demo reports.
pub struct Timing {
    pub game_tics: u32,
    pub frames_a_second: f64,
}

impl Timing {
    /// From a line such as `timed 1531 gametics in 70 realtics (765.5 fps)`.
    pub fn parse(text: &str) -> Option<Self> {
        let words: Vec<&str> = text.split_once("timed ")?.1.split([' ', '(']).collect();
        Some(Self { game_tics: words.first()?.parse().ok()?, frames_a_second: words.get(6)?.parse().ok()? })
    }
}

/// It is built again only when the SDK has changed.
fn module() -> PathBuf {
    let shelf = built("programs/chocolate-doom");
    let lock = File::create(shelf.join("lock")).unwrap();
    lock.lock().unwrap();
    let folder = shelf.join("build");
    // The name of SDL's folder is a hash of the whole SDK.
    let recipe = script(&folder, "picodesk sdl2-config --prefix") + BUILD;
    if fs::read_to_string(folder.join("recipe")).ok().as_ref() != Some(&recipe) {
        fs::remove_dir_all(&folder).unwrap();
        script(&folder, BUILD);
        fs::write(folder.join("recipe"), recipe).unwrap();
    }
    folder.join("doom.wasm")
}

/// Makes the project `doom` in the sandbox, with these arguments after that for its game.
pub fn project(sandbox: &Sandbox, arguments: &[&str]) {
    let arguments = [&["-iwad", "/app/freedoom1.wad"], arguments].concat();
    sandbox.write("doom/pico.toml", format!("name = 'doom'\nfiles = 'files'\nargs = {arguments:?}\n"));
    sandbox.write("doom/files/freedoom1.wad", fs::read(WAD).unwrap());
    fs::copy(module(), sandbox.path("doom/doom.wasm")).unwrap();
}

/// Runs Debian's build, which fills the screen. It draws with SDL's software renderer, as an app does.
pub fn time_natively() -> Timing {
    let sandbox = Sandbox::default();
    // The size of the canvas in a new window.
    let screen = Xvfb::with_size(&sandbox, "1100x664");
    let mut doom = Command::new("/usr/games/chocolate-doom");
    doom.env_clear().current_dir(sandbox.path("")).args(["-iwad", WAD]).args(TIMED_DEMO);
    doom.env("HOME", sandbox.path("native"));
    doom.envs([
        ("DISPLAY", &*screen.display),
        ("SDL_AUDIODRIVER", "dummy"),
        ("SDL_RENDER_DRIVER", "software"),
        ("SDL_FRAMEBUFFER_ACCELERATION", "0"),
        ("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent"),
    ]);
    let report = doom.run().stderr;
    Timing::parse(&report).expect(&report)
}

/// Runs the project, which must have the arguments of [`TIMED_DEMO`], in a window that has the keyboard.
pub fn time_in_window(sandbox: &Sandbox, screen: &Xvfb) -> Timing {
    let window = sandbox.picodesk(["dev", "doom"]).env("DISPLAY", &screen.display).start();
    screen.focus_window();
    let report = window.error_with("gametics");
    Timing::parse(&report).expect(&report)
}
