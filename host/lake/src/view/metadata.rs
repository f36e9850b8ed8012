//! A view's metadata file. What Serac does not know of it is written back as it was.

use std::collections::{BTreeMap, HashMap};

use iceberg::spec::{Schema, SchemaRef};
use serac_core::{ErrorKind, Result, TableName};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{View, ViewDefinition};
use crate::error::{Redacted, corrupt, from_iceberg};
use crate::metadata::read_schema;

pub(crate) const FOLDER_PROPERTY: &str = "write.metadata.path";
const DIALECT: &str = "spark";
const QUERY_COLUMNS_PROPERTY: &str = "spark.query-column-names";
const DROP_DIALECT_PROPERTY: &str = "replace.drop-dialect.allowed";
const HISTORY_PROPERTY: &str = "version.history.num-entries";
const DEFAULT_HISTORY: usize = 10;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct ViewMetadata {
    pub view_uuid: String,
    format_version: u32,
    pub location: String,
    #[serde(default)]
    pub properties: HashMap<String, String>,
    pub schemas: Vec<Value>,
    current_version_id: i32,
    pub versions: Vec<Version>,
    version_log: Vec<LogEntry>,
    #[serde(flatten)]
    unknown_keys: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Version {
    pub version_id: i32,
    pub schema_id: i32,
    timestamp_ms: i64,
    #[serde(default)]
    summary: BTreeMap<String, String>,
    representations: Vec<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    default_catalog: Option<String>,
    #[serde(default)]
    default_namespace: Vec<String>,
    #[serde(flatten)]
    unknown_keys: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
struct LogEntry {
    timestamp_ms: i64,
    version_id: i32,
}

impl Version {
    fn new(definition: &ViewDefinition, version_id: i32, schema_id: i32) -> Self {
        let engine = [("engine-name", "serac"), ("engine-version", env!("CARGO_PKG_VERSION"))];
        Self {
            version_id,
            schema_id,
            timestamp_ms: chrono::Utc::now().timestamp_millis(),
            summary: engine.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
            representations: vec![json!({"type": "sql", "sql": definition.sql, "dialect": DIALECT})],
            default_catalog: definition.catalog.clone(),
            default_namespace: definition.namespace.split_terminator('.').map(String::from).collect(),
            unknown_keys: BTreeMap::new(),
        }
    }

    /// Each dialect, with the query in it.
    fn queries(&self) -> impl Iterator<Item = (&str, &str)> {
        let queries = self.representations.iter().filter(|representation| representation["type"] == "sql");
        queries.filter_map(|query| Some((query["dialect"].as_str()?, query["sql"].as_str()?)))
    }

    fn other_dialects(&self) -> Vec<&str> {
        self.queries().map(|(dialect, _)| dialect).filter(|dialect| !dialect.eq_ignore_ascii_case(DIALECT)).collect()
    }

    fn means_the_same(&self, other: &Self) -> bool {
        *other == Self { version_id: other.version_id, timestamp_ms: other.timestamp_ms, ..self.clone() }
    }
}

impl ViewMetadata {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let metadata: Self = serde_json::from_slice(json).map_err(corrupt)?;
        match metadata.format_version {
            1 => Ok(metadata),
            other => Err(ErrorKind::Unsupported.error(format!("version {other} of the view format is not supported"))),
        }
    }

    /// A new view. It has no location yet.
    pub fn new(view: &View) -> Result<Self> {
        let mut metadata = Self {
            view_uuid: Uuid::new_v4().to_string(),
            format_version: 1,
            location: String::new(),
            properties: HashMap::new(),
            schemas: Vec::new(),
            current_version_id: 0,
            versions: Vec::new(),
            version_log: Vec::new(),
            unknown_keys: BTreeMap::new(),
        };
        metadata.define(&view.definition)?;
        Ok(metadata)
    }

    pub fn replaced_by(&self, view: &View) -> Result<Self> {
        let mut next = self.clone();
        next.define(&view.definition)?;
        let lost = self.current_version()?.other_dialects();
        let may_lose = next.properties.get(DROP_DIALECT_PROPERTY).is_some_and(|on| on.eq_ignore_ascii_case("true"));
        if !lost.is_empty() && !may_lose {
            return Err(ErrorKind::InvalidInput.error(format!(
                "replacing view `{}` would lose its query for {}. To allow that, add \
                 TBLPROPERTIES ('{DROP_DIALECT_PROPERTY}' = 'true')",
                view.name,
                lost.join(", ")
            )));
        }
        Ok(next)
    }

    pub fn definition(&self, name: &TableName) -> Result<ViewDefinition> {
        let in_view = |error: serac_core::Error| error.context(format!("view `{name}`"));
        let version = self.current_version().map_err(in_view)?;
        let Some((_, sql)) = version.queries().find(|(dialect, _)| dialect.eq_ignore_ascii_case(DIALECT)) else {
            return Err(ErrorKind::Unsupported.error(format!(
                "view `{name}` has no query in Spark's dialect, and other dialects ({}) are not supported",
                version.other_dialects().join(", ")
            )));
        };
        let columns = self.schema(version.schema_id).map_err(in_view)?.as_struct().fields().to_vec();
        let mut properties = self.properties.clone();
        let listed = properties.remove(QUERY_COLUMNS_PROPERTY).unwrap_or_default();
        let mut query_columns: Vec<_> = listed.split_terminator(',').map(String::from).collect();
        // Spark escapes nothing, so a name with a comma makes the list meaningless.
        if query_columns.len() != columns.len() {
            query_columns.clear();
        }
        Ok(ViewDefinition {
            sql: sql.into(),
            catalog: version.default_catalog.clone(),
            namespace: version.default_namespace.join("."),
            columns,
            query_columns,
            properties,
        })
    }

    /// Where its metadata files go.
    pub fn folder(&self) -> String {
        match self.properties.get(FOLDER_PROPERTY) {
            Some(folder) => folder.trim_end_matches('/').into(),
            None => format!("{}/metadata", self.location.trim_end_matches('/')),
        }
    }

    pub fn current_version(&self) -> Result<&Version> {
        let current = self.versions.iter().find(|version| version.version_id == self.current_version_id);
        current.ok_or_else(|| corrupt(format!("its current version, {}, is missing", self.current_version_id)))
    }

    pub fn schema_json(&self, id: i32) -> Option<&Value> {
        self.schemas.iter().find(|schema| schema["schema-id"] == id)
    }

    fn schema(&self, id: i32) -> Result<SchemaRef> {
        read_schema(self.schema_json(id).ok_or_else(|| corrupt(format!("its schema {id} is missing")))?)
    }

    fn define(&mut self, definition: &ViewDefinition) -> Result<()> {
        self.properties.extend(definition.properties.clone());
        self.properties.remove(QUERY_COLUMNS_PROPERTY);
        if !definition.query_columns.is_empty() {
            self.properties.insert(QUERY_COLUMNS_PROPERTY.into(), definition.query_columns.join(","));
        }
        let schema_id = self.add_schema(definition)?;
        let last_id = self.versions.iter().map(|version| version.version_id).max().unwrap_or(0);
        let version = Version::new(definition, next_id(last_id)?, schema_id);
        let timestamp_ms = version.timestamp_ms;
        // Java's library takes up an equal version again, and a REST catalog would not add a second.
        let equal_id = self.versions.iter().find(|known| known.means_the_same(&version)).map(|known| known.version_id);
        let version_id = equal_id.unwrap_or(version.version_id);
        if equal_id.is_none() {
            self.versions.push(version);
        }
        if version_id != self.current_version_id {
            self.current_version_id = version_id;
            self.version_log.push(LogEntry { timestamp_ms, version_id });
        }
        self.expire_versions()
    }

    /// Returns the schema's id, which is an earlier one's if they are equal.
    fn add_schema(&mut self, definition: &ViewDefinition) -> Result<i32> {
        let mut id = 0;
        for known in self.schemas.iter().filter_map(|json| read_schema(json).ok()) {
            if known.as_struct().fields() == definition.columns {
                return Ok(known.schema_id());
            }
            id = id.max(next_id(known.schema_id())?);
        }
        while self.schema_json(id).is_some() {
            id = next_id(id)?;
        }
        let schema = Schema::builder().with_schema_id(id).with_fields(definition.columns.clone());
        let schema = schema.build().map_err(from_iceberg)?;
        self.schemas.push(serde_json::to_value(schema).map_err(corrupt)?);
        Ok(id)
    }

    fn expire_versions(&mut self) -> Result<()> {
        let limit = match self.properties.get(HISTORY_PROPERTY) {
            Some(text) => text.parse().ok().filter(|limit: &i32| *limit > 0).map(|limit| limit as usize),
            None => Some(DEFAULT_HISTORY),
        };
        let limit = limit
            .ok_or_else(|| ErrorKind::InvalidInput.error(format!("`{HISTORY_PROPERTY}` must be a positive number")))?;
        let current = self.current_version_id;
        self.versions.sort_by_key(|version| (version.version_id == current, version.version_id));
        self.versions.drain(..self.versions.len().saturating_sub(limit));
        // A log with a gap would say that a version was current when it was not.
        let is_gone = |entry: &LogEntry| self.versions.iter().all(|version| version.version_id != entry.version_id);
        if let Some(last_gone) = self.version_log.iter().rposition(is_gone) {
            self.version_log.drain(..=last_gone);
        }
        Ok(())
    }
}

fn next_id(id: i32) -> Result<i32> {
    id.checked_add(1).ok_or_else(|| corrupt("the view has run out of ids"))
}
