//! Tries the SDK's timeouts and its HTTPS client, as its arguments say.

use pico_http::Client;
use pico_http::http::Request;
use pico_sdk::net::{self, UdpSocket};
use pico_sdk::poll::{self, Until};
use std::error::Error;
use std::io::{self, BufRead, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

const BRIEF: Duration = Duration::from_millis(200);

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let client = || Client::with_extra_roots(&std::fs::read("/roots/tls.pem")?);
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["timeouts", address] => return try_timeouts(address),
        ["chat", url] => return chat_meanwhile(&client()?, url),
        ["get", url] => client()?.get(url)?.finish(),
        ["post", url, text] => client()?.send(Request::post(url).body(text.into())?)?.finish(),
        ["strict", url] => {
            let mut client = client()?;
            client.timeout = 10 * BRIEF;
            client.max_body = 1 << 20;
            client.get(url)?.finish()
        }
        _ => return Err("no such command".into()),
    };
    match outcome {
        Ok(response) => {
            println!("{} {}", response.status().as_u16(), String::from_utf8_lossy(response.body()))
        }
        Err(error) => println!("{:?}: {error}", error.kind()),
    }
    Ok(())
}

/// The peer takes nothing and sends nothing, until the errors have been printed.
fn try_timeouts(address: &str) -> Result<(), Box<dyn Error>> {
    let mut stream = net::connect_to(address.parse()?, None)?;
    let listener = net::listen(0)?;
    let datagrams = UdpSocket::bind(0)?;
    for socket in [stream.as_fd(), listener.as_fd(), datagrams.as_fd()] {
        net::set_read_timeout(socket, Some(BRIEF))?;
    }
    net::set_write_timeout(&stream, Some(BRIEF))?;
    let megabyte = vec![0; 1 << 20];
    let errors = [
        stream.read(&mut [0]).err(),
        listener.accept().err(),
        datagrams.receive().err(),
        std::iter::repeat_with(|| stream.write_all(&megabyte)).find_map(Result::err),
    ];
    println!("{:?}", errors.map(|error| error.map(|error| error.kind())));
    net::set_read_timeout(&stream, None)?;
    let mut byte = [0];
    stream.read_exact(&mut byte)?;
    println!("{}", byte[0]);
    Ok(())
}

/// Repeats each line of input for as long as the transfer lasts.
fn chat_meanwhile(client: &Client, url: &str) -> Result<(), Box<dyn Error>> {
    let input = io::stdin();
    let has_input = [Until::Readable(input.as_fd())];
    let mut transfer = client.get(url)?;
    while !transfer.poll()? {
        transfer.wait(&has_input)?;
        if poll::wait(&has_input, Some(Duration::ZERO))?[0] {
            println!("{}", input.lock().lines().next().ok_or("the input has ended")??);
        }
    }
    println!("{}", String::from_utf8_lossy(&transfer.take_body()));
    Ok(())
}
