//! The guest's file systems, on the host, with a model in place of the storage service.
#![allow(clippy::unwrap_used)]

mod agreement;
mod cipher;
mod crashes;
mod formats;
mod host;
mod lies;
mod model;
mod scale;

use pico_fs::DataVolume;
use pico_services::files::{At, Entry, Errno, Handle, Open, Outcome, Request, Volume};
use std::collections::BTreeMap;

type Result<T = ()> = std::result::Result<T, Errno>;

fn at(path: &str) -> At<'_> {
    At { folder: 0, path }
}

fn call(volume: &mut DataVolume, request: Request<'_>) -> Result {
    volume.call(request, &[], &mut []).map(drop)
}

fn open(volume: &mut DataVolume, path: &str, create: bool) -> Result<Handle> {
    let how = Open { read: true, write: create, create, ..Open::default() };
    let Outcome::Opened(file, _) = volume.call(Request::Open(at(path), how), &[], &mut [])? else { panic!() };
    Ok(file)
}

fn write(volume: &mut DataVolume, path: &str, offset: u64, bytes: &[u8]) -> Result {
    let file = open(volume, path, true)?;
    let written = volume.call(Request::Write { file, offset: Some(offset) }, bytes, &mut []);
    written.and(call(volume, Request::Close(file)))
}

fn read(volume: &mut DataVolume, path: &str) -> Result<Vec<u8>> {
    let (file, mut bytes, mut piece) = (open(volume, path, false)?, Vec::new(), vec![0; 50_000]);
    while let Outcome::Count(count @ 1..) =
        volume.call(Request::Read { file, offset: bytes.len() as u64, most: 0 }, &[], &mut piece)?
    {
        bytes.extend_from_slice(&piece[..count as usize]);
    }
    call(volume, Request::Close(file)).map(|()| bytes)
}

fn names(volume: &mut DataVolume) -> Result<Vec<String>> {
    let (mut names, mut out) = (Vec::new(), vec![0; 4096]);
    while let Outcome::Count(count @ 1..) =
        volume.call(Request::List { folder: 0, skip: names.len() as u64 }, &[], &mut out)?
    {
        names.extend(Entry::decode(&out[..count as usize]).map(|entry| entry.name.to_owned()));
    }
    Ok(names)
}

/// Every file in the top folder, with its hash.
fn snapshot(volume: &mut DataVolume) -> Result<BTreeMap<String, blake3::Hash>> {
    names(volume)?
        .into_iter()
        .map(|name| read(volume, &name).map(|bytes| (name, blake3::hash(&bytes))))
        .collect()
}

fn remove_all(volume: &mut DataVolume) {
    names(volume).unwrap().iter().for_each(|name| call(volume, Request::RemoveFile(at(name))).unwrap());
    volume.medium.save().unwrap();
}
