//! Who reaches whom, and the anchor. A deputy's port stands for a container that owns its monitor.

use crate::rig::{Rig, next_packet};
use pico_abi::{Address, AppId, BufferId, Error, Header, Ready, Service};
use pico_jail::Port;
use pico_kernel::Rights;
use std::time::Duration;
use zerocopy::IntoBytes;

const OUTSIDE: Address = Address([0x26; 16]);

fn send(port: &Port, from: Address, to: Address) -> Result<(), Error> {
    port.send(Header::new(from, to, Header::NO_NEXT_HEADER, 0).as_bytes(), BufferId::NONE)
}

#[test]
fn an_uplink_speaks_for_the_outside_only_and_only_to_its_own_containers() {
    let rig = Rig::new(1);
    let [ours, theirs] = [(); 2].map(|()| rig.start("draw", b""));
    let address = ours.container.address;
    assert_eq!(send(&ours.uplink, OUTSIDE, address), Ok(()));
    for forged in [theirs.container.address, Service::SHELL.address(), Service::STORAGE.address()] {
        assert_eq!(send(&ours.uplink, forged, address), Err(Error::Denied));
    }
    assert_eq!(send(&ours.cache, OUTSIDE, address), Err(Error::Denied));
    assert_eq!(send(&theirs.uplink, OUTSIDE, address), Err(Error::Unreachable));
    rig.0.set_route(ours.container.port, Service::UPLINK, None).unwrap();
    assert!(next_packet(&ours.uplink).1.is_gone());
    assert_eq!(send(&ours.uplink, OUTSIDE, address), Err(Error::Unreachable));
}

#[test]
fn word_of_room_at_one_receiver_outlasts_a_refusal_at_another() {
    let (rig, services) = (Rig::new(1), [Service::CACHE, Service::STORAGE]);
    let [(first, reader), (second, _unread)] =
        services.map(|service| rig.0.add_service(service, Rights::default()).unwrap());
    let (sender, port) =
        rig.0.add_deputy(AppId([1; 32]), services.into_iter().zip([first, second]).collect()).unwrap();
    let fill = |service: Service| {
        (0..).take_while(|_| send(&port, sender.address, service.address()).is_ok()).count()
    };
    let [queued, _] = services.map(fill);
    assert_eq!(port.wait(Ready::ROOM, Some(Duration::ZERO)), Ok(0));
    (0..queued).for_each(|_| _ = next_packet(&reader));
    assert_eq!(fill(Service::STORAGE), 0);
    assert_eq!(port.wait(Ready::ROOM, Some(Duration::ZERO)), Ok(Ready::ROOM));
}

#[test]
fn an_anchor_is_one_apps_has_one_holder_and_changes_only_from_what_was_expected() {
    let (rig, folder) = (Rig::new(1), tempfile::tempdir().unwrap());
    let deputy = |app: u8| rig.0.add_deputy(AppId([app; 32]), Vec::new()).unwrap();
    let [(holder, first), (_, second), (_, other_app)] = [1, 1, 2].map(deputy);
    assert_eq!(first.anchor(None), Err(Error::Denied), "there is no folder for them yet");
    rig.0.keep_anchors_in(folder.path().into());
    assert_eq!(
        rig.0.add_service(Service::STORAGE, Rights::default()).unwrap().1.anchor(None),
        Err(Error::Denied)
    );
    assert_eq!(first.anchor(Some([[0; 32], [5; 32]])), Ok([5; 32]));
    assert_eq!(first.anchor(Some([[0; 32], [6; 32]])), Ok([5; 32]));
    assert_eq!((second.anchor(None), other_app.anchor(None)), (Err(Error::Busy), Ok([0; 32])));
    rig.0.kill(holder.port);
    assert!(!rig.0.holds_anchor(holder.port));
    assert_eq!(second.anchor(None), Ok([5; 32]));
}
