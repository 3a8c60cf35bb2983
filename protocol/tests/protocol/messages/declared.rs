//! Each declared message against `kafka-protocol`'s, in every version that both have.
//!
//! Their codec must read all that ours writes, and write the same bytes back. That shows the fields
//! to have the right types and versions. Our names must also come in the order of theirs, which
//! shows that no two fields of one type have changed places.

use std::any::type_name;
use std::fs;
use std::path::Path;

use gracchus_protocol::{ApiKey, Field, Reader, Writer, messages, with_declared_requests};

use super::*;

/// Read as a message, these bytes give every field a value other than its default, and every array
/// one element. They make tag 2 too short, so ApiVersions' response has a test of its own.
fn sample<T: Field>(version: i16) -> Option<T> {
    T::read(&mut Reader::new(&Bytes::from(vec![2; 1000]), version, true)).ok()
}

fn field_names(value: &impl Debug) -> Vec<String> {
    // An `Identity` is two fields on the wire, and nothing around them.
    let text = format!("{value:?}").replace("producer: Some(Identity {", "");
    text.split(' ').filter_map(|word| Some(word.strip_suffix(':')?.to_owned())).collect()
}

/// Gives the bytes.
pub fn assert_same<Ours, Theirs>(ours: &Ours, version: i16, is_flexible: bool) -> Bytes
where
    Ours: Field + Debug,
    Theirs: Encodable + Decodable + Debug,
{
    let context = format!("{} version {version}", type_name::<Ours>());
    let mut w = Writer::new(version, is_flexible);
    ours.write(&mut w);
    let written = Bytes::from(w.finish().unwrap());
    let mut unread = written.clone();
    let theirs = Theirs::decode(&mut unread, version).expect(&context);
    let mut rewritten = Vec::new();
    theirs.encode(&mut rewritten, version).expect(&context);
    assert_eq!((unread.len(), &rewritten[..]), (0, &written[..]), "{context}");

    let mut r = Reader::new(&written, version, is_flexible);
    assert_eq!((&Ours::read(&mut r).expect(&context), r.remaining()), (ours, 0), "{context}");

    let mut their_names = field_names(&theirs).into_iter();
    let is_too_new = |name: &str| {
        (context.contains("TxnOffsetCommit") && name == "topic_id")
            || ["is_cordoned", "acquire_mode", "is_renew_ack"].contains(&name)
            || (context.contains("ShareAcknowledge") && name == "lock_timeout")
            || (context.contains("DescribeShareGroupOffsets") && name == "lag")
    };
    for name in field_names(ours).iter().filter(|name| !is_too_new(name)) {
        assert!(their_names.any(|theirs| theirs.contains(name)), "{context}: {name} is misplaced");
    }
    written
}

fn check<Ours, Theirs>()
where
    Ours: Request<Response: Field + Debug> + Field + Debug,
    Theirs: kafka_protocol::protocol::Request<Response: Debug> + Debug,
{
    assert_eq!(Ours::KEY as i16, Theirs::KEY);
    let in_both = |v: &i16| (Theirs::VERSIONS.min..=Theirs::VERSIONS.max).contains(v);
    let versions = Vec::from_iter(Ours::default().versions().filter(in_both));
    assert!(!versions.is_empty());
    for version in versions {
        let is_flexible = Theirs::header_version(version) >= 2;
        // The defaults show that nothing is null which must not be.
        for request in [sample(version).unwrap(), Ours::default()] {
            assert_same::<Ours, Theirs>(&request, version, is_flexible);
        }
        for response in sample(version).into_iter().chain([Ours::Response::default()]) {
            let body = assert_same::<_, Theirs::Response>(&response, version, is_flexible);
            let header = vec![0; 4 + usize::from(Theirs::Response::header_version(version) >= 1)];
            assert_bounded::<Ours>(&[&header, &body[..]].concat(), version);
        }
    }
}

/// No cut or damage causes a panic, and a response that is cut short does not pass for a whole one.
fn assert_bounded<R: Request>(frame: &[u8], version: i16) {
    let decode = |bytes: &[u8]| decode_response::<R>(&Bytes::copy_from_slice(bytes), version);
    assert!(decode(frame).is_ok());
    for len in 0..frame.len() {
        // A refusal of ApiVersions counts whatever follows its code.
        assert!(decode(&frame[..len]).is_err() || R::KEY == ApiKey::ApiVersions, "cut at {len}");
    }
    let mut rng = fastrand::Rng::with_seed(frame.len() as u64);
    (0..100).for_each(|_| drop(decode(&mutate(frame, &mut rng))));
}

macro_rules! tests {
    ($($module:ident::$request:ident,)*) => {
        const LISTED: usize = [$(stringify!($request)),*].len();
        $(
            #[test]
            #[allow(non_snake_case)]
            fn $request() {
                check::<messages::$module::$request, kafka_protocol::messages::$request>();
            }
        )*
    };
}

with_declared_requests!(tests);

#[test]
fn every_declared_request_is_listed() {
    fn count(path: &Path) -> usize {
        match fs::read_dir(path) {
            Ok(entries) => entries.map(|entry| count(&entry.unwrap().path())).sum(),
            Err(_) => fs::read_to_string(path).unwrap().matches("\nrequest!(").count(),
        }
    }
    assert_eq!(count(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/messages")), LISTED);
}
