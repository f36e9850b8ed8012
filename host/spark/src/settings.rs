//! What a session remembers: `USE`, `SET`, and its temporary views and functions.

use std::collections::BTreeMap;

use serac_core::ErrorKind;
use serac_core::names::{Case, DEFAULT_CATALOG, DEFAULT_NAMESPACE, suggestion};
use serde::{Deserialize, Serialize};

use crate::syntax::Sql;
use crate::syntax::ast::{CreateFunction, CreateView};
use crate::time::Zone;
use crate::{Error, Result};

const CASE_SENSITIVE: &str = "spark.sql.caseSensitive";
const OVERWRITE_MODE: &str = "spark.sql.sources.partitionOverwriteMode";
const AUTO_MERGE: &str = "spark.databricks.delta.schema.autoMerge.enabled";
const FEED_BY_DEFAULT: &str = "spark.databricks.delta.properties.defaults.enableChangeDataFeed";
const TIME_ZONE: &str = "spark.sql.session.timeZone";

/// Keys that can change results, each with the values that Serac has. The first is the default.
const CHOICES: &[(&str, &[&str])] = &[
    (CASE_SENSITIVE, &["false", "true"]),
    (OVERWRITE_MODE, &["static", "dynamic"]),
    (AUTO_MERGE, &["false", "true"]),
    (FEED_BY_DEFAULT, &["false", "true"]),
    ("spark.sql.ansi.enabled", &["true"]),
    ("spark.sql.storeAssignmentPolicy", &["ansi"]),
    ("spark.sql.timestampType", &["timestamp_ltz"]),
    ("spark.sql.legacy.timeParserPolicy", &["corrected"]),
    ("spark.sql.crossJoin.enabled", &["true"]),
    ("spark.sql.groupByAliases", &["true"]),
    ("spark.sql.groupByOrdinal", &["true"]),
    ("spark.sql.orderByOrdinal", &["true"]),
    ("spark.sql.mapKeyDedupPolicy", &["exception"]),
    ("spark.sql.parser.escapedStringLiterals", &["false"]),
    ("spark.sql.timeType.enabled", &["true"]),
    // It takes any zone.
    (TIME_ZONE, &["UTC"]),
];

/// Keys, or their beginnings, that only tune how another engine runs.
const TUNING: &[&str] = &[
    "spark.databricks.adaptive.",
    "spark.databricks.delta.autoCompact.",
    "spark.databricks.delta.merge.enableLowShuffle",
    "spark.databricks.delta.merge.lowShuffle.",
    "spark.databricks.delta.merge.repartitionBeforeWrite.",
    "spark.databricks.delta.optimize.",
    "spark.databricks.delta.optimizeWrite.",
    "spark.databricks.delta.properties.defaults.autoOptimize.",
    "spark.databricks.io.cache.",
    "spark.databricks.optimizer.",
    "spark.databricks.photon.",
    "spark.default.parallelism",
    "spark.driver.",
    "spark.dynamicAllocation.",
    "spark.executor.",
    "spark.memory.",
    "spark.shuffle.",
    "spark.sql.adaptive.",
    "spark.sql.autoBroadcastJoinThreshold",
    "spark.sql.broadcastTimeout",
    "spark.sql.cbo.",
    "spark.sql.codegen.",
    "spark.sql.files.maxPartitionBytes",
    "spark.sql.files.maxRecordsPerFile",
    "spark.sql.iceberg.planning.",
    "spark.sql.iceberg.vectorization.",
    "spark.sql.join.",
    "spark.sql.optimizer.",
    "spark.sql.parquet.enableVectorizedReader",
    "spark.sql.parquet.filterPushdown",
    "spark.sql.shuffle.",
    "spark.sql.sources.v2.bucketing.",
];

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Settings {
    pub catalog: String,
    pub namespace: String,
    chosen: BTreeMap<String, String>,
    /// Both by their names in lower case.
    pub views: BTreeMap<String, View>,
    pub functions: BTreeMap<String, Saved>,
    /// For the expressions in a task's spec.
    pub variables: crate::Variables,
}

