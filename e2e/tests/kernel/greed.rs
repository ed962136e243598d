use crate::rig::beside_a_neighbour;
use pico_kernel::Exit;

#[test]
fn spinning_guests_do_not_stall_their_neighbour_and_can_be_ended() {
    beside_a_neighbour(|rig, neighbour| {
        let spinners = [(); 3].map(|()| rig.start("spin", b""));
        spinners.iter().for_each(|spinner| _ = spinner.hear());
        neighbour.keeps_drawing();
        for spinner in spinners {
            rig.0.kill(spinner.container.port);
            assert_eq!(spinner.exit(), Exit::Killed);
        }
    });
}

#[test]
fn a_flood_fills_only_the_flooders_own_queues() {
    beside_a_neighbour(|rig, neighbour| {
        let flooder = rig.start("flood", &neighbour.container.address.0);
        assert!(flooder.hear() < 5000, "it was told that the queues are full");
        neighbour.keeps_drawing();
        assert!(flooder.is_running());
    });
}

#[test]
fn taking_memory_ends_the_guest() {
    beside_a_neighbour(|rig, _| assert_eq!(rig.start("take-memory", b"").exit(), Exit::OutOfMemory));
}

#[test]
fn page_tables_count_as_memory() {
    beside_a_neighbour(|rig, _| {
        assert_eq!(rig.start_limited("take-page-tables", b"", 12 << 20).exit(), Exit::OutOfMemory)
    });
}

#[test]
fn buffers_that_are_released_but_still_mapped_are_still_charged() {
    beside_a_neighbour(|rig, _| assert_eq!(rig.start("hoard-buffers", b"").exit(), Exit::Status(0)));
}
