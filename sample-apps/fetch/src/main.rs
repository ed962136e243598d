//! Downloads over HTTPS, and prints the SHA-256 and the size: `fetch [URL [FILE]]`. With no URL, it asks.

mod https;

use https::{Client, Result};
use ring::digest::{Context, SHA256};
use std::fs::File;
use std::io::{self, Write};
use std::process::ExitCode;

/// Certificates to trust beside the public ones, if the app was packed with this file.
const EXTRA_ROOTS: &str = "/app/roots.pem";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome =
        Client::new(&std::fs::read(EXTRA_ROOTS).unwrap_or_default()).and_then(
            |client| match &arguments[..] {
                [] => ask(&client),
                [url] => download(&client, url, io::sink()),
                [url, path] => download(
                    &client,
                    url,
                    File::create(path).map_err(|error| format!("can't create {path}: {error}"))?,
                ),
                _ => Err("usage: fetch [URL [FILE]]".into()),
            },
        );
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn ask(client: &Client) -> Result<()> {
    println!("Type an https:// URL, to get its SHA-256 and its size.");
    for url in io::stdin().lines() {
        download(client, url?.trim(), io::sink()).unwrap_or_else(|error| eprintln!("error: {error}"));
    }
    Ok(())
}

fn download(client: &Client, url: &str, mut out: impl Write) -> Result<()> {
    let mut hash = Context::new(&SHA256);
    let size = client.get(url, |bytes| {
        hash.update(bytes);
        out.write_all(bytes)
    })?;
    println!(
        "{}  {size}",
        hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    );
    Ok(())
}
