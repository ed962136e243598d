//! Of a DNS server's reply, the validator is shown only one set of records that bears on the query, and its denials.

use hickory_resolver::proto::dnssec::rdata::{NSEC, RRSIG, SigInput};
use hickory_resolver::proto::dnssec::{Algorithm, Proof};
use hickory_resolver::proto::op::{Message, Query};
use hickory_resolver::proto::rr::rdata::TXT;
use hickory_resolver::proto::rr::{Name, Record, RecordData, RecordType};
use pico_resolver::{Reply, judge_wildcard};

const ASKED: &str = "_pico.m.a.test.";

fn name(text: &str) -> Name {
    Name::from_ascii(text).unwrap()
}

/// A record from the wildcard `*.a.test`, or the wildcard's own, with its signature.
fn signed(owner: &str, data: impl RecordData) -> [Record; 2] {
    let input = SigInput {
        type_covered: data.record_type(),
        algorithm: Algorithm::ED25519,
        num_labels: 2,
        original_ttl: 60,
        sig_expiration: 0.into(),
        sig_inception: 0.into(),
        key_tag: 0,
        signer_name: name("a.test."),
    };
    [data.into_rdata(), RRSIG::from_sig(input, vec![1; 8]).into_rdata()]
        .map(|data| Record::from_rdata(name(owner), 60, data))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut message = Message::query();
    message.metadata.id = 1;
    message.answers.extend(signed(ASKED, TXT::try_new(["v=pico1".as_bytes()].into_iter()).unwrap()));
    message.answers.extend(signed("stray.a.test.", TXT::try_new(["other".as_bytes()].into_iter()).unwrap()));
    message.authorities.extend(signed("*.a.test.", NSEC::new(name("z.a.test."), [RecordType::TXT])));
    vec![message.into_response().to_vec().unwrap()]
}

pub fn run(input: &[u8]) -> bool {
    let Ok(mut message) = Message::from_vec(input) else { return false };
    let query = Query::query(name(ASKED), RecordType::TXT);
    let reply = Reply::new(&query, message.metadata.response_code, &message.answers, &message.authorities);
    for record in &reply.answers {
        assert!(record.name == reply.answers[0].name && record.name.zone_of(&query.name));
    }
    for record in &reply.authorities {
        use RecordType::{NSEC, NSEC3, RRSIG, SOA};
        assert!([NSEC, NSEC3, RRSIG, SOA].contains(&record.record_type()));
    }

    // A zone's owner can sign anything.
    message.answers = reply.answers;
    message.authorities = reply.authorities;
    for record in message.answers.iter_mut().chain(&mut message.authorities) {
        record.proof = Proof::Secure;
    }
    judge_wildcard(&message) == Proof::Secure
}
