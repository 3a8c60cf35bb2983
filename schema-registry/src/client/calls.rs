//! The registry's API, and following references.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::servers::PING;
use super::{Registered, Registry};
use crate::schema::{Reference, check_references};
use crate::{Error, ErrorKind, Format, Result, Schema, SchemaId, limits};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// What is to be done with a schema, and with each of its references whose version is not known.
#[derive(Clone, Copy)]
pub(crate) struct Submission {
    pub registers: bool,
    pub normalizes: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    #[serde(flatten)]
    names: Names,
    schema: String,
    schema_type: Option<String>,
    references: Option<Vec<Link>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Names {
    id: Option<i32>,
    guid: Option<String>,
    version: Option<i32>,
    rule_set: Option<BTreeMap<String, Value>>,
}

#[derive(Serialize, Deserialize)]
struct Link {
    name: String,
    subject: String,
    version: i32,
}

/// What has been fetched for one schema so far.
#[derive(Default)]
struct Gathered {
    schemas: BTreeMap<(String, i32), Schema>,
    requests: usize,
    bytes: usize,
}

/// The versions of the references that have been submitted, by their subjects and texts.
type Versions<'a> = BTreeMap<(&'a str, &'a str), i32>;

impl Registry {
    /// Checks that the registry answers, and takes the login.
    pub async fn ping(&self) -> Result<()> {
        self.0.servers.call::<Vec<String>>(PING, None).await.map(drop)
    }

    /// The newest schema of a subject.
    pub async fn latest(&self, subject: impl AsRef<str>) -> Result<Registered> {
        self.of_subject(subject.as_ref(), "latest").await
    }

    /// One version of a subject. They count from 1.
    pub async fn version(&self, subject: impl AsRef<str>, version: i32) -> Result<Registered> {
        self.of_subject(subject.as_ref(), &version.to_string()).await
    }

    /// The schema that a record names.
    pub async fn schema(&self, id: SchemaId) -> Result<Schema> {
        loop {
            match self.cached(id) {
                Err(error) if error.kind() == ErrorKind::NotFetched => self.fetch(id).await?,
                cached => {
                    return cached
                        .and_then(|(schema, _)| schema)
                        .map_err(|it| it.with_schema_id(id));
                }
            }
        }
    }

    /// Adds a schema to a subject, and its references to theirs, unless they are there already.
    pub async fn register(&self, subject: impl AsRef<str>, schema: &Schema) -> Result<Registered> {
        let how = Submission { registers: true, normalizes: self.defaults().normalizes };
        self.submit(subject.as_ref(), schema, how).await
    }

    /// Finds a schema in a subject, and changes nothing.
    pub async fn look_up(&self, subject: impl AsRef<str>, schema: &Schema) -> Result<Registered> {
        let how = Submission { registers: false, normalizes: self.defaults().normalizes };
        self.submit(subject.as_ref(), schema, how).await
    }

    /// Also gives the size of the schema's texts.
    pub(crate) async fn by_id(&self, id: SchemaId) -> Result<(Registered, usize)> {
        let (path, number) = match id {
            SchemaId::Number(..0) => {
                return Err(Error::new(ErrorKind::NotFound, "no id is negative"));
            }
            SchemaId::Number(number) => (format!("/schemas/ids/{number}"), number),
            SchemaId::Guid(_) => (format!("/schemas/guids/{}", id.text()), -1),
        };
        let mut answer: Answer = self.0.servers.call(&path, None).await?;
        answer.names.id = Some(number);
        self.complete(answer).await
    }

    /// The subject that the registry has tied to a topic's keys or values, if there is one.
    pub(crate) async fn associated_subject(
        &self,
        cluster: &str,
        topic: &str,
        part: &str,
    ) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Association {
            subject: String,
        }
        let (cluster, topic) = (segment(cluster)?, segment(topic)?);
        let path = format!(
            "/associations/resources/{cluster}/{topic}?resourceType=topic&associationType={part}"
        );
        let mut found: Vec<Association> =
            unless_absent(self.0.servers.call(&path, None).await)?.unwrap_or_default();
        match found.len() {
            0 | 1 => Ok(found.pop().map(|it| it.subject)),
            _ => Err(Error::config(format_args!(
                "topic {topic} is associated with several subjects"
            ))),
        }
    }

    async fn of_subject(&self, subject: &str, version: &str) -> Result<Registered> {
        let path = format!("/subjects/{}/versions/{version}", segment(subject)?);
        let registered = async { self.complete(self.0.servers.call(&path, None).await?).await };
        registered.await.map(|(registered, _)| registered).map_err(in_subject(subject))
    }

    async fn complete(&self, answer: Answer) -> Result<(Registered, usize)> {
        let mut gathered = Gathered::default();
        let schema = self.with_references(&answer, &mut gathered, 0).await?;
        Ok((answer.names.of(schema)?, gathered.bytes))
    }

