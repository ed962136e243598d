//! The cryptography behind TLS.

use rustls::crypto::CryptoProvider;

#[expect(deprecated, reason = "the provider with post-quantum key exchange is a large C library")]
pub fn tls_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
