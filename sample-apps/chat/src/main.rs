//! Talks to other chat apps on this desktop: `chat [LINK]...`, or `/call LINK` once it runs.

mod partner;

use partner::{PORT, Partner};
use pico_sdk::poll::{self, Until};
use pico_sdk::{links, net};
use std::io::{self, BufRead};
use std::os::fd::AsFd;
use std::time::Duration;

const MAX_PARTNERS: usize = 32;

fn main() -> io::Result<()> {
    let (listener, mut partners) = (net::listen(PORT)?, Vec::new());
    println!("* Type /call LINK to call another chat app, and anything else to talk");
    std::env::args().skip(1).for_each(|link| call(&link, &mut partners));
    let (stdin, mut typed, mut is_typing, mut has_called) =
        (io::stdin(), Vec::new(), true, std::env::args().len() > 1);
    // With no input, one that has called nobody is there to be called.
    while is_typing || !has_called || !partners.is_empty() {
        let mut conditions: Vec<_> =
            partners.iter().map(|partner| Until::Readable(partner.as_fd())).collect();
        conditions.push(Until::Readable(listener.as_fd()));
        conditions.extend(is_typing.then(|| Until::Readable(stdin.as_fd())));
        let mut ready = poll::wait(&conditions, None)?.into_iter();
        partners.retain_mut(|partner| ready.next() != Some(true) || partner.listen());
        if ready.next() == Some(true) {
            let caller = Partner::greet(listener.accept()?.0);
            partners.extend(caller.ok().filter(|_| partners.len() < MAX_PARTNERS));
        }
        if ready.next() == Some(true) {
            is_typing = read_some(&mut stdin.lock(), &mut typed)?;
            for line in partner::take_lines(&mut typed, !is_typing) {
                match line.trim().strip_prefix("/call ") {
                    Some(link) => {
                        call(link, &mut partners);
                        has_called = true;
                    }
                    None if partners.is_empty() => println!("* Nobody is here"),
                    None => partners.iter_mut().for_each(|partner| partner.say(&line)),
                }
            }
            partners.iter().filter(|_| !is_typing && has_called).for_each(Partner::hang_up);
        }
    }
    Ok(())
}

/// Takes all that the reader has buffered, which polling would not see. Returns false at the end.
fn read_some(input: &mut impl BufRead, into: &mut Vec<u8>) -> io::Result<bool> {
    let bytes = input.fill_buf()?;
    let count = bytes.len();
    into.extend_from_slice(bytes);
    input.consume(count);
    Ok(count > 0)
}

fn call(link: &str, partners: &mut Vec<Partner>) {
    let stream =
        links::find(link).and_then(|app| net::connect_to(app.at(PORT), Some(Duration::from_secs(10))));
    match stream.and_then(Partner::greet) {
        Ok(partner) => partners.push(partner),
        Err(error) => println!("* Can't call {link}: {error}"),
    }
}
