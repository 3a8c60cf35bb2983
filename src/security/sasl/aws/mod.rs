//! To be written.

/// To be written.
#[derive(Debug)]
pub struct Aws;

impl super::Sasl {
    /// To be written.
    pub fn aws_msk_iam(_: Aws) -> Self {
        todo!()
    }
    /// To be written.
    pub fn aws_msk_oauth_bearer(_: Aws) -> Self {
        todo!()
    }
}
