//! Says why a name failed validation. The validator says only that it did, so this watches what it was sent.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use hickory_resolver::net::xfer::DnsHandle;
use hickory_resolver::net::{DnsError, NetError};
use hickory_resolver::proto::dnssec::rdata::DNSSECRData;
use hickory_resolver::proto::op::{DnsRequest, DnsResponse};
use hickory_resolver::proto::rr::{Name, RData, Record};
use jiff::Timestamp;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const KEYED_LINK: &str = "Ask its publisher for a link that carries the key, which ends in #k=…";

#[derive(Debug, thiserror::Error)]
pub enum NameError {
    #[error("its zone is unsigned: it has no DNSSEC, so nothing proves who publishes there\n{KEYED_LINK}")]
    Unsigned,
    #[error("it has no `_pico` TXT record, so it publishes no apps\nCheck the link's spelling. {KEYED_LINK}")]
    NoRecord,
    #[error(
        "its `_pico` TXT record is wrong: {0}\nOnly the domain's owner can mend this, with `picodesk dns-record`."
    )]
    Malformed(pico_names::Error),
    #[error(
        "it has several different `_pico` TXT records\nOnly the domain's owner can mend this, by keeping one."
    )]
    Ambiguous,
    #[error(
        "its record came unsigned, with its DNSSEC signatures missing or stripped\n\
         A resolver on the way may be at fault: see `picodesk doctor`. If the domain has no DNSSEC, use a link that ends in #k=…"
    )]
    Stripped,
    #[error("its DNSSEC signature expired on {}\n\
     If this computer's clock is right, only the domain's owner can mend this.", .0.strftime("%F"))]
    Expired(Timestamp),
    #[error("its DNSSEC signature is not valid until {}\nThis computer's clock is probably wrong.", .0.strftime("%F"))]
    Early(Timestamp),
    #[error(
        "its DNSSEC signature is bogus: it does not match the record, which may be forged\n\
         Try another network, or tell the domain's owner."
    )]
    Forged,
    #[error("no DNS server gave an answer ({0})\nCheck the connection, or see `picodesk doctor`.")]
    Unreachable(String),
}

impl NameError {
    /// Whether there is a record, and something is wrong with it. No link's own key gets past that.
    pub fn is_bogus(&self) -> bool {
        !matches!(self, Self::Unsigned | Self::NoRecord | Self::Unreachable(_))
    }

    /// Whether DNSSEC vouches for this outcome, so that no other resolver could do better.
    pub(crate) fn is_proven(&self) -> bool {
        matches!(self, Self::Unsigned | Self::NoRecord)
    }
}

#[derive(Default)]
struct Seen {
    answers: Vec<Record>,
    failure: Option<String>,
}

#[derive(Clone, Default)]
pub struct Evidence(Arc<Mutex<Seen>>);

impl Evidence {
    /// `error` is the validator's own, if it gave one.
    pub fn explain(&self, name: &Name, error: Option<&NetError>) -> NameError {
        let (seen, now) = (self.lock(), Timestamp::now());
        let validity = |record: &Record| match &record.data {
            RData::DNSSEC(DNSSECRData::RRSIG(signature)) => {
                let time = |seconds: u32| Timestamp::from_second(seconds.into()).ok();
                time(signature.input().sig_inception.get()).zip(time(signature.input().sig_expiration.get()))
            }
            _ => None,
        };
        let periods = || seen.answers.iter().filter_map(validity);
        let own = || seen.answers.iter().filter(|record| record.name == *name);
        if let Some((_, end)) = periods().find(|&(_, end)| end < now) {
            NameError::Expired(end)
        } else if let Some((start, _)) = periods().find(|&(start, _)| start > now) {
            NameError::Early(start)
        } else if own().count() > 0 && own().filter_map(validity).count() == 0 {
            NameError::Stripped
        } else if let Some(failure) =
            seen.failure.clone().or(matches!(error, Some(NetError::Timeout)).then(|| "timed out".into()))
        {
            NameError::Unreachable(failure)
        } else if periods().count() == 0 {
            NameError::Unreachable("none came with DNSSEC records".into())
        } else {
            NameError::Forged
        }
    }

    fn lock(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sits between the validator and the resolver.
#[derive(Clone)]
pub struct Witness<H>(H, Evidence);

impl<H> Witness<H> {
    pub fn new(resolver: H, evidence: &Evidence) -> Self {
        Self(resolver, evidence.clone())
    }
}

impl<H: DnsHandle> DnsHandle for Witness<H> {
    type Response = BoxStream<'static, Result<DnsResponse, NetError>>;
    type Runtime = H::Runtime;

    fn send(&self, mut request: DnsRequest) -> Self::Response {
        // A validating resolver would otherwise hide a bogus answer behind SERVFAIL, and the cause with it.
        request.metadata.checking_disabled = true;
        let evidence = self.1.clone();
        let note = move |result: &Result<DnsResponse, NetError>| match result {
            Ok(response) => evidence.lock().answers.extend(response.answers.iter().cloned()),
            Err(NetError::Dns(DnsError::NoRecordsFound(_))) => {}
            Err(error) => evidence.lock().failure = Some(error.to_string()),
        };
        self.0.send(request).inspect(note).boxed()
    }
}
