//! Checks a repository's signature, with the program that apt uses: `gpgv`, or else `sqv`.

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::process::Command;

const KEYS: &str = "./keys.gpg";
const SIGNED: &str = "./InRelease";
const VERIFIED: &str = "./Release";

/// OpenPGP public keys, armoured or not.
pub enum Keyring {
    File(PathBuf),
    /// From a `Signed-By` field.
    Inline(String),
}

/// Returns the text that one of these keys has signed, and nothing that stands around it.
pub fn verify(signed: &[u8], keyrings: &[Keyring]) -> Result<String> {
    ensure!(signed.starts_with(b"-----BEGIN PGP SIGNED MESSAGE-----"), "it is not a signed text");
    ensure!(!keyrings.is_empty(), "there are no keys to check it with");
    let keys = keyrings.iter().map(Keyring::read).collect::<Result<Vec<_>>>()?;
    let folder = tempfile::tempdir().context("can't make a temporary folder")?;
    fs::write(folder.path().join(KEYS), keys.concat())?;
    fs::write(folder.path().join(SIGNED), signed)?;
    let run = |program: &str, options: &[&str]| {
        let mut command = Command::new(program);
        command.current_dir(folder.path()).env("LC_ALL", "C").args(options);
        command.args(["--keyring", KEYS, SIGNED]).output()
    };
    let gpgv_options = ["--homedir", ".", "--weak-digest", "SHA1", "--status-fd", "2", "--output", "-"];
    let text = match run("gpgv", &gpgv_options) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let sqv = run("sqv", &["--cleartext", "--output", VERIFIED])
                .context("can't run gpgv or sqv; install the package gpgv")?;
            ensure!(sqv.status.success(), "{}", String::from_utf8_lossy(&sqv.stderr).trim());
            fs::read(folder.path().join(VERIFIED))?
        }
        gpgv => {
            let gpgv = gpgv.context("can't run gpgv")?;
            judge(&String::from_utf8_lossy(&gpgv.stderr))?;
            gpgv.stdout
        }
    };
    String::from_utf8(text).context("it is not UTF-8")
}

/// Reads `gpgv`'s report. Its exit status won't do: Debian signs with several keys, and as for apt, one is enough.
fn judge(report: &str) -> Result<()> {
    let statuses = report.lines().filter_map(|line| line.strip_prefix("[GNUPG:] ")?.split(' ').next());
    let count = |wanted: &str| statuses.clone().filter(|&status| status == wanted).count();
    if count("BADSIG") > 0 {
        bail!("it has been changed since it was signed");
    } else if count("PLAINTEXT") > 1 || count("ERROR") > 0 || count("NODATA") > 0 {
        bail!("its signature is damaged");
    } else if count("GOODSIG") > 0 && count("VALIDSIG") > 0 {
        Ok(())
    } else if count("EXPKEYSIG") + count("REVKEYSIG") + count("EXPSIG") > 0 {
        bail!("its signature, or the key that made it, has expired or been revoked");
    } else if count("NO_PUBKEY") > 0 {
        bail!(
            "no trusted key has signed it\nName the repository's keys with `keyring`, under [linux] in pico.toml."
        );
    } else {
        let words: Vec<&str> = report.lines().filter(|line| !line.starts_with("[GNUPG:]")).collect();
        bail!("its signature can't be checked\n{}", words.join("\n"));
    }
}

impl Keyring {
    /// The keys in binary, which is all that `gpgv` takes.
    fn read(&self) -> Result<Vec<u8>> {
        match self {
            Self::Inline(text) => remove_armour(text).context("a key in apt's sources is damaged"),
            Self::File(path) => {
                let read = || {
                    let bytes = fs::read(path)?;
                    let text = String::from_utf8_lossy(&bytes);
                    if text.contains("-----BEGIN PGP") { remove_armour(&text) } else { Ok(bytes) }
                };
                read().with_context(|| format!("can't read the keyring {}", path.display()))
            }
        }
    }
}

fn remove_armour(text: &str) -> Result<Vec<u8>> {
    let mut keys = Vec::new();
    for block in text.split("-----BEGIN PGP").skip(1) {
        let lines = block.lines().skip(1).map(str::trim).take_while(|line| !line.starts_with("-----END"));
        // A header has a colon, the checksum starts with `=`, and a dot stands for a blank line in apt's sources.
        let encoded: String =
            lines.filter(|line| !line.contains(':') && !line.starts_with('=') && *line != ".").collect();
        keys.extend(STANDARD.decode(encoded)?);
    }
    Ok(keys)
}
