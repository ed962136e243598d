//! Reads sites, and writes what `pack` never would: a hostile publisher's work, properly signed.

use crate::sandbox::Sandbox;
use base64::Engine;
use ed25519_dalek::{Signer, SigningKey};
use pico_abi::boot::{self, BootBlock};
use pico_image::recipe::{MAX_CHUNK, Recipe, Run};
use pico_image::{Cpu, Manifest, Object, Part, PartId, Role};
use std::fs;
use std::path::Path;

/// The code that this machine runs.
pub fn code() -> Role {
    Role::Code(Cpu::detect().unwrap())
}

pub fn manifest(site: &Path, app: &str) -> Manifest {
    Manifest::parse(
        BootBlock::parse(&fs::read(site.join(format!("{app}.boot"))).unwrap()).unwrap().0.manifest,
    )
    .unwrap()
}

pub fn recipe(site: &Path, part: &Part) -> Recipe {
    Recipe::parse(&fs::read(site.join(part.recipe.path())).unwrap(), &part.id).unwrap()
}

/// A second reader of the format, written from `docs/images.md`.
pub fn contents(site: &Path, part: &Part) -> Vec<u8> {
    let recipe = recipe(site, part);
    let unpacked: Vec<u8> = recipe
        .packs
        .iter()
        .flat_map(|pack| zstd::decode_all(fs::File::open(site.join(pack.path())).unwrap()).unwrap())
        .collect();
    let mut rest = unpacked.as_slice();
    let chunks: Vec<_> =
        recipe.chunks.iter().map(|chunk| rest.split_off(..chunk.length as usize).unwrap()).collect();
    recipe.order.iter().map(|&index| chunks[index as usize]).collect::<Vec<_>>().concat()
}

pub fn sign(key: &SigningKey, block: BootBlock<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    block.write(|piece| bytes.extend_from_slice(piece));
    bytes.extend(key.sign(&blake3::derive_key(boot::BLOCK_CONTEXT, &bytes)).to_bytes());
    bytes
}

pub fn signing_key(sandbox: &Sandbox) -> SigningKey {
    let file = String::from_utf8(sandbox.read("key")).unwrap();
    let secret = base64::engine::general_purpose::URL_SAFE_NO_PAD
        .decode(file.trim().rsplit(':').next().unwrap())
        .unwrap();
    SigningKey::from_bytes(secret.first_chunk().unwrap())
}

/// Changes the manifest of an app in the sandbox's site, and signs it again.
pub fn edit(sandbox: &Sandbox, app: &str, change: impl FnOnce(&mut Manifest)) {
    let path = format!("site/{app}.boot");
    let mut manifest = manifest(&sandbox.path("site"), app);
    change(&mut manifest);
    let old = sandbox.read(&path);
    let block = BootBlock { manifest: &manifest.encode(), ..BootBlock::parse(&old).unwrap().0 };
    sandbox.write(&path, sign(&signing_key(sandbox), block));
}

pub fn part(manifest: &mut Manifest, role: Role) -> &mut Part {
    manifest.parts.iter_mut().find(|part| part.role == role).unwrap()
}

pub fn store(sandbox: &Sandbox, bytes: &[u8]) -> Object {
    let object = Object::of(bytes);
    sandbox.write(&format!("site/{}", object.path()), bytes);
    object
}

/// Makes a part stand for `bytes`, with `frame` as the one run that should unpack to them.
pub fn replace(sandbox: &Sandbox, part: &mut Part, bytes: &[u8], frame: &[u8]) {
    let (mut recipe, _) = Recipe::describe(bytes, bytes.chunks(MAX_CHUNK).map(<[u8]>::len));
    recipe.packs = vec![store(sandbox, frame)];
    recipe.runs =
        vec![Run { pack: 0, offset: 0, size: frame.len() as u32, chunks: recipe.chunks.len() as u32 }];
    (part.id, part.recipe) = (PartId::of(bytes), store(sandbox, &recipe.encode()));
}
