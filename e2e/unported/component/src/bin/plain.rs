//! Uses only Rust's standard library, to do what its arguments say; with none, what each line of its input says.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};

#[derive(Default)]
struct Session {
    count: u32,
    listener: Option<TcpListener>,
}

fn main() {
    let mut session = Session::default();
    let mut obey = |line: &str| {
        let words: Vec<&str> = line.split(' ').collect();
        println!("{}", session.obey(&words).unwrap_or_else(|error| format!("{:?}", error.kind())));
    };
    match std::env::args().skip(1).collect::<Vec<_>>().join(" ").as_str() {
        "" => io::stdin().lines().for_each(|line| obey(&line.unwrap())),
        line => obey(line),
    }
}

impl Session {
    fn obey(&mut self, words: &[&str]) -> io::Result<String> {
        Ok(match *words {
            ["count"] => {
                self.count += 1;
                self.count.to_string()
            }
            ["cat"] => io::copy(&mut io::stdin(), &mut io::stdout())?.to_string(),
            ["variable", name] => std::env::var(name).unwrap_or_default(),
            ["read", path] => std::fs::read_to_string(path)?,
            ["write", path, text] => std::fs::write(path, text).map(|()| "done")?.into(),
            ["resolve", name] => format!("{:?}", (name, 1).to_socket_addrs()?.collect::<Vec<_>>()),
            ["listen", address] => {
                self.listener.insert(TcpListener::bind(address)?).local_addr()?.to_string()
            }
            ["greet", address] => self.greet(address)?,
            ["fetch", address] => io::read_to_string(TcpStream::connect(address)?)?,
            ["compute", rounds] => compute(rounds.parse().unwrap()).to_string(),
            ["fail"] => std::process::exit(1),
            _ => panic!("there is no command {words:?}"),
        })
    }

    /// Connects to what should be its own listener, and returns what that hears.
    fn greet(&self, address: &str) -> io::Result<String> {
        TcpStream::connect(address)?.write_all(b"inside")?;
        let mut heard = String::new();
        self.listener.as_ref().unwrap().accept()?.0.read_to_string(&mut heard)?;
        Ok(heard)
    }
}

/// Sorts and counts many numbers.
fn compute(rounds: u32) -> u64 {
    let mut state = 1u64;
    let mut counts = std::collections::BTreeMap::new();
    for _ in 0..rounds {
        let next = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            state >> 44
        };
        let mut numbers: Vec<u64> = std::iter::repeat_with(next).take(100_000).collect();
        numbers.sort_unstable();
        for number in numbers {
            *counts.entry(number).or_insert(0u64) += 1;
        }
    }
    counts.iter().map(|(number, count)| number * count * count).sum()
}
