//! Messages in Protobuf's own JSON form.

use std::io;

use prost_reflect::prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor, SerializeOptions};
use serde_json::ser::Formatter;

use super::parsing::{CustomOptions, parse};
use super::soundness::contained;
use super::{find, indexes, opaque_any};
use crate::dynamic::ToJson;
use crate::framing::Frame;
use crate::writer::Encoding;
use crate::{Error, ErrorKind, Result, Schema, limits};

pub fn to_json(written: &Schema) -> Result<ToJson> {
    let file = parse(written, CustomOptions::Dropped)?;
    let twin = opaque_any::twin_of(&file);
    Ok(Box::new(move |frame: Frame<'_>| {
        let (path, data) = indexes::split(frame)?;
        let print = |of, data| contained(|| print(of, data));
        print(path.follow(&file)?, data).or_else(|error| match &twin {
            Some(twin) if error.kind() == ErrorKind::Malformed => print(path.follow(twin)?, data),
            _ => Err(error),
        })
    }))
}

fn print(of: MessageDescriptor, data: &[u8]) -> Result<Vec<u8>> {
    let message = DynamicMessage::decode(of, data).map_err(Error::malformed)?;
    let mut json = Bounded { bytes: Vec::new(), limit: limits::grown_bytes(data.len()) };
    let mut serializer = serde_json::Serializer::with_formatter(&mut json, Shallow(0));
    let options = SerializeOptions::new().skip_default_fields(false);
    message.serialize_with_options(&mut serializer, &options).map_err(|cause| {
        match cause.is_io() {
            true => Error::over_limit(cause),
            false => Error::malformed(cause),
        }
    })?;
    Ok(json.bytes)
}

pub fn from_json(chosen: &Schema, name: Option<&str>) -> Result<Encoding<str>> {
    let file = parse(chosen, CustomOptions::Dropped)?;
    let message = match name {
        Some(name) => find(&file, name)?,
        None => {
            file.messages().next().ok_or_else(|| Error::mismatch("the schema has no message"))?
        }
    };
    let twin =
        opaque_any::twin_of(&file).map(|twin| find(&twin, message.full_name())).transpose()?;
    let indexes = indexes::written(&message);
    let encoding = Encoding::new(move |json: &str, output| {
        let parse = |of: &MessageDescriptor| {
            DynamicMessage::deserialize(of.clone(), &mut serde_json::Deserializer::from_str(json))
        };
        let value = parse(&message)
            .or_else(|cause| twin.as_ref().and_then(|it| parse(it).ok()).ok_or(cause));
        value.map_err(Error::mismatch)?.encode(output).map_err(Error::mismatch)
    });
    Ok(Encoding { indexes, ..encoding })
}

/// An empty message takes two bytes, and its JSON has every field.
struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
}

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            return Err(io::Error::other(format!("its JSON is over {} bytes", self.limit)));
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Counts depth, since each `Any` within a message is decoded with a limit of its own.
struct Shallow(usize);

impl Formatter for Shallow {
    fn begin_object<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.0 += 1;
        if self.0 > limits::DEPTH {
            return Err(io::Error::other(format!("it is nested over {} deep", limits::DEPTH)));
        }
        writer.write_all(b"{")
    }

    fn end_object<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.0 -= 1;
        writer.write_all(b"}")
    }
}
