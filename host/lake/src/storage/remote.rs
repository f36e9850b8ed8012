//! The stores that a table's files are in, opened with the user's credentials or with those that its catalog lends.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::Utc;
use futures::FutureExt;
use object_store::ObjectStore;
use serac_core::Result;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::location::Bucket;
use super::{Signature, clouds};
use crate::connect::{Connections, Properties};

/// What a catalog says about reaching one table's files.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Grant {
    pub config: Properties,
    #[serde(rename = "storage-credentials")]
    credentials: Option<Vec<PrefixCredential>>,
}

#[derive(Debug, Deserialize)]
struct PrefixCredential {
    prefix: String,
    config: Properties,
}

impl Grant {
    /// The credential with the longest prefix that fits.
    fn credential(&self, location: &str) -> Option<&PrefixCredential> {
        let folder = format!("{location}/");
        let fitting = self.credentials.iter().flatten().filter(|credential| folder.starts_with(&credential.prefix));
        fitting.max_by_key(|credential| credential.prefix.len())
    }

    fn applied_to(&self, properties: &Properties, location: &str) -> Properties {
        let general = properties.overridden_by(&self.config);
        self.credential(location).map(|credential| general.overridden_by(&credential.config)).unwrap_or(general)
    }
}

/// Whoever can give a new grant before the last one expires, or sign requests in place of one.
#[async_trait]
pub(crate) trait Grantor: fmt::Debug + Send + Sync {
    /// `None` if the table is not in its catalog: not yet, or no longer.
    async fn grant(&self) -> Result<Option<Grant>>;

    /// `unsigned` describes a request to S3, and `properties` are the table's.
    async fn sign(&self, properties: &Properties, unsigned: serde_json::Value) -> Result<Signature>;
}

#[derive(Debug, Default)]
pub(super) struct Remote {
    properties: Properties,
    connections: Connections,
    grantor: Option<Arc<dyn Grantor>>,
    /// The one that came with the table.
    first_grant: Arc<Grant>,
    opened: Mutex<Opened>,
}

#[derive(Debug, Default)]
struct Opened {
    grant: Arc<Grant>,
    /// Halfway to the grant's expiry, so that an upload that is under way can finish.
    renew_at_ms: Option<i64>,
    /// By the prefix of the credential that each uses.
    stores: HashMap<(Bucket, Option<String>), Arc<dyn ObjectStore>>,
}

impl Opened {
    fn new(grant: Arc<Grant>) -> Self {
        let configs = grant.credentials.iter().flatten().map(|credential| &credential.config).chain([&grant.config]);
        let ends = configs.flat_map(|config| config.under("")).filter(|(key, _)| key.contains("token-expires-at"));
        let end = ends.filter_map(|(_, value)| value.parse::<i64>().ok()).min();
        Self { renew_at_ms: end.map(|end| end.midpoint(Utc::now().timestamp_millis())), grant, stores: HashMap::new() }
    }
}

impl Remote {
    pub fn new(properties: Properties, connections: Connections) -> Self {
        Self { properties, connections, ..Self::default() }
    }

    pub(crate) fn granted(&self, grant: Grant, grantor: Arc<dyn Grantor>) -> Self {
        let grant = Arc::new(grant);
        Self {
            grantor: Some(grantor),
            first_grant: grant.clone(),
            opened: Opened::new(grant).into(),
            ..Self::new(self.properties.clone(), self.connections.clone())
        }
    }

    /// As they were when the table was loaded, so their credentials may have expired.
    pub fn settings(&self, location: &str) -> Properties {
        self.first_grant.applied_to(&self.properties, location)
    }

    pub async fn store(&self, bucket: &Bucket, location: &str) -> Result<Arc<dyn ObjectStore>> {
        let mut opened = self.opened.lock().await;
        if let Some(grantor) =
            self.grantor.as_ref().filter(|_| opened.renew_at_ms.is_some_and(|at| at <= Utc::now().timestamp_millis()))
        {
            match grantor.grant().await? {
                Some(grant) => *opened = Opened::new(grant.into()),
                None => opened.renew_at_ms = None,
            }
        }
        let credential = opened.grant.credential(location);
        let key = (bucket.clone(), credential.map(|credential| credential.prefix.clone()));
        if let Some(store) = opened.stores.get(&key) {
            return Ok(store.clone());
        }
        let properties = opened.grant.applied_to(&self.properties, location);
        // Unboxed, its 20 KB would be part of every future that touches a file.
        let store = clouds::open(bucket, &properties, &self.connections, self.grantor.as_ref()).boxed().await?;
        opened.stores.insert(key, store.clone());
        Ok(store)
    }
}
