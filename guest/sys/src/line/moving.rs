//! Lines in a snapshot.

use super::{POST, State, send_patiently};
use core::mem::offset_of;
use core::sync::atomic::Ordering;
use pico_abi::{Address, BufferId, Header};
use pico_services::{Datagram, Exchange};

/// Clears the packets that nobody will read again.
///
/// # Safety
/// Every line must be open, and no answer in use.
pub unsafe fn tidy_lines() {
    // SAFETY: the caller's promise.
    let post = unsafe { &mut *POST.load(Ordering::Relaxed) };
    let used = post.slots.iter().map(|slot| if slot.state == State::Idle { 0 } else { slot.length });
    let spent = post.packets.iter_mut().zip(used).map(|(packet, used)| &mut packet[used..]);
    spent.chain([&mut post.incoming[..]]).for_each(crate::clear);
}

/// For a guest that finds itself in another container.
///
/// # Safety
/// As for `tidy_lines`.
pub unsafe fn move_lines(address: Address) {
    // SAFETY: the caller's promise.
    let post = unsafe { &mut *POST.load(Ordering::Relaxed) };
    (post.address, post.shell_has_gone) = (address, false);
    // Replies may yet come to the few requests that this container made before.
    post.last_id = post.last_id.wrapping_add(1 << 16);
    // A service that went while the snapshot was being taken, as the shell may, is there again in this container.
    post.slots
        .iter_mut()
        .filter(|slot| matches!(slot.state, State::Waiting | State::Lost))
        .for_each(|slot| slot.state = State::Stale);
}

/// Makes again each request that was under way in the earlier container. Those that are dropped leave their lines idle.
///
/// # Safety
/// As for `tidy_lines`.
pub unsafe fn ask_again(is_dropped: impl Fn(&Datagram<'_>) -> bool) {
    // SAFETY: the caller's promise. Sending runs no other code of the guest's.
    let post = unsafe { &mut *POST.load(Ordering::Relaxed) };
    for (slot, packet) in
        post.slots.iter_mut().zip(&mut post.packets).filter(|(slot, _)| slot.state == State::Stale)
    {
        if Datagram::parse(&packet[..slot.length]).is_none_or(|request| is_dropped(&request)) {
            slot.state = State::Idle;
            continue;
        }
        post.last_id = post.last_id.wrapping_add(1);
        packet[offset_of!(Header, source)..][..16].copy_from_slice(&post.address.0);
        packet[Exchange::ID_OFFSET..][..4].copy_from_slice(&post.last_id.to_be_bytes());
        let sent = send_patiently(&packet[..slot.length], BufferId::NONE);
        (slot.id, slot.state) = (post.last_id, if sent.is_ok() { State::Waiting } else { State::Lost });
    }
}
