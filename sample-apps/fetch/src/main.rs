//! Downloads over HTTPS, and prints the SHA-256 and the size: `fetch [URL [FILE]]`. With no URL, it asks.

use pico_http::Client;
use ring::digest::{Context, SHA256};
use std::fs::File;
use std::io::{self, Write};
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Certificates to trust beside the public ones, if the app was packed with this file.
const EXTRA_ROOTS: &str = "/app/roots.pem";

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    let client = Client::with_extra_roots(&std::fs::read(EXTRA_ROOTS).unwrap_or_default())?;
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => ask(&client),
        [url] => download(&client, url, io::sink()),
        [url, path] => {
            let file = File::create(path).map_err(|error| format!("can't create {path}: {error}"))?;
            download(&client, url, file)
        }
        _ => Err("usage: fetch [URL [FILE]]".into()),
    }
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
    let mut size = 0;
    let mut transfer = client.get(url)?;
    loop {
        let is_complete = transfer.poll()?;
        if let Some(head) = transfer.head().filter(|head| !head.status().is_success()) {
            return Err(format!("the server answered with status {}", head.status().as_u16()).into());
        }
        let bytes = transfer.take_body();
        hash.update(&bytes);
        out.write_all(&bytes)?;
        size += bytes.len() as u64;
        if is_complete {
            break;
        }
        transfer.wait(&[])?;
    }
    println!(
        "{}  {size}",
        hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    );
    Ok(())
}
