//! The flags for a schema registry, which `consume` and `produce` share.

use std::fmt;

#[derive(clap::Args)]
pub struct RegistryArgs {
    /// Values are Avro, Protobuf or JSON Schema under this registry, and are JSON here
    #[arg(long = "schema-registry", id = "schema_registry", value_name = "URL")]
    pub url: Option<String>,

    /// With --schema-registry: so are keys
    #[arg(long, requires = "schema_registry")]
    pub registry_keys: bool,
}

/// The URL may hold a password.
impl fmt::Debug for RegistryArgs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RegistryArgs").finish_non_exhaustive()
    }
}
