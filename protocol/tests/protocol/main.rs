//! All tests of the codec, in one binary so that they link once.

mod codecs;
mod compression;
mod messages;
mod records;
mod support;
