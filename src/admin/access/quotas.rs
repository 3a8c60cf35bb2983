//! Limits on what users, client ids and addresses may take of a broker.

use std::collections::BTreeMap;
use std::fmt;

use gracchus_protocol::messages::admin::{
    AlterClientQuotasRequest, AlterableQuotas, DescribeClientQuotasRequest, EntityPart,
    QuotaComponent, QuotaOperation,
};
use gracchus_protocol::{ApiKey, Float};

use crate::admin::{Admin, Results};
use crate::cluster::{Answers, Destination, Target};
use crate::{Error, Result};

/// Kafka's names for the types of entity.
const USER: &str = "user";
const CLIENT_ID: &str = "client-id";
const IP: &str = "ip";

/// Whom quotas apply to: a user, a client id, a user with a client id, or an IP address. A default
/// applies to each one that has no quota of its own.
///
/// ```no_run
/// use gracchus::admin::{QuotaChanges, QuotaEntity};
///
/// # async fn example(admin: gracchus::admin::Admin) -> gracchus::Result<()> {
/// let each_client_of_alice = QuotaEntity::user("alice").and(QuotaEntity::default_client_id());
/// let limit = QuotaChanges::new().set("producer_byte_rate", 1_048_576);
/// admin.alter_client_quotas([(each_client_of_alice, limit)]).await.all()?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QuotaEntity(BTreeMap<String, Option<String>>);

impl QuotaEntity {
    /// A user, by a name without `User:`.
    pub fn user(name: impl Into<String>) -> Self {
        Self::of(USER, Some(name.into()))
    }

    /// The clients with this `client.id`.
    pub fn client_id(id: impl Into<String>) -> Self {
        Self::of(CLIENT_ID, Some(id.into()))
    }

    /// The connections from this address. It takes Kafka 2.8.
    pub fn ip(address: impl Into<String>) -> Self {
        Self::of(IP, Some(address.into()))
    }

    /// Each user that has no quota of its own.
    pub fn default_user() -> Self {
        Self::of(USER, None)
    }

    /// Each client id that has no quota of its own.
    pub fn default_client_id() -> Self {
        Self::of(CLIENT_ID, None)
    }

    /// Each address that has no quota of its own. It takes Kafka 2.8.
    pub fn default_ip() -> Self {
        Self::of(IP, None)
    }

    /// Joins a user and a client id. If both have a part of one type, that of `other` is kept.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// The type of each part, such as `user`, `client-id` or `ip`, with its name. A default has no
    /// name.
    pub fn parts(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.iter().map(|(entity_type, name)| (entity_type.as_str(), name.as_deref()))
    }

    fn of(entity_type: &str, name: Option<String>) -> Self {
        Self([(entity_type.to_owned(), name)].into())
    }

    fn from_wire(parts: Vec<EntityPart>) -> Self {
        Self(parts.into_iter().map(|part| (part.entity_type, part.entity_name)).collect())
    }

    fn on_wire(&self) -> Vec<EntityPart> {
        let part = |(entity_type, entity_name)| EntityPart { entity_type, entity_name };
        self.0.clone().into_iter().map(part).collect()
    }

    fn check(&self) -> Result<()> {
        if let Some((entity_type, _)) = self.parts().find(|(_, name)| *name == Some("")) {
            return Err(Error::usage(format!("the {entity_type} of a quota cannot be empty")));
        }
        if self.0.contains_key(IP) && self.0.len() > 1 {
            return Err(Error::usage("a quota for an IP address cannot have a user or client id"));
        }
        Ok(())
    }
}

impl fmt::Display for QuotaEntity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().rev().map(|(entity_type, name)| match name {
            Some(name) => format!("{entity_type} {name:?}"),
            None => format!("the default {entity_type}"),
        });
        f.write_str(&Vec::from_iter(parts).join(" with "))
    }
}

/// Selects the entities whose quotas are described. It starts with all of them, and each method
/// narrows that.
#[derive(Debug, Clone)]
#[must_use]
pub struct QuotaFilter {
    parts: BTreeMap<String, Wanted>,
    is_strict: bool,
}

#[derive(Debug, Clone)]
enum Wanted {
    Name(String),
    Default,
    Any,
}

impl QuotaFilter {
    /// Every entity.
    pub fn any() -> Self {
        Self { parts: BTreeMap::new(), is_strict: false }
    }

    /// Those that have each part of `entity`. So a user also selects that user with any client id.
    pub fn containing(mut self, entity: QuotaEntity) -> Self {
        let wanted = |(of, name): (_, Option<_>)| (of, name.map_or(Wanted::Default, Wanted::Name));
        self.parts.extend(entity.0.into_iter().map(wanted));
        self
    }

    /// Those that have a user, be it the default.
    pub fn any_user(self) -> Self {
        self.any_of(USER)
    }

    /// Those that have a client id, be it the default.
    pub fn any_client_id(self) -> Self {
        self.any_of(CLIENT_ID)
    }

