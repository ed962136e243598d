//! A socket between two processes that keeps message boundaries and can pass descriptors.

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags,
    SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

const MAX_DESCRIPTORS: usize = 2;
/// Room for a boot block and a little more, within the default size of a socket buffer.
const MAX_MESSAGE: usize = 160 << 10;

/// The descriptors that came with a message.
pub type Descriptors = [Option<OwnedFd>; MAX_DESCRIPTORS];

/// One end. These methods do not allocate, so a jailed monitor may use them.
#[derive(Debug)]
pub struct Channel(OwnedFd);

impl Channel {
    pub fn pair() -> io::Result<(Self, Self)> {
        let (one, other) =
            net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        Ok((Self(one), Self(other)))
    }

    /// Sends the pieces as one message, waiting for room.
    pub fn send(&self, pieces: &[IoSlice<'_>], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        if descriptors.is_empty() {
            // Monitors may not call `sendmsg`, so that they can't pass descriptors.
            retry_on_intr(|| rustix::io::writev(&self.0, pieces))?;
            return Ok(());
        }
        self.send_with(pieces, descriptors, SendFlags::empty())
    }

    /// Like `send`, but fails with `WouldBlock` instead of waiting.
    pub fn try_send(&self, pieces: &[IoSlice<'_>], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        self.send_with(pieces, descriptors, SendFlags::DONTWAIT)
    }

    /// Waits for a message. The other end's closing is `UnexpectedEof`; one too long is `InvalidData`.
    pub fn receive(&self, pieces: &mut [IoSliceMut<'_>]) -> io::Result<(usize, Descriptors)> {
        self.receive_with(pieces, RecvFlags::empty())
    }

    /// Like `receive`, but fails with `WouldBlock` instead of waiting.
    pub fn try_receive(&self, pieces: &mut [IoSliceMut<'_>]) -> io::Result<(usize, Descriptors)> {
        self.receive_with(pieces, RecvFlags::DONTWAIT)
    }

    /// Makes both ends see the channel as closed, even in a thread that waits on it.
    pub fn shut_down(&self) {
        // It fails only if the other end has closed already.
        let _ = net::shutdown(&self.0, net::Shutdown::Both);
    }

    fn send_with(
        &self,
        pieces: &[IoSlice<'_>],
        descriptors: &[BorrowedFd<'_>],
        flags: SendFlags,
    ) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() && !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        retry_on_intr(|| net::sendmsg(&self.0, pieces, &mut control, flags | SendFlags::NOSIGNAL))?;
        Ok(())
    }

    fn receive_with(
        &self,
        pieces: &mut [IoSliceMut<'_>],
        flags: RecvFlags,
    ) -> io::Result<(usize, Descriptors)> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let message = loop {
            match net::recvmsg(&self.0, pieces, &mut control, flags | RecvFlags::CMSG_CLOEXEC) {
                // A peer that closes with mail unread is reported once, ahead of what it sent.
                Err(Errno::INTR | Errno::CONNRESET) => {}
                result => break result?,
            }
        };
        let mut descriptors = Descriptors::default();
        for part in control.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = part {
                descriptors.iter_mut().zip(received).for_each(|(slot, descriptor)| *slot = Some(descriptor));
            }
        }
        match message.bytes {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ if message.flags.contains(ReturnFlags::TRUNC) => Err(io::ErrorKind::InvalidData.into()),
            length => Ok((length, descriptors)),
        }
    }
}

impl From<OwnedFd> for Channel {
    fn from(socket: OwnedFd) -> Self {
        Self(socket)
    }
}

impl From<Channel> for OwnedFd {
    fn from(channel: Channel) -> Self {
        channel.0
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Whole messages, for the processes that may allocate.
impl Channel {
    pub fn send_message(&self, message: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        self.send(&[IoSlice::new(message)], descriptors)
    }

    pub fn receive_message(&self) -> io::Result<(Vec<u8>, Descriptors)> {
        // Most messages are short, and clearing room for the longest would cost forty page faults.
        let mut message = vec![0; self.next_length()?.min(MAX_MESSAGE)];
        let (length, descriptors) = self.receive(&mut [IoSliceMut::new(&mut message)])?;
        message.truncate(length);
        Ok((message, descriptors))
    }

    /// Waits for a message, and leaves it in the channel.
    fn next_length(&self) -> io::Result<usize> {
        let flags = RecvFlags::PEEK | RecvFlags::TRUNC;
        loop {
            match net::recvmsg(&self.0, &mut [], &mut RecvAncillaryBuffer::default(), flags) {
                // As in `receive_with`.
                Err(Errno::INTR | Errno::CONNRESET) => {}
                result => return Ok(result?.bytes),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_over_the_limit_is_refused_and_the_next_comes_whole() {
        let (sender, receiver) = Channel::pair().unwrap();
        sender.send_message(&vec![1; MAX_MESSAGE + 1], &[]).unwrap();
        assert_eq!(receiver.receive_message().unwrap_err().kind(), io::ErrorKind::InvalidData);

        sender.send_message(b"next", &[sender.as_fd()]).unwrap();
        let (message, [descriptor, _]) = receiver.receive_message().unwrap();
        assert_eq!(message, b"next");
        assert!(descriptor.is_some());

        drop((sender, descriptor));
        assert_eq!(receiver.receive_message().unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }
}
