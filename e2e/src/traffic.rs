//! Servers for `caller` to reach. Each takes any number of connections, for as long as the process lasts.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;

/// `caller` sends and expects the same, over and over.
fn pattern() -> Vec<u8> {
    (0..251 * 1024usize).map(|index| (index % 251) as u8).collect()
}

pub fn serve(at: impl ToSocketAddrs, handle: impl Fn(TcpStream) + Send + Sync + 'static) -> SocketAddr {
    let (listener, handle) = (TcpListener::bind(at).unwrap(), Arc::new(handle));
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || handle(stream));
        }
    });
    address
}

/// Waits for the end of what it is told, and then says it in capitals.
pub fn shout(mut stream: TcpStream) {
    let _ = io::read_to_string(&stream).and_then(|text| stream.write_all(text.to_uppercase().as_bytes()));
}

pub fn pour(stream: &mut TcpStream, size: usize) -> io::Result<()> {
    let bytes = pattern();
    (0..size)
        .step_by(bytes.len())
        .try_for_each(|start| stream.write_all(&bytes[..bytes.len().min(size - start)]))
}

/// Checks every byte, and returns how many came.
pub fn drain(stream: &mut TcpStream) -> io::Result<usize> {
    let (expected, mut bytes, mut size) = (pattern(), vec![0; 128 << 10], 0);
    while let count @ 1.. = stream.read(&mut bytes)? {
        assert!(bytes[..count] == expected[size % 251..][..count], "wrong bytes after {size}");
        size += count;
    }
    Ok(size)
}
