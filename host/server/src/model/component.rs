use std::fmt;

use serac_core::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{OPERATOR, Time, check_name};
use crate::error::{ApiError, Result};

pub const SHARED_PREFIX: &str = "shared:";
/// How many rollbacks can follow each other.
const PROMOTIONS_KEPT: usize = 100;

/// It outlives its versions, so that a number never comes to mean other bytes.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Component {
    pub name: String,
    pub last_version: u32,
    /// The last is the promoted version.
    pub promotions: Vec<u32>,
    /// Oldest first.
    pub versions: Vec<Version>,
}

#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct Version {
    pub version: u32,
    pub digest: String,
    /// Of what it was built from, if it says. A later upload that says the same is this version.
    pub inputs_digest: Option<String>,
    pub bytes: u64,
    pub interface_version: Option<String>,
    pub created_at: Time,
}

/// A task's or a function's `component`, unless that is built in.
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    /// Whether it is one that the operator publishes to all tenants.
    pub is_shared: bool,
    pub name: &'a str,
    /// Without it, whichever is promoted.
    pub version: Option<u32>,
}

/// What a reference meant when a run started.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct UsedComponent {
    pub reference: String,
    #[serde(default)]
    pub shared: bool,
    pub name: String,
    pub version: u32,
    pub digest: String,
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Result<Option<Self>> {
        if text.starts_with("builtin:") {
            return Ok(None);
        }
        let own = text.strip_prefix(SHARED_PREFIX).unwrap_or(text);
        let (name, version) = own.split_once('@').map_or((own, None), |(name, version)| (name, Some(version)));
        match (check_name("component", name), version.map(str::parse).transpose()) {
            (Ok(()), Ok(version)) => Ok(Some(Self { is_shared: own != text, name, version })),
            _ => Err(Error::invalid(format!(
                "`{text}` names no component here: write builtin:NAME, shared:NAME, or an uploaded one's NAME or \
                 NAME@VERSION. `serac deploy` uploads a file"
            ))
            .into()),
        }
    }

    /// Of all the versions of an owner's component.
    pub fn to(owner: &str, name: &'a str) -> Self {
        Self { is_shared: owner == OPERATOR, name, version: None }
    }

    pub fn is_to_same_component(self, other: Reference<'_>) -> bool {
        self.is_shared == other.is_shared && self.name == other.name
    }

    pub fn owner(self, tenant: &str) -> &str {
        if self.is_shared { OPERATOR } else { tenant }
    }

    pub fn missing(self) -> ApiError {
        let advice = if self.is_shared { "" } else { "; upload it first" };
        Error::new(ErrorKind::NotFound, format!("there is no component `{self}`{advice}")).into()
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_shared { SHARED_PREFIX } else { "" }, self.name)?;
        self.version.map_or(Ok(()), |version| write!(f, "@{version}"))
    }
}

impl UsedComponent {
    pub fn pinned(&self) -> Reference<'_> {
        Reference { is_shared: self.shared, name: &self.name, version: Some(self.version) }
    }
}

impl Component {
    pub fn promoted(&self) -> Option<u32> {
        self.promotions.last().copied()
    }

    /// What a rollback would promote.
    pub fn previous(&self) -> Option<u32> {
        self.promotions.iter().rev().nth(1).copied()
    }

    pub fn version(&self, number: u32) -> Option<&Version> {
        self.versions.iter().find(|known| known.version == number)
    }

    pub fn promote(&mut self, number: u32) {
        self.promotions.push(number);
        self.promotions.dedup();
        self.promotions.drain(..self.promotions.len().saturating_sub(PROMOTIONS_KEPT));
    }

    pub fn remove(&mut self, number: u32) {
        self.versions.retain(|known| known.version != number);
        self.promotions.retain(|promoted| *promoted != number);
        self.promotions.dedup();
    }
}
