//! Launching a link, and `run`.

use crate::Row;
use crate::timing::interleave;
use pico_e2e::origin::Origin;
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::{app, built, checksum, noise};
use std::process::Command;
use std::time::Duration;

/// Lets each launch's background refresh end before the next is timed.
pub const REST: Duration = Duration::from_millis(200);

pub fn launch() -> Vec<Row> {
    let sandbox = Sandbox::default();
    let origin = Origin::serve(&sandbox);
    let [small, large] = [("small", 1), ("large", 100)].map(|(name, mebibytes): (&str, usize)| {
        let file = noise(mebibytes as u64, mebibytes << 20);
        sandbox.source(name, &[("data", &file)]);
        let link = sandbox.pack(name, &origin.url, &[]);
        sandbox.picodesk(["cache", "fetch", &link]).run().succeeded();
        let page = |index: usize| &file[index * 37 % 50 * (file.len() / 4096) / 50 * 4096..][..4096];
        (link, (0..50).map(page).fold(0, checksum).to_string(), blake3::hash(&file).to_string())
    });
    let side = |(link, sum, _): &(String, String, String)| {
        (sandbox.open(link, &["pages", "/app/data", "50"]), sum.clone())
    };

    let mut shell = sandbox.open(&small.0, &["script"]).start();
    shell.ask("list /");
    let [hot_small, hot_large] = interleave([side(&small), side(&large)], || std::thread::sleep(REST));
    shell.finish();

    let mut pipe = Command::new("sh");
    pipe.args(["-c", "cat large/files/data | b3sum --no-names"]).current_dir(sandbox.path(""));
    let [warm, hashing] = interleave([side(&large), (pipe, large.2.clone())], || sandbox.settle());
    vec![
        hot_large.row("Hot launch, reading 50 scattered pages of 100 MiB").against(
            "the same of 1 MiB",
            hot_small.median(),
            Some(1.25),
        ),
        warm.row("Warm launch of that app, with no Picodesk running").against(
            "1.5 × `cat | b3sum` + a hot launch",
            1.5 * hashing.median() + hot_large.median(),
            Some(1.0),
        ),
    ]
}

pub fn run() -> Vec<Row> {
    let sandbox = Sandbox::default();
    sandbox.write("empty/.keep", "");
    let cases = [
        ("a small module", app("probe"), None, "hello"),
        ("esbuild", built("programs/esbuild/esbuild.wasm"), Some("--version"), "0.27.2"),
    ];
    let compare = |(name, wasm, argument, expected): (&str, std::path::PathBuf, Option<&str>, &str)| {
        let (mut ours, mut stock) =
            (sandbox.picodesk(["run"]), Command::new(built("release/stock-wasmtime")));
        stock.current_dir(sandbox.path("")).arg(name);
        [&mut ours, &mut stock]
            .into_iter()
            .for_each(|command| _ = command.arg(&wasm).args(["--dir", "empty::/", "--"]).args(argument));
        let [ours, stock] = interleave([(ours, expected.into()), (stock, expected.into())], || {});
        ours.row(&format!("`run` on {name}, compiled before")).against(
            "stock Wasmtime on a compiled file, plus 5 ms",
            stock.median() + 5.0,
            Some(1.0),
        )
    };
    cases.map(compare).into()
}
