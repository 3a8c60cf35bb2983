//! The few fields of a certificate that are looked at here. Nothing here decides on trust.

use pkcs8::der::{Tag, TagNumber};

use super::der;

const VERSION_3: &[u8] = &[0xa0, 3, 2, 1, 2];
const EXTENSIONS: Tag = Tag::ContextSpecific { constructed: true, number: TagNumber(3) };
const DNS_NAME: Tag = Tag::ContextSpecific { constructed: false, number: TagNumber(2) };
const TRUE: &[u8] = &[1, 1, 0xff];

// Object identifiers, encoded.
const COMMON_NAME: &[u8] = &[6, 3, 85, 4, 3];
const KEY_USAGE: &[u8] = &[6, 3, 85, 29, 15];
const SUBJECT_ALT_NAME: &[u8] = &[6, 3, 85, 29, 17];
const BASIC_CONSTRAINTS: &[u8] = &[6, 3, 85, 29, 19];
const NETSCAPE_TYPE: &[u8] = &[6, 9, 96, 134, 72, 1, 134, 248, 66, 1, 1];

/// Every slice is a whole encoded value.
pub(super) struct Certificate<'a> {
    /// What the issuer signed.
    pub signed: &'a [u8],
    pub is_version_1: bool,
    /// From the serial number to the public key.
    fields: [&'a [u8]; 6],
    extensions: Vec<&'a [u8]>,
    /// Its algorithm and its bits.
    signature: [&'a [u8]; 2],
}

impl<'a> Certificate<'a> {
    /// `None` unless it is of version 1 or 3, with no unique ids.
    pub(super) fn parse(encoded: &'a [u8]) -> Option<Self> {
        let [signed, algorithm, bits] = der::items(encoded, Tag::Sequence)?[..] else {
            return None;
        };
        let all = der::items(signed, Tag::Sequence)?;
        let after_version = all.strip_prefix(&[VERSION_3]);
        let (fields, rest) = after_version.unwrap_or(&all).split_first_chunk()?;
        let extensions = match rest {
            [] => Vec::new(),
            [list] if after_version.is_some() => {
                der::items(der::inside(list, EXTENSIONS)?, Tag::Sequence)?
            }
            _ => return None,
        };
        let is_version_1 = after_version.is_none();
        Some(Self {
            signed,
            is_version_1,
            fields: *fields,
            extensions,
            signature: [algorithm, bits],
        })
    }

    pub(super) fn issuer(&self) -> &'a [u8] {
        self.fields[2]
    }

    fn subject(&self) -> &'a [u8] {
        self.fields[4]
    }

    /// Whether another issued it, and could have made it an authority but did not.
    pub(super) fn is_end_entity(&self) -> bool {
        let constraints =
            self.extension(BASIC_CONSTRAINTS).and_then(|it| der::items(it, Tag::Sequence));
        let is_authority = constraints.is_some_and(|values| values.first() == Some(&TRUE));
        !self.is_version_1 && self.issuer() != self.subject() && !is_authority
    }

    /// Whether the two marks of purpose that Java reads, and rustls does not, allow a TLS server.
    pub(super) fn may_serve(&self) -> bool {
        let (digital_signature, ssl_server) = (0x80, 0x40);
        [(KEY_USAGE, digital_signature), (NETSCAPE_TYPE, ssl_server)].into_iter().all(
            |(oid, bit)| {
                self.extension(oid).is_none_or(|value| {
                matches!(der::inside(value, Tag::BitString), Some([_, bits, ..]) if bits & bit != 0)
            })
            },
        )
    }

    /// The common name that stands for a host under Java's rule: the last one, and only if
    /// `subjectAltName` has no DNS name.
    pub(super) fn host_in_common_name(&self) -> Option<&'a [u8]> {
        if self.alternative_names()?.iter().any(|name| der::inside(name, DNS_NAME).is_some()) {
            return None;
        }
        let mut last = None;
        for set in der::items(self.subject(), Tag::Sequence)? {
            for attribute in der::items(set, Tag::Set)? {
                if let [COMMON_NAME, value] = der::items(attribute, Tag::Sequence)?[..] {
                    last = Some(value);
                }
            }
        }
        let texts = [Tag::Utf8String, Tag::PrintableString, Tag::TeletexString, Tag::Ia5String];
        texts.into_iter().find_map(|tag| der::inside(last?, tag))
    }

    /// The same certificate as version 3, with `host` added to its `subjectAltName`. It keeps its
    /// signature, which is still that of `self.signed`.
    pub(super) fn rewritten(&self, host: Option<&[u8]>) -> Option<Vec<u8>> {
        let mut extensions = Vec::from_iter(self.extensions.iter().map(|it| it.to_vec()));
        if let Some(host) = host {
            let names =
                [self.alternative_names()?.concat(), der::wrap(DNS_NAME, &[host])?].concat();
            let value = der::wrap(Tag::OctetString, &[&der::wrap(Tag::Sequence, &[&names])?])?;
            if let Some(index) = self.place_of(SUBJECT_ALT_NAME) {
                extensions.remove(index);
            }
            extensions.push(der::wrap(Tag::Sequence, &[SUBJECT_ALT_NAME, &value])?);
        }
        let extensions = match extensions.concat() {
            list if list.is_empty() => list,
            list => der::wrap(EXTENSIONS, &[&der::wrap(Tag::Sequence, &[&list])?])?,
        };
        let signed = der::wrap(Tag::Sequence, &[VERSION_3, &self.fields.concat(), &extensions])?;
        der::wrap(Tag::Sequence, &[&signed, &self.signature.concat()])
    }

    /// `None` if they are malformed.
    fn alternative_names(&self) -> Option<Vec<&'a [u8]>> {
        self.extension(SUBJECT_ALT_NAME)
            .map_or(Some(Vec::new()), |it| der::items(it, Tag::Sequence))
    }

    /// The value of the first extension of a kind. It is empty if that extension is malformed.
    fn extension(&self, oid: &[u8]) -> Option<&'a [u8]> {
        let parts = der::items(self.extensions[self.place_of(oid)?], Tag::Sequence);
        Some(parts.and_then(|it| der::inside(it.last()?, Tag::OctetString)).unwrap_or_default())
    }

    fn place_of(&self, oid: &[u8]) -> Option<usize> {
        let is_it =
            |it: &&[u8]| der::inside(it, Tag::Sequence).is_some_and(|it| it.starts_with(oid));
        self.extensions.iter().position(is_it)
    }
}

/// A certificate that rustls can read the key of, as it cannot in one of version 1.
pub(super) fn readable(certificate: &[u8]) -> Vec<u8> {
    let old = Certificate::parse(certificate).filter(|it| it.is_version_1);
    old.and_then(|old| old.rewritten(None)).unwrap_or_else(|| certificate.to_vec())
}
