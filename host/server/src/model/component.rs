use serac_core::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Time, check_name};
use crate::error::{ApiError, Result};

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
    pub bytes: u64,
    pub interface_version: Option<String>,
    pub created_at: Time,
}

/// A task's `component`, unless that is built in.
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    pub name: &'a str,
    /// Without it, whichever is promoted.
    pub version: Option<u32>,
}

/// What a reference meant when a run started.
#[derive(Clone, Debug, Deserialize, Serialize, ToSchema)]
pub struct UsedComponent {
    pub reference: String,
    pub name: String,
    pub version: u32,
    pub digest: String,
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Result<Option<Self>> {
        if text.starts_with("builtin:") {
            return Ok(None);
        }
        let (name, version) = text.split_once('@').map_or((text, None), |(name, version)| (name, Some(version)));
        match (check_name("component", name), version.map(str::parse).transpose()) {
            (Ok(()), Ok(version)) => Ok(Some(Self { name, version })),
            _ => Err(Error::invalid(format!(
                "`{text}` names no component here: write builtin:NAME, or an uploaded one's NAME or NAME@VERSION. \
                 `serac deploy` uploads a file"
            ))
            .into()),
        }
    }

    pub fn missing(self) -> ApiError {
        let version = self.version.map(|version| format!("@{version}")).unwrap_or_default();
        Error::new(ErrorKind::NotFound, format!("there is no component `{}{version}`; upload it first", self.name))
            .into()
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