    async fn with_references(
        &self,
        answer: &Answer,
        gathered: &mut Gathered,
        depth: usize,
    ) -> Result<Schema> {
        let links = answer.references.as_deref().unwrap_or_default();
        let link_bytes =
            |link: &Link| size_of::<Reference>() + link.name.len() + link.subject.len();
        gathered.bytes += answer.schema.len() + links.iter().map(link_bytes).sum::<usize>();
        if gathered.bytes > limits::SCHEMA_BYTES {
            let limit = limits::SCHEMA_BYTES;
            return Err(Error::over_limit(format_args!(
                "the schema and its references are over {limit} bytes"
            )));
        }
        let mut references = Vec::new();
        for Link { name, subject, version } in links {
            let key = (subject.clone(), *version);
            if !gathered.schemas.contains_key(&key) {
                gathered.requests += 1;
                check_references(gathered.requests, depth + 1)?;
                let answer =
                    self.referred_to(subject, *version).await.map_err(in_subject(subject))?;
                let schema = Box::pin(self.with_references(&answer, gathered, depth + 1)).await?;
                gathered.schemas.insert(key.clone(), schema);
            }
            let (name, schema) = (name.clone(), gathered.schemas[&key].clone());
            references.push(Reference { name, subject: key.0, version: Some(*version), schema });
        }
        let schema_type = answer.schema_type.as_deref().unwrap_or(Format::Avro.schema_type());
        let format = (Format::ALL.into_iter().find(|it| it.schema_type() == schema_type))
            .ok_or_else(|| {
                Error::new(
                    ErrorKind::Unsupported,
                    format_args!("the schema is of the unknown type {schema_type:?}"),
                )
            })?;
        Ok(Schema::new(format, &answer.schema, references))
    }

    /// Old records still refer to versions that have been deleted.
    async fn referred_to(&self, subject: &str, version: i32) -> Result<Answer> {
        let version = if version < 0 { "latest".into() } else { version.to_string() };
        let path = format!("/subjects/{}/versions/{version}?deleted=true", segment(subject)?);
        self.0.servers.call(&path, None).await
    }

    pub(crate) async fn submit(
        &self,
        subject: &str,
        schema: &Schema,
        how: Submission,
    ) -> Result<Registered> {
        let mut versions = Versions::new();
        self.submit_references(schema, how, &mut versions, 0).await?;
        self.submit_one(subject, schema, how, &versions).await?.of(schema.clone())
    }

    async fn submit_references<'a>(
        &self,
        schema: &'a Schema,
        how: Submission,
        versions: &mut Versions<'a>,
        depth: usize,
    ) -> Result<()> {
        for Reference { subject, schema, .. } in
            schema.references.iter().filter(|it| it.version.is_none())
        {
            if versions.contains_key(&(subject, schema.text())) {
                continue;
            }
            check_references(versions.len() + 1, depth + 1)?;
            Box::pin(self.submit_references(schema, how, versions, depth + 1)).await?;
            let mut version = self.submit_one(subject, schema, how, versions).await?.version;
            // Most registries answer a registration with the id alone.
            if version.is_none() {
                let look_up = Submission { registers: false, ..how };
                version = self.submit_one(subject, schema, look_up, versions).await?.version;
            }
            versions
                .insert((subject, schema.text()), version.ok_or_else(|| incomplete("version"))?);
        }
        Ok(())
    }

    /// It asks before it registers, which needs no right to write if the schema is there.
    async fn submit_one(
        &self,
        subject: &str,
        schema: &Schema,
        how: Submission,
        versions: &Versions<'_>,
    ) -> Result<Names> {
        let links = Vec::from_iter(schema.references.iter().map(|it| Link {
            name: it.name.clone(),
            subject: it.subject.clone(),
            version: it.version.unwrap_or_else(|| versions[&(&*it.subject, it.schema.text())]),
        }));
        let (path, normalize) = (format!("/subjects/{}", segment(subject)?), how.normalizes);
        let post = async |ending: &str, text: &str| {
            let body = json!({"schema": text, "schemaType": schema.format().schema_type(), "references": links});
            let path = format!("{path}{ending}?normalize={normalize}");
            self.0
                .servers
                .call::<Names>(&path, Some(body.to_string().into()))
                .await
                .map_err(in_subject(subject))
        };
        let mut found = post("", schema.text()).await;
        let other_form = registered_form(schema)?;
        if let Some(text) = other_form.as_ref().filter(|_| is_absent(&found)) {
            found = post("", text).await;
        }
        match is_absent(&found) && how.registers {
            true => post("/versions", other_form.as_deref().unwrap_or(schema.text())).await,
            false => found,
        }
    }
}

impl Names {
    fn of(&self, schema: Schema) -> Result<Registered> {
        let mut rules =
            self.rule_set.iter().flatten().filter(|(kind, _)| *kind != "migrationRules");
        Ok(Registered {
            id: self.id.ok_or_else(|| incomplete("id"))?,
            guid: self.guid.as_deref().and_then(SchemaId::parse_guid),
            version: self.version,
            has_rules: rules.any(|(_, rules)| rules.as_array().is_some_and(|it| !it.is_empty())),
            schema,
        })
    }
}

/// The form to register a schema in, if that is not its text.
fn registered_form(schema: &Schema) -> Result<Option<String>> {
    match schema.format() {
        #[cfg(feature = "protobuf")]
        Format::Protobuf => crate::protobuf::as_descriptor(schema),
        _ => Ok(None),
    }
}

/// A name from the registry must not lead to another path.
fn segment(name: &str) -> Result<String> {
    match name {
        "" | "." | ".." => Err(Error::config(format_args!("{name:?} cannot be a subject"))),
        _ => Ok(utf8_percent_encode(name, ESCAPED).to_string()),
    }
}

fn in_subject(subject: &str) -> impl Fn(Error) -> Error {
    move |error| error.within(format_args!("subject {:.200}", format!("{subject:?}")))
}

fn incomplete(field: &str) -> Error {
    Error::new(ErrorKind::Refused, format_args!("the schema registry's answer has no {field}"))
}

fn is_absent<T>(answer: &Result<T>) -> bool {
    answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

fn unless_absent<T>(answer: Result<T>) -> Result<Option<T>> {
    if is_absent(&answer) { Ok(None) } else { answer.map(Some) }
}
