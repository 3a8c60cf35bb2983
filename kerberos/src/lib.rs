//! The Kerberos client behind `gracchus`.
