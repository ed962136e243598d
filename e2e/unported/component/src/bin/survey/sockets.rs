//! `wasi:sockets`

use wasip2::io::poll::poll;
use wasip2::io::streams::{InputStream, OutputStream};
use wasip2::sockets::instance_network::instance_network;
use wasip2::sockets::ip_name_lookup::resolve_addresses;
use wasip2::sockets::network::IpAddressFamily::{Ipv4, Ipv6};
use wasip2::sockets::network::{ErrorCode, IpAddress, IpSocketAddress, Ipv4SocketAddress, Network};
use wasip2::sockets::tcp::{ShutdownType, TcpSocket};
use wasip2::sockets::tcp_create_socket::create_tcp_socket;
use wasip2::sockets::udp::{OutgoingDatagram, UdpSocket};
use wasip2::sockets::udp_create_socket::create_udp_socket;

const LOOPBACK: (u8, u8, u8, u8) = (127, 0, 0, 1);
const SECOND: u64 = 1_000_000_000;

pub fn survey() {
    let network = instance_network();
    println!("# names");
    for name in ["127.0.0.1", "::1", "[::1]", "", "a b", "a:1", "a/b"] {
        show!(resolve(&network, name));
    }
    println!("# a new TCP socket");
    unconnected(&network, &create_tcp_socket(Ipv4).unwrap());
    options(&create_tcp_socket(Ipv4).unwrap());
    println!("# TCP");
    connected(&network);
    println!("# UDP");
    datagrams(&network);
}

fn at(address: (u8, u8, u8, u8), port: u16) -> IpSocketAddress {
    IpSocketAddress::Ipv4(Ipv4SocketAddress { address, port })
}

fn same(one: IpSocketAddress, other: IpSocketAddress) -> bool {
    format!("{one:?}") == format!("{other:?}")
}

fn resolve(network: &Network, name: &str) -> Result<[Option<IpAddress>; 2], ErrorCode> {
    let addresses = resolve_addresses(network, name)?;
    addresses.subscribe().block();
    Ok([addresses.resolve_next_address()?, addresses.resolve_next_address()?])
}

fn unconnected(network: &Network, socket: &TcpSocket) {
    show!(
        socket.address_family(),
        socket.subscribe().ready(),
        socket.local_address(),
        socket.remote_address(),
        socket.finish_bind(),
        socket.finish_listen(),
        socket.finish_connect().map(drop),
        socket.start_listen(),
        socket.accept().map(drop),
        socket.shutdown(ShutdownType::Both),
        socket.start_connect(network, at(LOOPBACK, 0)),
        socket.start_connect(network, at((0, 0, 0, 0), 1)),
        socket.start_bind(network, at((255, 255, 255, 255), 0)),
        create_tcp_socket(Ipv6).map(|other| other.start_bind(network, at(LOOPBACK, 0))),
        socket.start_bind(network, at(LOOPBACK, 0)),
        socket.start_listen(),
        socket.finish_bind(),
        socket.start_bind(network, at(LOOPBACK, 0)),
        socket.is_listening(),
    );
}

fn options(socket: &TcpSocket) {
    show!(
        [0, 1].map(|size| socket.set_listen_backlog_size(size)),
        (socket.keep_alive_enabled(), socket.set_keep_alive_enabled(true), socket.keep_alive_enabled()),
        [0, 1, 5 * SECOND, u64::MAX]
            .map(|time| socket.set_keep_alive_idle_time(time).and(socket.keep_alive_idle_time())),
        [0, 5 * SECOND].map(|time| socket.set_keep_alive_interval(time).and(socket.keep_alive_interval())),
        [0, 5, 1000].map(|count| socket.set_keep_alive_count(count).and(socket.keep_alive_count())),
        [0, 42].map(|limit| socket.set_hop_limit(limit).and(socket.hop_limit())),
        [0, 32768].map(|size| socket.set_receive_buffer_size(size).and(socket.receive_buffer_size())),
        [0, 32768].map(|size| socket.set_send_buffer_size(size).and(socket.send_buffer_size())),
    );
}

