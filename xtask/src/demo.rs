//! Packs the sample apps, serves them as `demo.test`, and opens the shell on them.

use crate::WASM;
use crate::shell::{self, Result, target, top};
use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub const RUST_APPS: [&str; 5] = ["notes", "sheets", "reader", "paint", "chat"];
const HOST: &str = "demo.test";

/// Stops the server however the demo ends.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn run() -> Result {
    // Each run has a new server and new keys, so it starts a new profile too.
    let folder = target().join("demo");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let picodesk = |words: &[&str]| {
        let mut command = Command::new(target().join("release/picodesk"));
        command
            .args(words)
            .current_dir(&folder)
            .env("PICODESK_HOME", folder.join("profile"))
            .env("no_proxy", HOST);
        command
    };
    shell::run(picodesk(&["keygen", "key"]).stdout(Stdio::null()).stderr(Stdio::null()))?;
    for app in RUST_APPS.into_iter().chain(["bricks"]) {
        fs::create_dir(folder.join(app))?;
        for file in ["pico.toml", "icon.png"]
            .into_iter()
            .filter(|file| top().join("sample-apps").join(app).join(file).exists())
        {
            fs::copy(top().join("sample-apps").join(app).join(file), folder.join(app).join(file))?;
        }
        fs::copy(
            target().join(format!("{WASM}/release/{app}.wasm")),
            folder.join(format!("{app}/{app}.wasm")),
        )?;
        shell::run(&mut picodesk(&["pack", app, "--key", "key", "--host", HOST, "--out", "site"]))?;
    }
    let mut server = Server(
        picodesk(&["serve", "site", "--key", "key", "--host", HOST, "--config-out", "config.toml"])
            .spawn()?,
    );
    while !folder.join("config.toml").exists() {
        if server.0.try_wait()?.is_some() {
            return Err("the demo's server stopped".into());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let mut open = picodesk(&["--config", "config.toml", "open", &format!("pico://{HOST}/{}", RUST_APPS[0])]);
    if ["DISPLAY", "WAYLAND_DISPLAY"]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
    {
        return shell::run(&mut open);
    }
    let screenshot = folder.join(format!("{}.png", RUST_APPS[0]));
    shell::run(open.args(["--headless", "--screenshot"]).arg(&screenshot))?;
    println!("There is no display, so the app's screen is saved in {}", screenshot.display());
    Ok(())
}
