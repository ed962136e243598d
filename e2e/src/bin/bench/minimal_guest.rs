//! Guests of a few instructions, which show the least that a container costs.

use ed25519_dalek::SigningKey;
use pico_abi::Call;
use pico_abi::boot::BootBlock;
use pico_kernel::{Exit, HostKey, Isolation, Kernel, Launch, Limits, Options, Verified};
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};

const STATUS: u8 = 7;
/// `mov rax, rdi`; `mov edi, EXIT`; `mov esi, STATUS`; `call rax`.
const CODE: [u8; 15] = [0x48, 0x89, 0xf8, 0xbf, Call::Exit as u8, 0, 0, 0, 0xbe, STATUS, 0, 0, 0, 0xff, 0xd0];
/// `mov rax, rdi`; `mov edi, WAIT`; `xor esi, esi`; `or rdx, -1`; `call rax`.
const WAITING_CODE: [u8; 16] =
    [0x48, 0x89, 0xf8, 0xbf, Call::Wait as u8, 0, 0, 0, 0x31, 0xf6, 0x48, 0x83, 0xca, 0xff, 0xff, 0xd0];

/// A kernel of its own, which starts guests under one isolation.
pub struct Host {
    kernel: Kernel,
    isolation: Isolation,
}

impl Host {
    pub fn new(isolation: &str) -> Self {
        let isolation = if isolation == "kvm" { Isolation::Kvm } else { Isolation::Process };
        let mut nursery = Command::new(pico_e2e::built("release/picodesk-nursery"));
        nursery.arg("__nursery");
        let options = Options { nursery, host_key: HostKey([0; 32]), spares: (isolation, 0) };
        Self { kernel: Kernel::new(options).unwrap(), isolation }
    }

    /// Starts a guest that waits for ever.
    pub fn start_waiting(&self) {
        self.start(boot_block(&WAITING_CODE));
    }

    fn start(&self, boot: Verified) -> mpsc::Receiver<Exit> {
        let (exit_sender, exit) = mpsc::channel();
        let launch = Launch {
            isolation: self.isolation,
            limits: Limits::default(),
            imported: None,
            routes: Vec::new(),
            on_exit: Box::new(move |exit| _ = exit_sender.send(exit)),
        };
        self.kernel.start(boot, launch).unwrap();
        exit
    }
}

/// Times a new kernel, as `run` has, from its start until the guest has exited.
pub fn time(isolation: &str) -> Duration {
    let boot = boot_block(&CODE);
    let start = Instant::now();
    let host = Host::new(isolation);
    assert_eq!(host.start(boot).recv().unwrap(), Exit::Status(STATUS));
    start.elapsed()
}

fn boot_block(code: &[u8]) -> Verified {
    let key = SigningKey::from_bytes(&[1; 32]);
    let block = BootBlock {
        interface: 1,
        release: 1,
        code,
        entry: 0,
        name: "minimal",
        hosts: "",
        first_key: key.verifying_key().to_bytes(),
        successions: &[],
        manifest: &[],
    };
    Verified::verify(pico_e2e::forge::sign(&key, block)).unwrap()
}
