//! The things that Kafka numbers on the wire, and names in its tools.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// Declares an enum with Kafka's number and name for each variant.
macro_rules! words {
    ($(
        $(#[$doc:meta])*
        pub enum $name:ident: $what:literal {
            $($(#[$variant_doc:meta])* $variant:ident = $code:literal $word:literal,)*
        }
    )*) => {$(
        $(#[$doc])*
        ///
        /// It is displayed as Kafka names it. It is parsed from that name in any letter case, and
        /// with or without its hyphens and underscores.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
            /// One that the broker named, and that this release does not know.
            #[non_exhaustive]
            Unknown {
                /// Kafka's number for it.
                code: i8,
            },
        }

        impl $name {
            pub(super) fn code(self) -> i8 {
                match self {
                    $(Self::$variant => $code,)*
                    Self::Unknown { code } => code,
                }
            }

            pub(super) fn from_code(code: i8) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    _ => Self::Unknown { code },
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.pad($word),)*
                    Self::Unknown { code } => f.pad(&format!("UNKNOWN_{code}")),
                }
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                parse(text, $what, &[$(($word, Self::$variant)),*])
            }
        }
    )*};
}

fn parse<T: Copy>(text: &str, what: &str, words: &[(&str, T)]) -> Result<T> {
    let letters = |word: &str| word.trim().replace(['-', '_'], "").to_ascii_lowercase();
    let found = words.iter().find(|(word, _)| letters(word) == letters(text));
    found.map(|(_, value)| *value).ok_or_else(|| {
        let known = Vec::from_iter(words.iter().map(|(word, _)| *word)).join(", ");
        Error::usage(format!("{text:?} is not {what}; Kafka has {known}"))
    })
}

words! {
    /// The kind of thing that an ACL protects.
    pub enum AclResourceType: "a type of resource" {
        /// A topic.
        Topic = 2 "TOPIC",
        /// A group of any kind.
        Group = 3 "GROUP",
        /// The cluster as a whole.
        Cluster = 4 "CLUSTER",
        /// A producer's transactional id.
        TransactionalId = 5 "TRANSACTIONAL_ID",
        /// A delegation token.
        DelegationToken = 6 "DELEGATION_TOKEN",
        /// A user, as the owner of delegation tokens. It takes Kafka 3.3.
        User = 7 "USER",
    }

    /// How the name in an ACL is compared with the name of a resource.
    pub enum AclPatternType: "a type of pattern" {
        /// The names are equal, or the ACL has the name `*`.
        Literal = 3 "LITERAL",
        /// The resource's name starts with that in the ACL.
        Prefixed = 4 "PREFIXED",
    }

    /// Something that a client does to a resource.
    pub enum AclOperation: "an operation" {
        /// Every operation.
        All = 2 "ALL",
        /// Reading a topic, or being a member of a group. Allowing it also allows `Describe`.
        Read = 3 "READ",
        /// Writing to a topic, or using a transactional id. Allowing it also allows `Describe`.
        Write = 4 "WRITE",
        /// Creating a topic. On the cluster, it stands for creating any topic.
        Create = 5 "CREATE",
        /// Deleting a topic, its records or a group. Allowing it also allows `Describe`.
        Delete = 6 "DELETE",
        /// Growing a topic, or managing the cluster. Allowing it also allows `Describe`.
        Alter = 7 "ALTER",
        /// Seeing that the resource exists, and its state.
        Describe = 8 "DESCRIBE",
        /// What brokers ask of each other.
        ClusterAction = 9 "CLUSTER_ACTION",
        /// Reading configs, or on the cluster also quotas.
        DescribeConfigs = 10 "DESCRIBE_CONFIGS",
        /// Changing configs or quotas. Allowing it also allows `DescribeConfigs`.
        AlterConfigs = 11 "ALTER_CONFIGS",
        /// Being an idempotent producer. Since Kafka 2.8, `Write` on any topic does as well.
        IdempotentWrite = 12 "IDEMPOTENT_WRITE",
        /// Creating delegation tokens for a user. It takes Kafka 3.3.
        CreateTokens = 13 "CREATE_TOKENS",
        /// Seeing a user's delegation tokens. It takes Kafka 3.3.
        DescribeTokens = 14 "DESCRIBE_TOKENS",
        /// Using a transactional id in a two-phase commit. It takes Kafka 4.1.
        TwoPhaseCommit = 15 "TWO_PHASE_COMMIT",
    }

    /// Whether an ACL allows or forbids.
    pub enum AclPermission: "a permission" {
        /// It allows the operation.
        Allow = 3 "ALLOW",
        /// It forbids the operation, whatever other ACLs allow.
        Deny = 2 "DENY",
    }

    /// The hash with which a SCRAM password is stored and proven.
    pub enum ScramMechanism: "a SCRAM mechanism" {
        /// SCRAM-SHA-256.
        Sha256 = 1 "SCRAM-SHA-256",
        /// SCRAM-SHA-512.
        Sha512 = 2 "SCRAM-SHA-512",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_survives_and_every_known_name_is_parsed() {
        for code in i8::MIN..=i8::MAX {
            let operation = AclOperation::from_code(code);
            assert_eq!(operation.code(), code);
            let parsed = operation.to_string().parse().ok();
            assert_eq!(parsed, (2..=15).contains(&code).then_some(operation));
        }
        for spelling in ["DescribeConfigs", "describe-configs", " DESCRIBE_CONFIGS"] {
            assert_eq!(spelling.parse().ok(), Some(AclOperation::DescribeConfigs));
        }
    }
}
