//! The manual, which is also the directory `docs` of the repository. Start with [`consumer`].

/// Of two definitions of a link the first counts, so `links.md` points a page's links at modules.
macro_rules! pages {
    ($($(#[$condition:meta])? $module:ident: $file:literal,)*) => {$(
        $(#[$condition])?
        #[doc = include_str!("links.md")]
        #[doc = include_str!(concat!("../../docs/", $file))]
        pub mod $module {}
    )*};
}

pages! {
    consumer: "consumer.md",
    offsets: "offsets.md",
    groups: "groups.md",
    share_groups: "share-groups.md",
    jobs: "jobs.md",
    event_time: "event-time.md",
    sink: "sink.md",
    concurrency: "concurrency.md",
    handlers: "handlers.md",
    health: "health.md",
    metrics: "metrics.md",
    #[cfg(feature = "opentelemetry")]
    opentelemetry: "opentelemetry.md",
    telemetry: "telemetry.md",
    tables: "tables.md",
    blocking: "blocking.md",
    rdkafka: "rdkafka.md",
    rdkafka_differences: "rdkafka-differences.md",
    producer: "producer.md",
    // Its examples are tested in its own crate.
    #[cfg(not(doctest))]
    schema_registry: "schema-registry.md",
    admin: "admin.md",
    #[cfg(feature = "tls")]
    security: "security.md",
    #[cfg(all(feature = "aws-msk", feature = "gcp", feature = "kerberos", feature = "oidc"))]
    logins: "logins.md",
    settings: "settings.md",
    cli: "cli.md",
    operating: "operating.md",
    equivalents: "equivalents.md",
    testing: "testing.md",
    guarantees: "guarantees.md",
    performance: "performance.md",
    checkpoint_format: "checkpoint-format.md",
    architecture: "architecture.md",
}
