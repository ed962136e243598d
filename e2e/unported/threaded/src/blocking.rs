//! Threads that wait in imports.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

#[repr(C)]
struct Endpoint {
    address: [u8; 16],
    port: u16,
}

#[link(wasm_import_module = "pico")]
unsafe extern "C" {
    safe fn tcp_connect(to: &Endpoint, timeout: i64, out: &mut RawFd) -> i32;
    safe fn canvas_open(size: &mut [u32; 2]) -> i32;
    fn canvas_present(pixels: *const u32, x: u32, y: u32, width: u32, height: u32) -> i32;
    safe fn event_wait(events: &mut [u8; 256], capacity: u32, timeout: i64, count: &mut u32) -> i32;
}

/// Connects to the host's port that the second argument names.
fn connect() -> &'static File {
    let port = std::env::args().nth(2).unwrap().parse().unwrap();
    let address = std::net::Ipv4Addr::LOCALHOST.to_ipv6_mapped().octets();
    let mut fd = 0;
    assert_eq!(tcp_connect(&Endpoint { address, port }, -1, &mut fd), 0);
    // SAFETY: the import has just made the descriptor.
    Box::leak(Box::new(unsafe { File::from_raw_fd(fd) }))
}

/// One thread writes more than a pipe holds. Once that has begun, the other echoes a byte.
pub fn flood() {
    let mut socket = connect();
    let writer = thread::spawn(|| std::io::stdout().write_all(&vec![b'\n'; 4 << 20]).unwrap());
    let mut byte = [0];
    socket.read_exact(&mut byte).unwrap();
    socket.write_all(&byte).unwrap();
    writer.join().unwrap();
}

/// Threads wait for input, for a socket, and for an hour. The first thread prints what they get.
pub fn run() {
    let (sender, receiver) = mpsc::channel();
    let from_input = sender.clone();
    thread::spawn(move || std::io::stdin().lines().try_for_each(|line| from_input.send(line.unwrap())));
    thread::spawn(|| thread::sleep(Duration::from_secs(3600)));
    let mut socket = connect();
    thread::spawn(move || {
        let mut byte = [0];
        while socket.read_exact(&mut byte).is_ok() {
            sender.send(format!("byte {}", byte[0])).unwrap();
        }
    });
    for line in receiver {
        std::fs::write("/tmp/last", &line).unwrap();
        socket.write_all(&[line.len() as u8]).unwrap();
        println!("{line}");
    }
}

/// The first thread waits for events for ever, while another draws.
pub fn draw() {
    let mut size = [0; 2];
    assert_eq!(canvas_open(&mut size), 0);
    let [width, height] = size;
    thread::spawn(move || {
        let pixels = vec![0x12_34_56; (width * height) as usize];
        // SAFETY: the import reads one pixel for each of the canvas's.
        assert_eq!(unsafe { canvas_present(pixels.as_ptr(), 0, 0, width, height) }, 0);
    });
    while event_wait(&mut [0; 256], 1, -1, &mut 0) == 0 {}
}