fn connected(network: &Network) {
    let listener = create_tcp_socket(Ipv4).unwrap();
    listener.start_bind(network, at(LOOPBACK, 0)).and(listener.finish_bind()).unwrap();
    let address = listener.local_address().unwrap();
    let client = create_tcp_socket(Ipv4).unwrap();
    show!(
        listener.set_hop_limit(7),
        listener.start_listen(),
        listener.finish_listen(),
        listener.is_listening(),
        listener.accept().map(drop),
        listener.subscribe().ready(),
        listener.start_connect(network, address),
        create_tcp_socket(Ipv4).unwrap().start_bind(network, address),
        client.start_connect(network, address),
        client.start_connect(network, address),
    );
    client.subscribe().block();
    let (client_input, client_output) = client.finish_connect().unwrap();
    listener.subscribe().block();
    let accepted = listener.accept().unwrap();
    let server = accepted.0;
    let server_input = accepted.1;
    let server_output = accepted.2;
    show!(
        same(client.remote_address().unwrap(), address),
        same(server.local_address().unwrap(), address),
        same(server.remote_address().unwrap(), client.local_address().unwrap()),
        server.hop_limit(),
        client.set_listen_backlog_size(1),
        server_input.read(10),
        server_input.subscribe().ready(),
        transfer(&client_output, &server_input),
        server_output.blocking_write_and_flush(b"bye"),
        server.shutdown(ShutdownType::Send),
        server_output.check_write(),
        client_input.blocking_read(10),
        client_input.blocking_read(10),
        server.shutdown(ShutdownType::Receive),
        server_input.read(10),
    );
}

/// Sends more than any buffer holds, writing whenever it may. Returns whether all of it came, in order.
fn transfer(output: &OutputStream, input: &InputStream) -> bool {
    let sent: Vec<u8> = (0..8 << 20).map(|index| (index % 251) as u8).collect();
    let mut unsent = &sent[..];
    let mut received = Vec::new();
    while received.len() < sent.len() {
        let room = unsent.len().min(output.check_write().unwrap() as usize);
        if room > 0 {
            output.write(&unsent[..room]).unwrap();
            unsent = &unsent[room..];
            continue;
        }
        poll(&[&input.subscribe(), &output.subscribe()]);
        received.extend(input.read(u64::MAX).unwrap());
    }
    received == sent
}

fn bound(network: &Network) -> UdpSocket {
    let socket = create_udp_socket(Ipv4).unwrap();
    socket.start_bind(network, at(LOOPBACK, 0)).and(socket.finish_bind()).unwrap();
    socket
}

fn datagrams(network: &Network) {
    let fresh = create_udp_socket(Ipv4).unwrap();
    let [first, second] = [bound(network), bound(network)];
    let [first_address, second_address] = [&first, &second].map(|socket| socket.local_address().unwrap());
    show!(
        fresh.address_family(),
        fresh.subscribe().ready(),
        fresh.local_address(),
        fresh.finish_bind(),
        fresh.stream(None).map(drop),
        fresh.start_bind(network, first_address),
        first.start_bind(network, at(LOOPBACK, 0)),
        first.remote_address(),
        first.stream(Some(at(LOOPBACK, 0))).map(drop),
        [0, 42].map(|limit| fresh.set_unicast_hop_limit(limit).and(fresh.unicast_hop_limit())),
        [0, 32768].map(|size| fresh.set_receive_buffer_size(size).and(fresh.receive_buffer_size())),
        [0, 32768].map(|size| fresh.set_send_buffer_size(size).and(fresh.send_buffer_size())),
    );
    let (first_incoming, first_outgoing) = first.stream(None).unwrap();
    let (second_incoming, second_outgoing) = second.stream(Some(first_address)).unwrap();
    let [from_first, from_second] = [&first_outgoing, &second_outgoing].map(|outgoing| {
        move |data: &[u8], remote_address| {
            outgoing.subscribe().block();
            outgoing.check_send()?;
            outgoing.send(&[OutgoingDatagram { data: data.into(), remote_address }])
        }
    });
    show!(
        same(second.remote_address().unwrap(), first_address),
        first_incoming.receive(1),
        from_first(b"lost", None),
        from_second(b"lost", Some(second_address)),
        from_first(&vec![0; 70_000], Some(second_address)),
        from_first(b"ping", Some(second_address)),
        from_second(b"pong", None),
    );
    for (incoming, sender) in [(&first_incoming, second_address), (&second_incoming, first_address)] {
        incoming.subscribe().block();
        let datagram = incoming.receive(1).unwrap().remove(0);
        show!(datagram.data, same(datagram.remote_address, sender));
    }
}
