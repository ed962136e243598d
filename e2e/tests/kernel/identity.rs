use crate::rig::{IMPORTED_KEYS, Rig, boot_block, isolation, key};
use ed25519_dalek::{Signer, SigningKey};
use pico_abi::boot::{self, BootBlock, Malformed, Succession};
use pico_e2e::forge::sign;
use pico_kernel::{BootError, Verified};
use pico_verifier::{Rejection, Release, claimed_key, verify};

fn succession(first: &SigningKey, by_old: &SigningKey, new: &SigningKey, by_new: &SigningKey) -> Succession {
    let [first, new] = [first, new].map(|key| key.verifying_key().to_bytes());
    let handover = blake3::derive_key(boot::SUCCESSION_CONTEXT, [first, first, new].as_flattened());
    Succession {
        key: new,
        by_old: by_old.sign(&handover).to_bytes(),
        by_new: by_new.sign(&handover).to_bytes(),
    }
}

#[test]
fn an_app_key_follows_the_host_the_first_key_and_the_name_and_nothing_else() {
    let keys = |host: u8, first: u8, change: &dyn Fn(BootBlock<'_>) -> Vec<u8>| {
        let rig = Rig::new(host);
        let guest = rig.boot(boot_block(&key(first), b"keys", change), 32 << 20);
        (guest.hear(), guest.hear())
    };
    let (app, block) = keys(1, 1, &|block| sign(&key(1), block));
    assert_eq!(keys(1, 1, &|block| sign(&key(1), block)), (app, block));
    let rotated = [succession(&key(1), &key(1), &key(2), &key(2))];
    let later = keys(1, 1, &|block| sign(&key(2), BootBlock { release: 2, successions: &rotated, ..block }));
    assert!(later.0 == app && later.1 != block);
    assert_ne!(keys(2, 1, &|block| sign(&key(1), block)).0, app);
    assert_ne!(keys(1, 2, &|block| sign(&key(2), block)).0, app);
    assert_ne!(keys(1, 1, &|block| sign(&key(1), BootBlock { name: "other", ..block })).0, app);
}

#[test]
fn an_attestation_binds_the_app_its_release_its_isolation_and_its_data_to_a_key_that_it_never_gets() {
    let data = [b'x'; 64];
    let attest = |host: u8, name: &str, release: u64, is_imported: bool| {
        let block = boot_block(&key(1), &[&b"attest "[..], &data].concat(), |block| {
            sign(&key(1), BootBlock { name, release, ..block })
        });
        let rig = Rig::new(host);
        let guest = rig.launch(block.clone(), 32 << 20, is_imported);
        let [signed, app_key, block_key] =
            [29, 4, 4].map(|words| (0..words).flat_map(|_| guest.hear().to_le_bytes()).collect::<Vec<_>>());
        assert_eq!([&app_key[..], &block_key] == IMPORTED_KEYS, is_imported);
        let signer = claimed_key(&signed).unwrap();
        assert!([app_key, block_key].iter().all(|secret| {
            SigningKey::try_from(&secret[..]).unwrap().verifying_key().to_bytes() != signer
        }));
        (signed, signer, [Release::of(&block).unwrap()])
    };
    let (signed, enrolled, release) = attest(1, "app", 1, false);
    let check = |signed: &[u8]| {
        verify(signed, &enrolled, &release, &data).map(|it| (it.is_under_kvm, it.is_imported))
    };
    let is_under_kvm = isolation() == pico_kernel::Isolation::Kvm;
    assert_eq!(check(&signed), Ok((is_under_kvm, false)));
    assert_eq!(check(&attest(1, "app", 1, true).0), Ok((is_under_kvm, true)));
    assert_eq!(check(&attest(1, "app", 2, false).0), Err(Rejection::OtherRelease));
    assert_eq!(check(&attest(1, "other", 1, false).0), Err(Rejection::OtherKey));
    assert_eq!(check(&attest(2, "app", 1, false).0), Err(Rejection::OtherKey));
    assert_eq!(verify(&signed, &enrolled, &release, &[0; 64]), Err(Rejection::OtherChallenge));
    for at in 0..signed.len() {
        let mut changed = signed.clone();
        changed[at] ^= 1 << (at % 2);
        assert!(check(&changed).is_err() && check(&signed[..at]).is_err(), "at {at}");
    }
}

#[test]
fn a_succession_needs_both_keys() {
    for (by_old, by_new) in [(2, 2), (1, 1)] {
        let successions = &[succession(&key(1), &key(by_old), &key(2), &key(by_new))];
        let block = boot_block(&key(1), b"", |block| sign(&key(2), BootBlock { successions, ..block }));
        assert_eq!(Verified::verify(block).err(), Some(BootError::BrokenChain));
    }
}

#[test]
fn no_byte_of_a_boot_block_can_change_and_it_can_not_be_cut() {
    let block = boot_block(&key(1), b"manifest", |block| {
        sign(&key(1), BootBlock { code: &[0xf4; 8], entry: 0, hosts: "a.test", ..block })
    });
    assert!(Verified::verify(block.clone()).is_ok());
    for at in 0..block.len() {
        let mut changed = block.clone();
        changed[at] ^= 1 << (at % 8);
        assert!(
            Verified::verify(changed).is_err() && Verified::verify(block[..at].to_vec()).is_err(),
            "at {at}"
        );
    }
}

#[test]
fn a_boot_block_from_the_future_or_past_the_limit_is_refused_as_such() {
    let verify =
        |change: &dyn Fn(BootBlock<'_>) -> Vec<u8>| Verified::verify(boot_block(&key(1), b"", change)).err();
    assert_eq!(
        verify(&|block| sign(&key(1), BootBlock { interface: pico_abi::VERSION + 1, ..block })),
        Some(BootError::NewerInterface(pico_abi::VERSION + 1))
    );
    assert_eq!(
        verify(&|block| sign(&key(1), BootBlock { manifest: &[0; 128 << 10], ..block })),
        Some(Malformed::TooLarge.into())
    );
    assert_eq!(
        verify(&|block| [b"PICOBOOT\x02", &sign(&key(1), block)[9..]].concat()),
        Some(Malformed::Newer(2).into())
    );
}
