//! Messages in Protobuf's own JSON form.

use std::io;

use prost_reflect::prost::Message;
use prost_reflect::{DynamicMessage, SerializeOptions};
use serde_json::ser::Formatter;

use super::parsing::{CustomOptions, parse};
use super::{find, indexes};
use crate::dynamic::ToJson;
use crate::framing::Frame;
use crate::writer::Encoding;
use crate::{Error, Result, Schema, limits};

pub fn to_json(written: &Schema) -> Result<ToJson> {
    let file = parse(written, CustomOptions::Dropped)?;
    let options = SerializeOptions::new().skip_default_fields(false);
    Ok(Box::new(move |frame: Frame<'_>| {
        let (path, data) = indexes::split(frame)?;
        let message =
            DynamicMessage::decode(path.follow(&file)?, data).map_err(Error::malformed)?;
        let mut json = Bounded { bytes: Vec::new(), limit: limits::grown_bytes(data.len()) };
        let mut serializer = serde_json::Serializer::with_formatter(&mut json, Shallow(0));
        message.serialize_with_options(&mut serializer, &options).map_err(|cause| {
            match cause.is_io() {
                true => Error::over_limit(cause),
                false => Error::malformed(cause),
            }
        })?;
        Ok(json.bytes)
    }))
}

pub fn from_json(chosen: &Schema, name: Option<&str>) -> Result<Encoding<str>> {
    let file = parse(chosen, CustomOptions::Dropped)?;
    let message = match name {
        Some(name) => find(&file, name)?,
        None => {
            file.messages().next().ok_or_else(|| Error::mismatch("the schema has no message"))?
        }
    };
    let indexes = indexes::written(&message);
    let encoding = Encoding::new(move |json: &str, output| {
        let value = DynamicMessage::deserialize(
            message.clone(),
            &mut serde_json::Deserializer::from_str(json),
        );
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
