use crate::rig::{Rig, beside_a_neighbour, isolation, next_packet, words};
use pico_abi::{BufferId, Error, Header, Service};
use pico_kernel::{Exit, Isolation, Rights};
use rustix::fs::{MemfdFlags, memfd_create};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use zerocopy::IntoBytes;

fn contents(file: &File) -> [u8; 4096] {
    let mut bytes = [0; 4096];
    file.read_exact_at(&mut bytes, 0).map(|()| bytes).unwrap()
}

fn memfd(length: u64) -> File {
    let file = File::from(memfd_create("test", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING).unwrap());
    file.set_len(length).unwrap();
    file
}

#[test]
fn a_forged_source_address_is_refused_and_a_true_one_is_stamped_with_the_app() {
    beside_a_neighbour(|rig, neighbour| {
        let forger = rig.start("forge-source", &neighbour.container.address.0);
        let (packet, envelope, _) = next_packet(&forger.shell);
        assert_eq!((words(&packet), Header::parse(&packet).unwrap().0.source), (1, forger.container.address));
        assert_ne!(envelope.sender, Default::default());
        assert_eq!(forger.exit(), Exit::Status(0));
    });
}

#[test]
fn a_sealed_buffer_is_changed_by_neither_its_receiver_nor_its_sender() {
    beside_a_neighbour(|rig, _| {
        let guest =
            rig.start("write-sealed", if isolation() == Isolation::Process { b"natively" } else { b"" });
        let packet =
            Header::new(Service::SHELL.address(), guest.container.address, Header::NO_NEXT_HEADER, 0);
        let mut ours = guest.shell.create(4096).unwrap();
        ours.file.write_all(&[5; 4096]).unwrap();
        assert_eq!(guest.shell.send(packet.as_bytes(), ours.id), Err(Error::Denied), "it isn't sealed yet");
        guest.shell.seal(ours.id).unwrap();
        guest.shell.send(packet.as_bytes(), ours.id).unwrap();
        let (_, _, theirs) = next_packet(&guest.shell);
        assert_eq!(guest.exit(), Exit::Status(0));
        assert!(ours.file.write_all_at(&[6], 0).is_err() && ours.file.set_len(0).is_err());
        assert_eq!((contents(&ours.file), contents(&theirs.unwrap())), ([5; 4096], [7; 4096]));
    });
}

#[test]
fn drawing_outside_the_canvas_faults() {
    beside_a_neighbour(|rig, _| {
        let mut guest = rig.start("overdraw", b"");
        while guest.serve_display() {}
        assert!(matches!(guest.exit(), Exit::Fault(_)));
        assert!(guest.pixels().iter().all(|&pixel| pixel == u32::MAX));
        assert!(guest.canvas.unwrap().set_len(1).is_err(), "a canvas's size is sealed");
    });
}

#[test]
fn a_service_reaches_only_its_own_containers_and_makes_no_canvas_without_the_right() {
    beside_a_neighbour(|rig, neighbour| {
        let (_, stranger) = rig.0.add_service(Service::SHELL, Rights::default()).unwrap();
        let packet =
            Header::new(Service::SHELL.address(), neighbour.container.address, Header::NO_NEXT_HEADER, 0);
        assert_eq!(stranger.send(packet.as_bytes(), BufferId::NONE), Err(Error::Unreachable));
        assert_eq!(stranger.create_canvas(4096).err(), Some(Error::Denied));
        assert_eq!(stranger.adopt_canvas(memfd(4096)).err(), Some(Error::Denied));
    });
}

#[test]
fn memory_becomes_a_canvas_only_once_and_only_if_its_size_can_be_sealed() {
    let rig = Rig::new(1);
    let (_, shell) = rig.0.add_service(Service::SHELL, Rights { canvases: true }).unwrap();
    let memory = memfd(4096);
    memory.write_all_at(&[7; 4096], 0).unwrap();
    let canvas = shell.adopt_canvas(memory.try_clone().unwrap()).unwrap();
    assert_eq!(contents(&canvas.file), [7; 4096]);
    assert!(memory.set_len(1).is_err());

    // The emulated machine's shared folder can't resize a file that has no name.
    let (plain_file, _path) = tempfile::NamedTempFile::new().unwrap().into_parts();
    plain_file.set_len(4096).unwrap();
    for unfit in [memory, plain_file, memfd(0)] {
        assert_eq!(shell.adopt_canvas(unfit).err(), Some(Error::Invalid));
    }
}

#[test]
fn packets_arrive_in_order_through_a_full_queue_and_then_the_end_is_announced() {
    let rig = Rig::new(1);
    let guest = rig.start("count", b"");
    assert!(guest.hear() < 2000, "the queue filled");
    assert!((0..2000).all(|number| words(&next_packet(&guest.cache).0) == number));
    assert!(next_packet(&guest.cache).1.is_gone());
    assert_eq!(guest.exit(), Exit::Status(0));
}
