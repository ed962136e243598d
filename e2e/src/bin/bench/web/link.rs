//! A slow link, as proxies on loopback: this kernel can't delay packets itself. It has no loss and no slow start.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

const ONE_WAY: Duration = Duration::from_millis(15);
/// 50 Mbit/s.
const BYTE: Duration = Duration::from_nanos(160);

/// When one direction will next be free. All connections share it.
type Wire = Arc<Mutex<Instant>>;

/// Returns the port that leads to the server's.
pub fn tcp(server: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, wires) =
        (listener.local_addr().unwrap().port(), [(); 2].map(|()| Wire::new(Mutex::new(Instant::now()))));
    spawn(move || {
        for near in listener.incoming().flatten() {
            let far = TcpStream::connect(("127.0.0.1", server)).unwrap();
            // The handshake takes a round trip before the first byte can leave.
            carry(
                near.try_clone().unwrap(),
                far.try_clone().unwrap(),
                wires[0].clone(),
                Instant::now() + 2 * ONE_WAY,
            );
            carry(far, near, wires[1].clone(), Instant::now());
        }
    });
    port
}

/// Answers at `address` as the DNS server does, a round trip later.
pub fn dns(address: &str, server: SocketAddr) {
    let socket = Arc::new(UdpSocket::bind(address).unwrap());
    spawn(move || {
        let mut query = [0; 4096];
        while let Ok((length, asker)) = socket.recv_from(&mut query) {
            let (socket, upstream) = (socket.clone(), UdpSocket::bind("127.0.0.1:0").unwrap());
            spawn(move || {
                sleep(2 * ONE_WAY);
                upstream
                    .send_to(&query[..length], server)
                    .and_then(|_| upstream.recv(&mut query))
                    .and_then(|length| socket.send_to(&query[..length], asker))
            });
        }
    });
}

fn carry(mut from: TcpStream, mut to: TcpStream, wire: Wire, opens: Instant) {
    let (queue, arrivals) = mpsc::sync_channel::<(Instant, Vec<u8>)>(32);
    to.set_nodelay(true).unwrap();
    spawn(move || {
        let mut bytes = [0; 16 << 10];
        while let Ok(length @ 1..) = from.read(&mut bytes) {
            let mut free = wire.lock().unwrap();
            *free = Instant::now().max(*free) + BYTE * length as u32;
            let due = opens.max(*free) + ONE_WAY;
            drop(free);
            queue.send((due, bytes[..length].into())).ok()?;
        }
        Some(())
    });
    spawn(move || {
        for (due, bytes) in arrivals {
            sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
}
