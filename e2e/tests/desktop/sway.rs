//! A Wayland desktop, with no XWayland.

use crate::desk::Desk;
use pico_e2e::process::{Run, Running, eventually, server};
use std::process::Command;

const CONFIG: &str = "xwayland disable\nswaybg_command -\nswaynag_command -\nfocus_on_window_activation focus\n\
                      default_border none\noutput X11-1 mode 1400x760\n";
/// The first name that sway tries.
pub const SOCKET: &str = "wayland-1";

pub struct Sway<'a> {
    desk: &'a Desk,
    _server: Running,
}

impl<'a> Sway<'a> {
    /// With the back end `x11`, it is a window on the desk's screen, and takes the desk's input.
    pub fn start(desk: &'a Desk, back_end: &str) -> Self {
        // Sway must be run by an ordinary user, whoever runs the tests.
        let mut command = Command::new("unshare");
        command.args(["--map-user=1000", "--map-group=1000"]).arg(server("sway").get_program());
        command.arg("--config").arg(desk.write("sway.conf", CONFIG)).env_clear();
        command.envs([
            ("WLR_BACKENDS", back_end),
            ("WLR_RENDERER", "pixman"),
            ("DISPLAY", &desk.screen.display),
        ]);
        command.env("XDG_RUNTIME_DIR", desk.runtime.path()).env("SWAYSOCK", desk.runtime.path().join("sway"));
        let mut server = command.start();
        eventually("sway", || {
            assert!(server.child.try_wait().unwrap().is_none(), "sway has stopped");
            [SOCKET, "sway"].iter().all(|name| desk.runtime.path().join(name).exists()).then_some(())
        });
        Self { desk, _server: server }
    }

    pub fn ask(&self, words: &[&str]) -> serde_json::Value {
        server("swaymsg").arg("--socket").arg(self.desk.runtime.path().join("sway")).args(words).run().json()
    }

    pub fn picodesk(&self, words: &[&str]) -> Command {
        self.join(self.desk.picodesk(words))
    }

    /// Puts a command in this desktop's session.
    pub fn join(&self, mut command: Command) -> Command {
        self.desk.join(&mut command).env_remove("DISPLAY").env("WAYLAND_DISPLAY", SOCKET);
        command
    }

    /// Waits for these windows, from left to right. Each is its program's name, a colon and its title.
    #[track_caller]
    pub fn expect_windows(&self, wanted: &[&str]) {
        let windows = || -> Vec<String> {
            let tree = self.ask(&["--type", "get_tree"]);
            let nodes = tree["nodes"][1]["nodes"][0]["nodes"].as_array().cloned().unwrap_or_default();
            let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
            nodes.iter().map(|node| format!("{}: {}", text(&node["app_id"]), text(&node["name"]))).collect()
        };
        eventually(&format!("the windows {wanted:?}, which were {:?}", windows()), || {
            (windows() == wanted).then_some(())
        });
    }
}
