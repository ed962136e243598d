//! Linux's error numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub u32);

pub type Result<T = ()> = core::result::Result<T, Errno>;

/// A signal has interrupted a call. It starts again, unless a handler without `SA_RESTART` runs.
pub const RESTART: Errno = Errno(512);
/// A signal has interrupted a call that always starts again.
pub const RESTART_ALWAYS: Errno = Errno(513);
/// A signal has interrupted a call. It starts again only if no handler runs.
pub const RESTART_UNLESS_HANDLED: Errno = Errno(514);

macro_rules! errors {
    ($($name:ident)*) => {
        $(pub const $name: Errno = Errno(linux_raw_sys::errno::$name);)*

        /// In the order of the library OS's numbers, which start at 1.
        const BY_OS_NUMBER: &[Errno] = &[$($name),*];
    };
}

errors! {
    E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EAFNOSUPPORT EAGAIN EALREADY EBADF EBADMSG EBUSY ECANCELED ECHILD
    ECONNABORTED ECONNREFUSED ECONNRESET EDEADLK EDESTADDRREQ EDOM EDQUOT EEXIST EFAULT EFBIG EHOSTUNREACH EIDRM
    EILSEQ EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR ELOOP EMFILE EMLINK EMSGSIZE EMULTIHOP ENAMETOOLONG ENETDOWN
    ENETRESET ENETUNREACH ENFILE ENOBUFS ENODEV ENOENT ENOEXEC ENOLCK ENOLINK ENOMEM ENOMSG ENOPROTOOPT ENOSPC ENOSYS
    ENOTCONN ENOTDIR ENOTEMPTY ENOTRECOVERABLE ENOTSOCK EOPNOTSUPP ENOTTY ENXIO EOVERFLOW EOWNERDEAD EPERM EPIPE EPROTO
    EPROTONOSUPPORT EPROTOTYPE ERANGE EROFS ESPIPE ESRCH ESTALE ETIMEDOUT ETXTBSY EXDEV
}

pub const ESOCKTNOSUPPORT: Errno = Errno(linux_raw_sys::errno::ESOCKTNOSUPPORT);

impl From<pico_os::Errno> for Errno {
    fn from(errno: pico_os::Errno) -> Self {
        BY_OS_NUMBER.get(usize::from(errno.0).wrapping_sub(1)).copied().unwrap_or(EACCES)
    }
}

/// The kernel refuses a mapping or a buffer only for lack of room.
impl From<pico_abi::Error> for Errno {
    fn from(_: pico_abi::Error) -> Self {
        ENOMEM
    }
}

/// Fails with `errno` unless `condition` holds.
pub fn require(condition: bool, errno: Errno) -> Result {
    if condition { Ok(()) } else { Err(errno) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use pico_os::Errno as Os;

    #[test]
    fn the_errors_of_the_os_keep_their_meaning() {
        let converted = [Os::ACCES, Os::EXIST, Os::NOENT, Os::NOTSUP, Os::XDEV].map(Errno::from);
        assert_eq!(converted, [EACCES, EEXIST, ENOENT, EOPNOTSUPP, EXDEV]);
    }
}
