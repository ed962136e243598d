//! Debian's Chromium, in a window of its own X server, driven through its DevTools pipe.

use pico_e2e::process::{self, Run};
use pico_e2e::sandbox::Sandbox;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};

/// Its own sandbox won't start as root, which spares it that work. The rest keep it from doing anything but the page.
const OPTIONS: &str = "--no-sandbox --test-type --disable-gpu --no-first-run --no-default-browser-check --disable-background-networking \
                       --disable-component-update --disable-extensions --disable-sync --password-store=basic --remote-debugging-pipe \
                       --window-position=0,0 --window-size=1100,760";

pub struct Chromium {
    process: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
    /// That of its first tab, once it has been needed.
    session: Option<Value>,
}

impl Chromium {
    /// The option that trusts the sandbox's certificate. One that ignored every error would turn its cache off.
    pub fn trust(sandbox: &Sandbox) -> String {
        let script = "openssl x509 -in tls.pem -pubkey -noout | openssl pkey -pubin -outform der | openssl dgst -sha256 -binary | base64";
        format!(
            "--ignore-certificate-errors-spki-list={}",
            Command::new("sh").args(["-c", script]).current_dir(sandbox.path("")).run().text()
        )
    }

    /// Whether any of its processes has, in this sandbox. It would go on, but slowly.
    pub fn has_crashed(sandbox: &Sandbox) -> bool {
        std::fs::read_dir(sandbox.path("user/.config/chromium/Crash Reports/pending"))
            .is_ok_and(|mut reports| reports.next().is_some())
    }

    pub fn start(sandbox: &Sandbox, display: &str, trust: &str, url: &str) -> Self {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            r#"exec /usr/lib/chromium/chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#,
            "sh",
        ]);
        command
            .args(OPTIONS.split_whitespace())
            .arg(format!("--user-data-dir={}", sandbox.path("chromium").display()))
            .args([trust, url]);
        command
            .env_clear()
            .envs([("DISPLAY", display), ("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent")])
            // With no locale it can't read the sandbox's name, and its helpers crash without end.
            .env("LANG", "C.UTF-8")
            .env("HOME", sandbox.path("user"));
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn().unwrap();
        Self { replies: BufReader::new(process.stdout.take().unwrap()), process, last_id: 0, session: None }
    }

    /// Calls a method of the browser's, and returns its result.
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.send(json!({ "method": method, "params": parameters }));
        loop {
            let mut message = Vec::new();
            self.replies.read_until(0, &mut message).unwrap();
            let mut reply: Value =
                serde_json::from_slice(message.strip_suffix(&[0]).expect("Chromium has stopped")).unwrap();
            if reply["id"] == self.last_id {
                return reply["result"].take();
            }
        }
    }

    /// Tells its first tab to do something, and doesn't wait.
    pub fn tell_tab(&mut self, method: &str, parameters: Value) {
        if self.session.is_none() {
            let tab = process::eventually("a tab", || {
                let targets = self.call("Target.getTargets", json!({}));
                targets["targetInfos"]
                    .as_array()?
                    .iter()
                    .find(|target| target["type"] == "page")
                    .map(|tab| tab["targetId"].clone())
            });
            self.session = Some(
                self.call("Target.attachToTarget", json!({ "targetId": tab, "flatten": true }))["sessionId"]
                    .take(),
            );
        }
        self.send(json!({ "sessionId": self.session, "method": method, "params": parameters }));
    }

    /// Later calls are for this tab, by its session.
    pub fn choose_tab(&mut self, session: Value) {
        self.session = Some(session);
    }

    pub fn navigate(&mut self, url: &str) {
        self.tell_tab("Page.navigate", json!({ "url": url }));
    }

    pub fn processes(&self) -> Vec<i32> {
        process::family(self.process.id().cast_signed())
    }

    fn send(&mut self, mut message: Value) {
        self.last_id += 1;
        message["id"] = self.last_id.into();
        self.process.stdin.as_ref().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
    }
}

impl Drop for Chromium {
    /// In good order, so that its caches are on disk for the next start.
    fn drop(&mut self) {
        let family = self.processes();
        self.send(json!({ "method": "Browser.close" }));
        let _ = self.process.wait();
        family.into_iter().for_each(process::kill);
    }
}
