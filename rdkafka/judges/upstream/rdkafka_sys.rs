//! Stands in for `rdkafka_sys`. The tests import two enums from it, and two of them call into C.

use std::ffi::c_char;

use rdkafka::ClientContext;
use rdkafka::client::Client;
pub use rdkafka::error::RDKafkaErrorCode;
pub use rdkafka::types;

/// Lets those two tests compile, so that the others in their file can run.
pub trait NativePtr {
    fn native_ptr(&self) -> *mut () {
        std::ptr::null_mut()
    }
}

impl<C: ClientContext> NativePtr for Client<C> {}

/// # Safety
///
/// It only panics. It is `unsafe` because its callers expect that.
pub unsafe fn rd_kafka_test_fatal_error(_: *mut (), _: types::RDKafkaRespErr, _: *const c_char) {
    panic!("this test calls into librdkafka");
}
