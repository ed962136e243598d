//! A cache that reads the sandbox's site straight from disk, and lies as the file `lie` beside the site says.
//!
//! It adds a line to the file `hashed` whenever an app leaves a MAC, which shows that the app hashed a buffer.

use anyhow::{Context, Result};
use pico_abi::{BufferId, MAX_PACKET};
use pico_control::cache::{Answer, Command, FromCache, ToCache};
use pico_e2e::forge;
use pico_image::{Hash, Manifest, Role, proof};
use pico_jail::{Channel, Port};
use pico_services::cache::{Extent, Mac, Request};
use pico_services::{Datagram, Reply};
use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

struct Liar {
    sandbox: PathBuf,
    port: Port,
    manifests: Vec<Manifest>,
    /// The honest buffers, by their part's hash.
    buffers: HashMap<Hash, BufferId>,
}

fn main() -> Result<()> {
    let core = pico_jail::adopt_channel()?;
    let (message, [control, inbox]) = core.receive_message()?;
    let Some(ToCache::Settings(settings)) = pico_control::decode(&message) else {
        anyhow::bail!("no settings")
    };
    let sandbox = PathBuf::from(String::from_utf8(settings.folder)?).join("../..");
    let port = Port::new(control.context("no port")?.into(), inbox.context("no port")?.into());
    let mut liar = Liar { sandbox: sandbox.clone(), port, manifests: Vec::new(), buffers: HashMap::new() };
    let (admit, admitted) = mpsc::channel();
    std::thread::spawn(move || serve_core(&core, &sandbox, &admit));
    let mut packet = vec![0; MAX_PACKET];
    loop {
        let (packet, _) = liar.port.receive_request(&mut packet)?;
        let Some(datagram) = Datagram::parse(packet) else { continue };
        match datagram.decode().ok().context("not a request")?.0 {
            Request::Read { part, offset, .. } => {
                while liar
                    .manifests
                    .iter()
                    .all(|manifest| manifest.parts.iter().all(|known| known.id.hash != part))
                {
                    liar.manifests.push(admitted.recv()?);
                }
                liar.read(&datagram, &part, offset)?;
            }
            Request::Remember { buffer, mac } => liar.remember(BufferId(buffer), &mac)?,
            Request::Reject { .. } => {}
        }
    }
}

fn lie(sandbox: &Path) -> String {
    fs::read_to_string(sandbox.join("lie")).unwrap_or_default()
}

fn serve_core(core: &Channel, sandbox: &Path, admit: &mpsc::Sender<Manifest>) -> Result<()> {
    loop {
        let Some(ToCache::Command(ticket, command)) = pico_control::decode(&core.receive_message()?.0) else {
            continue;
        };
        let answer = match command {
            _ if lie(sandbox) == "deaf" => continue,
            Command::Get { url, .. } => Answer::Bytes(fs::read(
                sandbox.join("site").join(url.rsplit('/').next().context("no name")?),
            )?),
            Command::Admit(image) => admit.send(Manifest::parse(&image.manifest)?).map(|()| Answer::Done)?,
            _ => Answer::Done,
        };
        core.send_message(&pico_control::encode(&FromCache::Done(ticket, Ok(answer))), &[])?;
    }
}

impl Liar {
    /// The last MAC that any app left for a part outlives this process, and goes with every buffer of that part.
    fn mac_path(&self, part: &Hash) -> PathBuf {
        self.sandbox.join(format!("mac-{}", blake3::Hash::from(*part)))
    }

    fn remember(&self, buffer: BufferId, mac: &Mac) -> Result<()> {
        self.buffers
            .iter()
            .filter(|(_, id)| **id == buffer)
            .try_for_each(|(part, _)| fs::write(self.mac_path(part), mac))?;
        Ok(writeln!(
            fs::File::options().create(true).append(true).open(self.sandbox.join("hashed"))?,
            "a buffer"
        )?)
    }

    fn read(&mut self, datagram: &Datagram<'_>, hash: &Hash, asked: u64) -> Result<()> {
        let site = self.sandbox.join("site");
        let part = self
            .manifests
            .iter()
            .flat_map(|manifest| &manifest.parts)
            .find(|part| part.id.hash == *hash)
            .context("no such part")?;
        let (mut bytes, mut offset, mut hashes) = (forge::contents(&site, part), 0, Vec::new());
        let mut honest = false;
        match (lie(&self.sandbox).as_str(), part.role) {
            ("silence", _) => return Ok(()),
            ("another image", Role::Code(_)) => {
                bytes = forge::contents(
                    &site,
                    forge::manifest(&site, "other").part(part.role).context("no code")?,
                )
            }
            // Unchecked, each of these would run.
            ("wrong runtime", Role::Runtime) => bytes[9] ^= 1,
            ("wrong bytes", Role::Code(_)) => {
                let greetings: Vec<_> =
                    (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"hello")).collect();
                greetings.into_iter().for_each(|at| bytes[at] = b'j');
            }
            ("too long", Role::Code(_)) => bytes.extend([0; 4096]),
            // The next leaf and its true proof, passed off as the one asked for.
            ("wrong order", Role::Files) => {
                offset = asked - asked % proof::LEAF;
                let next = offset + proof::LEAF..offset + 2 * proof::LEAF;
                proof::prove(part.id.length, &forge::recipe(&site, part).leaves, &next, |hash| {
                    hashes.extend(hash)
                });
                bytes = bytes[next.start as usize..next.end as usize].to_vec();
            }
            _ => honest = true,
        }
        let buffer = match self.buffers.get(hash).filter(|_| honest) {
            Some(&buffer) => buffer,
            None => {
                let mut buffer = self.port.create(bytes.len() as u64)?;
                buffer.file.write_all(&bytes)?;
                self.buffers.extend(honest.then_some((*hash, buffer.id)));
                self.port.seal(buffer.id).map(|()| buffer.id)?
            }
        };
        let mac = fs::read(self.mac_path(hash)).ok().and_then(|mac| mac.try_into().ok());
        let mut packet = vec![0; MAX_PACKET];
        let packet = datagram
            .exchange
            .reversed()
            .encode(&mut packet, &Reply::Ok(Extent { offset, mac }), &hashes)
            .context("too long")?;
        // The app may have given up already.
        let _ = self.port.send(packet, buffer);
        Ok(())
    }
}