    /// Those that have an IP address, be it the default.
    pub fn any_ip(self) -> Self {
        self.any_of(IP)
    }

    /// Those that have no part besides the ones that this filter asks for.
    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    fn any_of(mut self, entity_type: &str) -> Self {
        self.parts.insert(entity_type.to_owned(), Wanted::Any);
        self
    }

    fn on_wire(self) -> DescribeClientQuotasRequest {
        let components = self.parts.into_iter().map(|(entity_type, wanted)| {
            let (match_type, _match) = match wanted {
                Wanted::Name(name) => (0, Some(name)),
                Wanted::Default => (1, None),
                Wanted::Any => (2, None),
            };
            QuotaComponent { entity_type, match_type, _match }
        });
        DescribeClientQuotasRequest { components: components.collect(), strict: self.is_strict }
    }
}

/// Changes to some quotas of an entity, which leave its others alone.
///
/// Users and client ids have `producer_byte_rate`, `consumer_byte_rate`, `request_percentage` and
/// `controller_mutation_rate`. Addresses have `connection_creation_rate`. Each counts per broker.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct QuotaChanges(BTreeMap<String, Option<f64>>);

impl QuotaChanges {
    /// No changes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a quota a value, which must be finite and above zero.
    pub fn set(mut self, key: impl Into<String>, value: impl Into<f64>) -> Self {
        self.0.insert(key.into(), Some(value.into()));
        self
    }

    /// Removes a quota, if it is set.
    pub fn unset(mut self, key: impl Into<String>) -> Self {
        self.0.insert(key.into(), None);
        self
    }

    /// Not every release of Kafka refuses a NaN.
    fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(|(key, value)| match value {
            Some(value) if !value.is_finite() || *value <= 0.0 => Err(Error::usage(format!(
                "the quota {key:?} must be a finite number above zero, not {value}"
            ))),
            _ => Ok(()),
        })
    }

    fn on_wire(&self) -> Vec<QuotaOperation> {
        let operation = |(key, value): (String, Option<f64>)| {
            let remove = value.is_none();
            QuotaOperation { key, value: Float::new(value.unwrap_or_default()), remove }
        };
        self.0.clone().into_iter().map(operation).collect()
    }
}

impl Admin {
    /// The quotas that are set for each entity that a filter selects. It takes Kafka 2.6.
    /// Cancelling it changes nothing.
    pub async fn describe_client_quotas(
        &self,
        filter: QuotaFilter,
    ) -> Result<BTreeMap<QuotaEntity, BTreeMap<String, f64>>> {
        let request = filter.on_wire();
        self.call("describing quotas").one(Target::AnyBroker, |to| describe(to, &request)).await
    }

    /// Changes quotas, all or none for each entity. It takes Kafka 2.6, and honours
    /// [`validate_only`](Self::validate_only).
    ///
    /// A change is the same if made twice, so an attempt whose answer was lost is repeated. If it
    /// is cancelled, any entity may have been changed.
    pub async fn alter_client_quotas(
        &self,
        changes: impl IntoIterator<Item = (QuotaEntity, QuotaChanges)>,
    ) -> Results<QuotaEntity> {
        let mut merged = BTreeMap::<_, QuotaChanges>::new();
        for (entity, more) in changes {
            merged.entry(entity).or_default().0.extend(more.0);
        }
        let entities = Vec::from_iter(merged.iter().map(|(entity, changes)| {
            (entity.clone(), entity.check().and(changes.check()).map(|()| Target::Controller))
        }));
        let alter = |to, entities| alter(to, entities, &merged, self.options.validates_only);
        Results(self.checkable_change("altering quotas").each(entities, alter).await)
    }
}

async fn describe(
    to: Destination<'_>,
    request: &DescribeClientQuotasRequest,
) -> Result<BTreeMap<QuotaEntity, BTreeMap<String, f64>>> {
    let response = to.send(request).await?;
    to.outcome(ApiKey::DescribeClientQuotas, response.error, response.message)?;
    let entries = response.entries.into_iter().flatten().map(|entry| {
        let values = entry.values.into_iter().map(|it| (it.key, it.value.get()));
        (QuotaEntity::from_wire(entry.entity), values.collect())
    });
    Ok(entries.collect())
}

async fn alter(
    to: Destination<'_>,
    entities: Vec<QuotaEntity>,
    changes: &BTreeMap<QuotaEntity, QuotaChanges>,
    validate_only: bool,
) -> Answers<QuotaEntity, ()> {
    let entry =
        |of: &QuotaEntity| AlterableQuotas { entity: of.on_wire(), ops: changes[of].on_wire() };
    let entries = entities.iter().map(entry).collect();
    let answers = to.send(&AlterClientQuotasRequest { entries, validate_only }).await?.entries;
    let answers = answers.into_iter().map(|it| {
        let outcome = to.outcome(ApiKey::AlterClientQuotas, it.error, it.message);
        (QuotaEntity::from_wire(it.entity), outcome)
    });
    Ok(answers.collect())
}
