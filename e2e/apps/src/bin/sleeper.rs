//! Keeps state of every kind, and shows it as each line of its input asks. With `/app/early`, it marks its start-up.

use pico_sdk::child::Call;
use pico_sdk::{keys, life, net};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

#[derive(Default)]
struct Sleeper {
    /// Chosen during start-up.
    token: String,
    text: String,
    blocks: Vec<Vec<u8>>,
    file: Option<File>,
    stream: Option<TcpStream>,
    call: Option<Call<()>>,
}

#[pico_sdk::child(allow(clock), time = Duration::from_secs(600))]
fn doze() {
    std::thread::sleep(Duration::from_secs(600));
}

#[pico_sdk::child]
fn double(number: u32) -> u32 {
    2 * number
}

fn main() -> io::Result<()> {
    let (mut sleeper, began) = (Sleeper { token: random(), ..Sleeper::default() }, Instant::now());
    if let Ok(early) = fs::read_to_string("/app/early") {
        sleeper.text = match &early[..] {
            "data" => fs::read_to_string("/data/note").unwrap_or_default(),
            "link" => pico_sdk::links::path(),
            _ => String::new(),
        };
        life::startup_done();
    }
    for line in io::stdin().lines() {
        let answer = sleeper.obey(&line?, began).unwrap_or_else(|error| format!("{:?}", error.kind()));
        println!("{answer}");
    }
    Ok(())
}

impl Sleeper {
    fn obey(&mut self, line: &str, began: Instant) -> io::Result<String> {
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (first, second) = rest.split_once(' ').unwrap_or((rest, ""));
        let mebibytes = first.parse::<usize>().unwrap_or(0) << 20;
        let missing = || io::Error::from(io::ErrorKind::NotFound);
        match verb {
            "token" => return Ok(self.token.clone()),
            "get" => return Ok(self.text.clone()),
            "random" => return Ok(random()),
            "resumes" => return Ok(life::resumes().to_string()),
            "uptime" => return Ok(began.elapsed().as_millis().to_string()),
            "keys" => return Ok(format!("{} {}", hex(&keys::for_app()?), hex(&keys::for_release()?))),
            "attest" => return Ok(hex(&keys::attest(&[0; 64])?)),
            "read" => return fs::read_to_string(rest),
            "sum" => {
                return Ok(self
                    .blocks
                    .iter()
                    .flatten()
                    .fold(0u64, |sum, &byte| sum.rotate_left(5) ^ u64::from(byte))
                    .to_string());
            }
            "double" => return Ok(format!("{:?}", double(21).wait())),
            "wait" => return Ok(format!("{:?}", self.call.take().ok_or_else(missing)?.wait())),
            "held" => {
                let file = self.file.as_mut().ok_or_else(missing)?;
                return file.rewind().and_then(|()| io::read_to_string(file));
            }
            "set" => self.text = rest.into(),
            "write" => fs::write(first, second)?,
            "bulk" => fs::write(second, noise(mebibytes))?,
            "remove" => fs::remove_file(rest)?,
            "hold" => {
                self.file =
                    Some(File::options().read(true).write(true).create(true).truncate(true).open(rest)?)
            }
            "more" => self.file.as_mut().ok_or_else(missing)?.write_all(rest.as_bytes())?,
            "noise" => self.blocks.push(noise(mebibytes)),
            "zeroes" => self.blocks.push(vec![0; mebibytes]),
            "free" => self.blocks.clear(),
            "connect" => self.stream = Some(net::connect_to(rest.parse().map_err(io::Error::other)?, None)?),
            "receive" => self.stream.as_mut().ok_or_else(missing)?.read_exact(&mut [0])?,
            "doze" => self.call = Some(doze()),
            "idle" => {
                pico_sdk::Canvas::open()?;
                println!("idle");
                while !pico_sdk::wait_for_events(None)?
                    .iter()
                    .any(|event| event.kind == pico_sdk::Event::RESUME)
                {}
            }
            "spin" => return Ok(spin().to_string()),
            _ => panic!("it was told to {verb}"),
        }
        Ok("done".into())
    }
}

/// Computes, with state in every kind of register, until it has been resumed. Returns whether that state held.
fn spin() -> bool {
    let (before, mut count, mut sum) = (life::resumes(), 0u64, 0.0f64);
    println!("spinning");
    while life::resumes() == before {
        for _ in 0..50_000_000 {
            (count, sum) = (std::hint::black_box(count + 1), sum + 0.5);
        }
    }
    sum * 2.0 == count as f64
}

fn noise(length: usize) -> Vec<u8> {
    let mut state = u64::from_str_radix(&random()[..16], 16).unwrap_or(1);
    let next = |_: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    };
    (0..length).map(next).collect()
}

fn random() -> String {
    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    unsafe extern "C" {
        fn random_get(bytes: *mut u8, length: usize) -> i32;
    }
    let mut bytes = [0; 16];
    // SAFETY: the import writes only those bytes.
    assert_eq!(unsafe { random_get(bytes.as_mut_ptr(), bytes.len()) }, 0);
    hex(&bytes)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
