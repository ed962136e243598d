//! An HTTP server that handles each request in a container of its own: `http 127.0.0.1:8080`.
//!
//! The handler shouts the request's path back. One that ends in `!` crashes it, which harms nothing else.

use ed25519_dalek::{Signer, SigningKey};
use pico_abi::boot::{BLOCK_CONTEXT, BootBlock};
use pico_abi::{ARENA_START, BufferId, Call, Header, MAX_PACKET, Ready, Service};
use pico_kernel::{HostKey, Isolation, Kernel, Launch, Limits, Options, Rights, Verified};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;
use zerocopy::IntoBytes;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PATIENCE: Option<Duration> = Some(Duration::from_secs(10));
const MAX_HEAD: u64 = 16 << 10;

// The guest. It takes a packet, swaps its addresses, puts its payload in upper case, and sends it back.
std::arch::global_asm!(
    ".pushsection .rodata.handler; .globl HANDLER; HANDLER:",
    "push rax; mov r12, rdi; movabs rbx, {packet}",
    "mov edi, {wait}; mov esi, {a_packet}; mov rdx, -1; call r12",
    "mov edi, {receive}; mov rsi, rbx; mov edx, {most}; lea rcx, [rbx - 64]; call r12",
    "cmp byte ptr [rbx + rax - 1], '!'; jne 2f; ud2",
    "2: movups xmm0, [rbx + 8]; movups xmm1, [rbx + 24]; movups [rbx + 8], xmm1; movups [rbx + 24], xmm0",
    "mov ecx, 40",
    "3: mov dl, [rbx + rcx]; sub dl, 'a'; cmp dl, 26; jae 4f; sub byte ptr [rbx + rcx], 32",
    "4: inc ecx; cmp ecx, eax; jb 3b",
    "mov edi, {send}; mov rsi, rbx; mov rdx, rax; xor ecx, ecx; call r12",
    "mov edi, {exit}; xor esi, esi; call r12",
    ".org HANDLER + 256; .popsection",
    packet = const ARENA_START + (256 << 10),
    most = const MAX_PACKET,
    a_packet = const Ready::PACKET,
    wait = const Call::Wait as u64,
    receive = const Call::Receive as u64,
    send = const Call::Send as u64,
    exit = const Call::Exit as u64,
);

unsafe extern "C" {
    safe static HANDLER: [u8; 256];
}

fn main() -> Result<()> {
    let argument = std::env::args().nth(1).ok_or("usage: http ADDRESS:PORT")?;
    if argument == "nursery" {
        return Ok(pico_kernel::nursery_main()?);
    }
    let program = std::env::current_exe()?;
    let nursery = || {
        let mut command = std::process::Command::new(&program);
        command.arg("nursery");
        command
    };
    let isolation = pico_probe::probe_kvm(nursery()).unwrap_or(Isolation::Process);
    // The handler keeps no secret, so neither key need be one.
    let kernel =
        Kernel::new(Options { nursery: nursery(), host_key: HostKey([0; 32]), spares: (isolation, 4) })?;
    let (handler, listener) = (sign(&SigningKey::from_bytes(&[0; 32]))?, TcpListener::bind(argument)?);
    println!("http://{}", listener.local_addr()?);
    for mut stream in listener.incoming().flatten() {
        let answer = read_path(&stream).and_then(|path| handle(&kernel, &handler, isolation, &path));
        let (status, body) =
            answer.map_or_else(|error| ("500 Failed", error.to_string().into()), |body| ("200 OK", body));
        let head = format!("HTTP/1.0 {status}\r\nContent-Type: text/plain\r\n\r\n");
        let _ = stream.write_all(&[head.as_bytes(), &body].concat());
    }
    Ok(())
}

fn sign(key: &SigningKey) -> Result<Verified> {
    let (first_key, mut bytes) = (key.verifying_key().to_bytes(), Vec::new());
    let (code, name, hosts, successions, manifest) = (&HANDLER[..], "handler", "", &[][..], &[][..]);
    let block =
        BootBlock { interface: 1, release: 1, code, entry: 0, name, hosts, first_key, successions, manifest };
    block.write(|piece| bytes.extend(piece));
    bytes.extend(key.sign(&blake3::derive_key(BLOCK_CONTEXT, &bytes)).to_bytes());
    Ok(Verified::verify(bytes)?)
}

fn read_path(stream: &TcpStream) -> Result<String> {
    stream.set_read_timeout(PATIENCE)?;
    let lines = BufReader::new(stream.take(MAX_HEAD)).lines().map_while(|line| line.ok());
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    Ok(head.first().and_then(|line| line.split(' ').nth(1)).ok_or("that is not a request")?.into())
}

fn handle(kernel: &Kernel, handler: &Verified, isolation: Isolation, path: &str) -> Result<Vec<u8>> {
    let ((id, port), (exited, exit)) =
        (kernel.add_service(Service::SHELL, Rights::default())?, std::sync::mpsc::channel());
    let (limits, routes) = (Limits { memory: 16 << 20, buffer_bytes: 0 }, vec![(Service::SHELL, id)]);
    let on_exit = Box::new(move |how| _ = exited.send(how));
    let container =
        kernel.start(handler.clone(), Launch { isolation, limits, imported: None, routes, on_exit })?;
    let header =
        Header::new(Service::SHELL.address(), container.address, Header::NO_NEXT_HEADER, path.len() as u16);
    let mut packet = vec![0; MAX_PACKET];
    let received = port.send(&[header.as_bytes(), path.as_bytes()].concat(), BufferId::NONE).and_then(|()| {
        port.wait(Ready::PACKET, PATIENCE)?;
        port.receive(&mut packet, false)
    });
    kernel.kill(container.port);
    match received {
        Ok(reply) if !reply.envelope.is_gone() => Ok(packet[size_of::<Header>()..reply.length].into()),
        _ => Err(exit.recv()?.into()),
    }
}
