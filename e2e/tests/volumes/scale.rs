//! Trees with more pages than stay in memory.

use crate::model::Model;
use crate::{at, call, names, open, read, remove_all, write};
use pico_services::files::{Request, Volume};

#[test]
fn a_folder_of_many_names_is_listed_whole_and_emptied_in_any_order() {
    let (store, mut random) = (Model::default(), fastrand::Rng::with_seed(1));
    let mut all: Vec<_> =
        (0..20_000).map(|index| format!("{:x}{}", random.u32(..), "n".repeat(index % 200))).collect();
    let mut volume = store.mount().unwrap();
    all.iter().for_each(|name| write(&mut volume, name, 0, name.as_bytes()).unwrap());
    all.drain(10_000..).for_each(|name| call(&mut volume, Request::RemoveFile(at(&name))).unwrap());
    volume.medium.save().unwrap();

    let mut volume = store.mount().unwrap();
    assert!(all.iter().step_by(7).all(|name| read(&mut volume, name).unwrap() == name.as_bytes()));
    all.sort();
    assert!(names(&mut volume).unwrap() == all);
    remove_all(&mut volume);
    assert_eq!(store.world().blocks.len(), 1);
}

#[test]
fn a_scattered_file_gives_every_block_back_even_if_the_app_dies_right_after_the_commit() {
    let (store, mut random) = (Model::default(), fastrand::Rng::with_seed(2));
    let mut volume = store.mount().unwrap();
    let files = ["doomed", "kept"].map(|name| open(&mut volume, name, true).unwrap());
    for index in 0..12_000 {
        let offset = Some(random.u64(..1 << 30) << 14);
        volume.call(Request::Write { file: files[index % 2], offset }, b"x", &mut []).unwrap();
    }
    volume.medium.save().unwrap();
    let whole = store.world().clone();
    let (before, steps) = (whole.blocks.len(), whole.steps);
    let mut commits = 0;
    for cut in steps + 1..steps + 24 {
        let store = Model::from(whole.clone());
        store.world().cut_at = Some(cut);
        let mut volume = store.mount().unwrap();
        let _ = call(&mut volume, Request::RemoveFile(at("doomed"))).map(|()| volume.medium.save());
        store.world().cut_at = None;
        let mut volume = store.mount().unwrap();
        commits += usize::from(
            open(&mut volume, "doomed", false).is_err() && store.world().blocks.len() > before * 2 / 3,
        );
        let mut volume = store.mount().unwrap();
        remove_all(&mut volume);
        assert_eq!(store.world().blocks.len(), 1, "after a cut at step {}", cut - steps);
    }
    assert!(commits > 0, "no cut fell between the commit and the freeing");
}
