//! Values that travel from a send to its delivery report.

#![allow(unsafe_code, reason = "programs implement and call `from_ptr` with this signature")]

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

/// A value that a producer can keep for a message, and give back with its delivery report.
///
/// The producers here keep the value itself, and call neither method.
pub trait IntoOpaque: Send + Sync + Sized {
    /// Gives up the value in exchange for a pointer.
    fn into_ptr(self) -> *mut c_void;

    /// Takes the value back.
    ///
    /// # Safety
    ///
    /// `pointer` must come from [`into_ptr`](Self::into_ptr) of the same type, and be used once.
    unsafe fn from_ptr(pointer: *mut c_void) -> Self;
}

impl IntoOpaque for () {
    fn into_ptr(self) -> *mut c_void {
        ptr::null_mut()
    }

    unsafe fn from_ptr(_pointer: *mut c_void) {}
}

impl IntoOpaque for usize {
    fn into_ptr(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self)
    }

    unsafe fn from_ptr(pointer: *mut c_void) -> Self {
        pointer.expose_provenance()
    }
}

impl<T: Send + Sync> IntoOpaque for Box<T> {
    fn into_ptr(self) -> *mut c_void {
        Self::into_raw(self).cast()
    }

    unsafe fn from_ptr(pointer: *mut c_void) -> Self {
        // SAFETY: The caller promises that `into_raw` made the pointer, and that it is used once.
        unsafe { Self::from_raw(pointer.cast()) }
    }
}

impl<T: Send + Sync> IntoOpaque for Arc<T> {
    fn into_ptr(self) -> *mut c_void {
        Self::into_raw(self).cast_mut().cast()
    }

    unsafe fn from_ptr(pointer: *mut c_void) -> Self {
        // SAFETY: The caller promises that `into_raw` made the pointer, and that it is used once.
        unsafe { Self::from_raw(pointer.cast()) }
    }
}
