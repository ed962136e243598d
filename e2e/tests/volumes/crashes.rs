//! Power cuts, a service that keeps dying, and running out of room.

use crate::model::{Model, World};
use crate::{Result, at, call, open, read, remove_all, snapshot, write};
use pico_e2e::noise;
use pico_fs::DataVolume;
use pico_services::files::{Errno, Request};

const ROUNDS: usize = 6;

fn round(volume: &mut DataVolume, number: usize) -> Result {
    match number {
        0 => write(volume, "small", 0, b"one")?,
        1 => write(volume, "large", 0, &noise(1, 3 << 20))?,
        2 => write(volume, "large", 100_000, &noise(2, 1 << 20))?,
        3 => {
            // It stays open, so only the next mount can free it.
            open(volume, "large", false)?;
            call(volume, Request::Rename { from: at("small"), to: at("large") })?;
        }
        4 => (0..200).try_for_each(|index| write(volume, &format!("file {index}"), 0, &[index; 9]))?,
        _ => {
            (0..150).try_for_each(|index| call(volume, Request::RemoveFile(at(&format!("file {index}")))))?
        }
    }
    call(volume, Request::Sync(0))
}

#[test]
fn a_power_cut_at_any_step_leaves_the_last_synced_state_or_the_next_and_leaks_nothing() {
    let reference = Model::default();
    let mut volume = reference.mount().unwrap();
    let mut states = vec![snapshot(&mut volume).unwrap()];
    states.extend(
        (0..ROUNDS).map(|number| round(&mut volume, number).and_then(|()| snapshot(&mut volume)).unwrap()),
    );
    let steps = reference.world().steps;
    assert!(steps > 30, "only {steps} steps");
    for cut in 1..=steps {
        let store = Model::default();
        store.world().cut_at = Some(cut);
        store.world().on_disk.push(Default::default());
        let mut volume = store.mount().unwrap();
        let synced = (0..ROUNDS).take_while(|&number| round(&mut volume, number).is_ok()).count();
        let World { on_disk, anchor, .. } = store.world().clone();
        for blocks in on_disk {
            let after = Model::default();
            after.world().blocks = blocks;
            after.world().anchor = anchor;
            let mut volume =
                after.mount().unwrap_or_else(|fault| panic!("a false alarm at step {cut}: {fault:?}"));
            assert!(
                states[synced..].iter().take(2).any(|state| *state == snapshot(&mut volume).unwrap()),
                "at step {cut}"
            );
            write(&mut volume, "next", 0, b"life goes on").unwrap();
            remove_all(&mut volume);
            assert_eq!(after.world().blocks.len(), 1, "blocks were leaked at step {cut}");
        }
    }
}

#[test]
fn a_service_that_keeps_dying_changes_nothing() {
    let [steady, dying] = [false, true].map(|is_dying| {
        let store = Model::default();
        store.world().is_dying = is_dying;
        let mut volume = store.mount().unwrap();
        let mut play =
            |number| round(&mut volume, number).and_then(|()| snapshot(&mut store.mount().unwrap()));
        (0..ROUNDS).map(|number| play(number).unwrap()).collect::<Vec<_>>()
    });
    assert_eq!(steady, dying);
}

#[test]
fn a_full_quota_refuses_growth_but_lets_the_app_overwrite_and_delete() {
    let (store, piece) = (Model::default(), noise(3, 100_000));
    store.world().quota = Some(20 << 20);
    let mut volume = store.mount().unwrap();
    let fill = |volume: &mut DataVolume, path: &str| {
        (0..)
            .map(|index| (index, write(volume, path, index * 100_000, &piece)))
            .find(|(_, outcome)| outcome.is_err())
            .unwrap()
    };
    let (count, outcome) = fill(&mut volume, "first");
    assert!(outcome == Err(Errno::NOSPC) && (200..210).contains(&count), "{outcome:?} after {count}");
    assert_eq!(fill(&mut volume, "first").0, count, "overwriting takes no more room");
    volume.medium.save().unwrap();
    assert!(read(&mut store.mount().unwrap(), "first").unwrap() == piece.repeat(count as usize));

    store.world().quota = Some(10 << 20);
    let mut volume = store.mount().unwrap();
    assert_eq!(write(&mut volume, "second", 0, b"x"), Err(Errno::NOSPC));
    call(&mut volume, Request::RemoveFile(at("first"))).unwrap();
    assert!((100..105).contains(&fill(&mut volume, "second").0), "the room comes back without a sync");
}

#[test]
fn what_a_full_disk_refuses_is_kept_until_there_is_room() {
    let (store, bytes) = (Model::default(), noise(4, 500_000));
    let mut volume = store.mount().unwrap();
    write(&mut volume, "file", 0, &bytes).unwrap();
    store.world().disk_is_full = true;
    for _ in 0..2 {
        assert_eq!(call(&mut volume, Request::Sync(0)), Err(Errno::NOSPC));
    }
    assert!(read(&mut volume, "file").unwrap() == bytes);
    store.world().disk_is_full = false;
    call(&mut volume, Request::Sync(0)).unwrap();
    assert!(read(&mut store.mount().unwrap(), "file").unwrap() == bytes);
}
