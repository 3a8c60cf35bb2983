//! The schemas, and the versions of each subject.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use uuid::Uuid;

pub const TYPES: [&str; 3] = ["JSON", "PROTOBUF", "AVRO"];
/// A schema's GUID is this and its id.
const GUID_BASE: u128 = 0x6772_6163_6368_4000_8000_0000_0000_0000;

#[derive(Default)]
pub struct Store {
    /// Each id is the place here, counted from 1.
    schemas: Vec<Schema>,
    subjects: BTreeMap<String, Vec<i32>>,
}

pub struct Schema {
    pub schema_type: String,
    pub text: String,
    /// Each is a name, a subject and a version.
    pub references: Vec<(String, String, usize)>,
}

/// The first three digits of the code are the HTTP status.
pub struct Refusal {
    pub code: u32,
    pub message: String,
}

pub fn refuse<T>(code: u32, message: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { code, message: message.into() })
}

impl Store {
    pub fn register(&mut self, subject: &str, schema: Schema) -> Result<i32, Refusal> {
        if !TYPES.contains(&&*schema.schema_type) {
            return refuse(42201, format!("there is no schema type {:?}", schema.schema_type));
        }
        if schema.schema_type != "PROTOBUF" && schema.json().is_none() {
            return refuse(42201, "the schema is not JSON");
        }
        for (name, subject, version) in &schema.references {
            if self.version(subject, &version.to_string()).is_err() {
                return refuse(42201, format!("the reference {name} is to no schema"));
            }
        }
        let id = self.id_of(&schema).unwrap_or_else(|| {
            self.schemas.push(schema);
            self.schemas.len() as i32
        });
        let versions = self.subjects.entry(subject.into()).or_default();
        if !versions.contains(&id) {
            versions.push(id);
        }
        Ok(id)
    }

    pub fn look_up(&self, subject: &str, schema: &Schema) -> Result<Value, Refusal> {
        let (versions, id) = (self.versions(subject)?, self.id_of(schema));
        match versions.iter().position(|it| Some(*it) == id) {
            Some(index) => self.version(subject, &(index + 1).to_string()),
            None => refuse(40403, "the subject has no such schema"),
        }
    }

    pub fn subjects(&self) -> Vec<String> {
        self.subjects.keys().cloned().collect()
    }

    /// The id of each.
    pub fn versions(&self, subject: &str) -> Result<&[i32], Refusal> {
        match self.subjects.get(subject) {
            Some(ids) => Ok(ids),
            None => refuse(40401, format!("there is no subject {subject:?}")),
        }
    }

    pub fn version(&self, subject: &str, version: &str) -> Result<Value, Refusal> {
        let ids = self.versions(subject)?;
        let number = if matches!(version, "latest" | "-1") {
            ids.len()
        } else {
            version.parse().unwrap_or(0)
        };
        let Some(id) = ids.get(number.wrapping_sub(1)) else {
            return refuse(40402, format!("subject {subject:?} has no version {version}"));
        };
        let mut answer = self.by_id(Some(*id))?;
        (answer["subject"], answer["version"]) = (subject.into(), number.into());
        Ok(answer)
    }

    pub fn by_guid(&self, guid: &str) -> Result<Value, Refusal> {
        self.by_id(
            Uuid::try_parse(guid).ok().and_then(|it| (it.as_u128() ^ GUID_BASE).try_into().ok()),
        )
    }

    pub fn by_id(&self, id: Option<i32>) -> Result<Value, Refusal> {
        let found = id.and_then(|id| Some((id, self.schemas.get((id as usize).wrapping_sub(1))?)));
        let Some((id, schema)) = found else { return refuse(40403, "there is no such schema") };
        let guid = Uuid::from_u128(GUID_BASE | id as u128).to_string();
        let mut answer = json!({"id": id, "guid": guid, "schema": schema.text});
        // Confluent's registry leaves these two out likewise.
        if schema.schema_type != "AVRO" {
            answer["schemaType"] = schema.schema_type.clone().into();
        }
        if !schema.references.is_empty() {
            let describe = |(name, subject, version): &_| json!({"name": name, "subject": subject, "version": version});
            answer["references"] = schema.references.iter().map(describe).collect();
        }
        Ok(answer)
    }

    fn id_of(&self, schema: &Schema) -> Option<i32> {
        let json = schema.json();
        let is_same = |other: &Schema| {
            (&other.schema_type, &other.references) == (&schema.schema_type, &schema.references)
                && (other.text == schema.text || (json.is_some() && other.json() == json))
        };
        self.schemas.iter().position(is_same).map(|index| index as i32 + 1)
    }
}

impl Schema {
    fn json(&self) -> Option<Value> {
        serde_json::from_str(&self.text).ok()
    }
}
