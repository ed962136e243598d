//! A server that lets in one release of one app, on the profiles that it has enrolled.
//!
//! `gatekeeper ADDRESS APP.boot` prints where it listens, and an invitation. It sends each caller 64 random bytes.
//! The caller answers with an attestation of them, then with the invitation if it has one, and stops sending.
//! An invitation enrols one key, and is then replaced. A real server would use TLS, and keep its keys on disk.

use pico_abi::Attestation;
use pico_abi::boot::PublicKey;
use pico_verifier::{Rejection, Release, claimed_key, verify};
use std::collections::HashSet;
use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(5);

struct Gate {
    release: Release,
    enrolled: HashSet<PublicKey>,
    invitation: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [address, boot_block] = &arguments[..] else {
        return Err("usage: gatekeeper ADDRESS APP.boot".into());
    };
    let (listener, release) = (TcpListener::bind(address)?, Release::of(&fs::read(boot_block)?)?);
    println!("{}", listener.local_addr()?);
    let mut gate = Gate { release, enrolled: HashSet::new(), invitation: invite()? };
    for caller in listener.incoming() {
        caller
            .and_then(|caller| gate.answer(caller))
            .unwrap_or_else(|error| eprintln!("A call failed: {error}"));
    }
    Ok(())
}

impl Gate {
    fn answer(&mut self, mut caller: TcpStream) -> io::Result<()> {
        let (challenge, mut answer) = (random::<64>()?, Vec::new());
        caller.set_read_timeout(Some(PATIENCE))?;
        caller.write_all(&challenge)?;
        (&caller).take(1024).read_to_end(&mut answer)?;
        let (attestation, invitation) = answer.split_at(answer.len().min(size_of::<Attestation>()));
        let is_invited = blake3::hash(invitation) == blake3::hash(self.invitation.as_bytes());
        let verdict =
            claimed_key(attestation).and_then(|key| match is_invited || self.enrolled.contains(&key) {
                true => {
                    verify(attestation, &key, &[self.release], &challenge).map(|verified| (key, verified))
                }
                false => Err(Rejection::OtherKey),
            });
        match verdict {
            Ok((key, verified)) => {
                if is_invited {
                    self.enrolled.insert(key);
                    self.invitation = invite()?;
                }
                write!(caller, "Welcome: {verified:?}")
            }
            Err(rejection) => write!(caller, "Refused: {rejection}"),
        }
    }
}

fn invite() -> io::Result<String> {
    let invitation: String = random::<16>()?.iter().map(|byte| format!("{byte:02x}")).collect();
    println!("{invitation}");
    Ok(invitation)
}

fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    File::open("/dev/urandom")?.read_exact(&mut bytes).map(|()| bytes)
}