/// A query or a definition, with what its names and times meant where it was written.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Saved {
    pub sql: Sql,
    pub catalog: String,
    pub namespace: String,
    /// With none, it has the zone of whoever uses it.
    pub zone: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct View {
    /// A stored view's has its catalog and namespace too.
    pub name: Vec<String>,
    pub query: Saved,
    pub columns: Vec<ViewColumn>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ViewColumn {
    pub name: String,
    /// What the query called it when the view was made.
    pub source: Option<String>,
    pub data_type: String,
}

impl View {
    pub fn is_temporary(&self) -> bool {
        self.name.len() == 1
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum SetOutcome {
    Changed,
    OnlyTunesSpark,
}

impl Default for Settings {
    fn default() -> Self {
        Self::starting_in(None, None)
    }
}

impl Settings {
    pub fn starting_in(catalog: Option<String>, namespace: Option<String>) -> Self {
        Self {
            catalog: catalog.unwrap_or(DEFAULT_CATALOG.into()),
            namespace: namespace.unwrap_or(DEFAULT_NAMESPACE.into()),
            chosen: BTreeMap::new(),
            views: BTreeMap::new(),
            functions: BTreeMap::new(),
            variables: Default::default(),
        }
    }

    pub fn case(&self) -> Case {
        if self.is(CASE_SENSITIVE, "true") { Case::Sensitive } else { Case::Insensitive }
    }

    pub fn zone(&self) -> Zone {
        self.chosen.get(TIME_ZONE).and_then(|name| Zone::parse(name)).unwrap_or_default()
    }

    pub fn zone_name(&self) -> &str {
        self.chosen.get(TIME_ZONE).map_or("UTC", String::as_str)
    }

    pub fn save(&self, sql: Sql) -> Saved {
        Saved {
            sql,
            catalog: self.catalog.clone(),
            namespace: self.namespace.clone(),
            zone: Some(self.zone().to_string()),
        }
    }

    /// Adds a temporary view.
    pub fn add_view(&mut self, create: &CreateView, view: View) -> Result<()> {
        add(&mut self.views, "view", view.name.join("."), view, create.or_replace, create.if_not_exists)
    }

    pub fn add_function(&mut self, create: &CreateFunction, sql: &Sql) -> Result<()> {
        let saved = self.save(sql.clone());
        add(&mut self.functions, "function", create.name.clone(), saved, create.or_replace, create.if_not_exists)
    }

    /// With no key, it resets all.
    pub fn reset(&mut self, key: Option<&str>) {
        self.chosen.retain(|own, _| key.is_some_and(|key| !own.eq_ignore_ascii_case(key)));
    }

    pub fn set_case_sensitive(&mut self) {
        self.chosen.insert(CASE_SENSITIVE.into(), "true".into());
    }

    pub fn set_zone(&mut self, name: &str) -> Result<()> {
        self.set(TIME_ZONE, name).map(drop)
    }

    pub fn set_evolves_schemas(&mut self) {
        self.chosen.insert(AUTO_MERGE.into(), "true".into());
    }

    pub fn overwrites_dynamically(&self) -> bool {
        self.is(OVERWRITE_MODE, "dynamic")
    }

    pub fn evolves_schemas(&self) -> bool {
        self.is(AUTO_MERGE, "true")
    }

    pub fn gives_new_tables_a_feed(&self) -> bool {
        self.is(FEED_BY_DEFAULT, "true")
    }

    fn is(&self, key: &str, value: &str) -> bool {
        self.chosen.get(key).is_some_and(|chosen| chosen == value)
    }

    pub fn get(&self, key: &str) -> Result<(&'static str, &str)> {
        let (key, values) = choice(key)?;
        Ok((key, self.chosen.get(key).map_or(values[0], String::as_str)))
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<SetOutcome> {
        if TUNING.iter().any(|tuning| key.to_lowercase().starts_with(&tuning.to_lowercase())) {
            return Ok(SetOutcome::OnlyTunesSpark);
        }
        let (key, values) = choice(key)?;
        if key == TIME_ZONE {
            let name = if value.eq_ignore_ascii_case("utc") { "UTC" } else { value };
            Zone::parse(name).ok_or_else(|| Error::invalid(format!("there is no time zone '{value}'")))?;
            self.chosen.insert(key.into(), name.into());
            return Ok(SetOutcome::Changed);
        }
        let known = values.iter().find(|known| known.eq_ignore_ascii_case(value));
        let refusal =
            || Error::unsupported(format!("`{key}` = `{value}`")).advise(format!("use {}", values.join(" or ")));
        self.chosen.insert(key.into(), known.ok_or_else(refusal)?.to_string());
        Ok(SetOutcome::Changed)
    }
}

fn add<T>(
    all: &mut BTreeMap<String, T>,
    kind: &str,
    name: String,
    new: T,
    or_replace: bool,
    if_not_exists: bool,
) -> Result<()> {
    if or_replace || !all.contains_key(&name.to_lowercase()) {
        all.insert(name.to_lowercase(), new);
    } else if !if_not_exists {
        return Err(Error::new(ErrorKind::AlreadyExists, format!("the temporary {kind} `{name}` already exists")));
    }
    Ok(())
}

fn choice(key: &str) -> Result<(&'static str, &'static [&'static str])> {
    CHOICES.iter().copied().find(|(known, _)| known.eq_ignore_ascii_case(key)).ok_or_else(|| {
        let near = suggestion(key, CHOICES.iter().map(|(known, _)| known));
        Error::new(
            ErrorKind::Unsupported,
            format!("the setting `{key}` is not supported, and might change results{near}"),
        )
    })
}
