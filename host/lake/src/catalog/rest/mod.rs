//! A catalog that speaks Iceberg's REST protocol.

mod auth;
mod client;
mod create;
mod draft;
mod drop;
mod grantor;
mod http;
mod root;
mod views;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ::http::{Method, StatusCode};
use async_trait::async_trait;
use serac_core::{ErrorKind, Result, TableName};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use self::client::Client;
use self::grantor::TableGrantor;
use self::http::{Answer, NoAnswer};
use super::{Catalog, CommitOutcome, Stored, TableChange, metadata_file, unfinished};
use crate::connect::{Connections, Properties};
use crate::error::Redacted;
use crate::storage::Grant;
use crate::{Metadata, Storage, Update, View, ViewDefinition};

pub(super) const KEYS: &[&str] = &[
    "audience",
    "credential",
    "header.",
    "oauth2-server-uri",
    "prefix",
    "resource",
    "rest.signing-name",
    "rest.signing-region",
    "rest.sigv4-enabled",
    "s3.delete-enabled",
    "s3.remote-signing-enabled",
    "s3.signer.endpoint",
    "s3.signer.uri",
    "scope",
    "token",
    views::SUPPORTED_KEY,
];

#[derive(Debug)]
pub(super) struct RestCatalog {
    client: Arc<Client>,
    storage: Storage,
    /// Tokens that the catalog gave for single tables.
    own_tokens: Mutex<HashMap<TableName, Properties>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Loaded {
    metadata_location: Option<String>,
    metadata: Box<RawValue>,
}

impl Loaded {
    fn metadata(&self) -> Result<Metadata> {
        Metadata::parse(&self.metadata.get().to_owned().into())
            .map_err(|error| error.context("cannot read its metadata"))
    }
}

#[derive(Deserialize)]
struct Receipt {
    #[serde(rename = "metadata")]
    _metadata: IgnoredAny,
}

/// Row filters and column masks are for the client to apply, and Serac applies none.
fn check_unrestricted(loaded: &Answer) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Served {
        read_restrictions: Option<HashMap<String, Value>>,
    }
    let restrictions = loaded.json::<Served>()?.read_restrictions.unwrap_or_default();
    if restrictions.values().any(|rule| !rule.is_null() && *rule != json!([])) {
        return Err(ErrorKind::Unsupported.error("the catalog sets `read-restrictions`, which Serac cannot apply"));
    }
    Ok(())
}

fn identifier(name: &TableName) -> Value {
    json!({"namespace": name.namespace.split('.').collect::<Vec<_>>(), "name": name.name})
}

impl RestCatalog {
    pub async fn open(properties: &Properties, storage: &Storage, connections: Connections) -> Result<Self> {
        let client = Client::open(properties, &connections).await?;
        let storage = storage.configured(client.properties.clone(), connections);
        Ok(Self { client: client.into(), storage, own_tokens: Mutex::default() })
    }

    fn in_namespace(&self, namespace: &str, rest: &str) -> String {
        format!("namespaces/{}{rest}", self.client.namespace(namespace))
    }

    async fn names_at(&self, route: &str) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Identifier {
            name: String,
        }
        let identifiers: Vec<Identifier> = self.client.list(route, "identifiers").await?;
        let mut names: Vec<_> = identifiers.into_iter().map(|identifier| identifier.name).collect();
        names.sort();
        Ok(names)
    }

    fn own_tokens(&self) -> MutexGuard<'_, HashMap<TableName, Properties>> {
        self.own_tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn opened(&self, name: &TableName, answer: &Answer) -> Result<(Loaded, Storage)> {
        self.check_served_in_root(name, answer)?;
        check_unrestricted(answer)?;
        let grant: Grant = answer.json()?;
        self.own_tokens().insert(name.clone(), grant.config.clone());
        let grantor = TableGrantor::new(&self.client, self.client.table_route(name)?, answer)?;
        Ok((answer.json()?, self.storage.granted(grant, Arc::new(grantor))))
    }

    /// Where a change is sent, and in what form.
    fn request(&self, change: &TableChange) -> Result<(String, Value)> {
        let mut updates = change.updates.to_vec();
        if change.base.is_none() {
            if change.next.current_snapshot().is_none() {
                return Ok((
                    self.in_namespace(&change.name.namespace, "/tables"),
                    create::request(&change.name, &change.next, false),
                ));
            }
            updates.splice(..0, change.next.creation());
        }
        let body =
            json!({"identifier": identifier(&change.name), "requirements": change.requirements(), "updates": updates});
        Ok((self.client.table_route(&change.name)?, body))
    }

    /// A gateway may have sent the commit twice, and passed on the answer to the second. And some servers call a
    /// sequence number that another branch has taken a bad request.
    async fn judge_refusal(&self, change: &TableChange, answer: &Answer) -> Result<CommitOutcome> {
        let is_turned_away = matches!(answer.status.as_u16(), 401 | 403 | 419 | 429);
        let latest = match self.load_table(&change.name).await {
            Ok(latest) => latest.map(|(stored, _)| stored),
            Err(_) if is_turned_away => return Err(answer.error()),
            Err(error) => return Ok(CommitOutcome::Unknown(error)),
        };
        let has_landed = |update: &Update| {
            let added = update.added_snapshot().zip(latest.as_ref());
            added.is_some_and(|(id, latest)| latest.metadata.snapshot_by_id(id).is_some())
        };
        let has_moved =
            latest.as_ref().map(|latest| &latest.location) != change.base.as_ref().map(|base| &base.location);
        if change.updates.iter().any(has_landed) {
            return Ok(CommitOutcome::Committed);
        }
        let mark = latest.as_ref().and_then(|latest| unfinished::mark_of(&latest.metadata));
        if change.base.is_none() && mark.is_some() && mark != unfinished::mark_of(&change.next) {
            return Err(ErrorKind::InvalidInput.error(unfinished::explanation(&change.name)));
        }
        if has_moved && !is_turned_away {
            return Ok(CommitOutcome::Conflict);
        }
        // No other commit came first, so a 409 has some other cause, which its message gives.
        let mut error = answer.error().context(format!("cannot commit to `{}`", change.name));
        if answer.status == StatusCode::CONFLICT {
            error.kind = if answer.is_failed_commit() { ErrorKind::Conflict } else { ErrorKind::InvalidInput };
        }
        Err(error)
    }
}

#[async_trait]
impl Catalog for RestCatalog {
    async fn namespaces(&self, parent: Option<&str>) -> Result<Vec<String>> {
        let query = parent.map(|parent| format!("?parent={}", self.client.namespace(parent))).unwrap_or_default();
        let namespaces: Vec<Vec<String>> = self.client.list(&format!("namespaces{query}"), "namespaces").await?;
        let mut names: Vec<_> = namespaces.iter().map(|levels| levels.join(".")).collect();
        names.sort();
        Ok(names)
    }

    async fn has_namespace(&self, namespace: &str) -> Result<bool> {
        self.client.exists(&self.in_namespace(namespace, "")).await
    }

    async fn create_namespace(&self, namespace: &str, properties: &HashMap<String, String>) -> Result<()> {
        if let Some(location) = properties.get("location") {
            self.check_in_root(location, &format!("the location of `{namespace}`"))?;
        }
        let body = json!({"namespace": namespace.split('.').collect::<Vec<_>>(), "properties": properties});
        self.client.post("namespaces", &body).await?.check()
    }

    async fn drop_namespace(&self, namespace: &str) -> Result<()> {
        self.check_namespace_in_root(namespace).await?;
        self.client.send(Method::DELETE, &self.in_namespace(namespace, ""), None, None).await?.check()
    }

    async fn tables(&self, namespace: &str) -> Result<Vec<String>> {
        self.names_at(&self.in_namespace(namespace, "/tables")).await
    }

    async fn has_table(&self, name: &TableName) -> Result<bool> {
        self.client.exists(&self.client.table_route(name)?).await
    }

    async fn draft_table(&self, name: &TableName, wanted: Metadata, has_files: bool) -> Result<(Metadata, Storage)> {
        self.draft(name, wanted, has_files).await
    }

    async fn load_table(&self, name: &TableName) -> Result<Option<(Stored, Storage)>> {
        let answer = self.client.send_for_access(Method::GET, &self.client.table_route(name)?, None).await?;
        if answer.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let (loaded, storage) = self.opened(name, &answer)?;
        let metadata = loaded.metadata()?;
        let location = loaded
            .metadata_location
            .ok_or_else(|| ErrorKind::Catalog.error("the server named no `metadata-location`"))?;
        Ok(Some((Stored { location, metadata: metadata.into() }, storage)))
    }

    async fn commit(&self, change: &TableChange) -> Result<CommitOutcome> {
        let (route, mut body) = self.request(change)?;
        let own_token = self.own_tokens().get(&change.name).and_then(|config| config.get("token")).map(String::from);
        let mut sent = self.client.send(Method::POST, &route, Some(&body), own_token.as_deref()).await;
        if change.next.location().is_empty() && sent.as_ref().is_ok_and(Answer::asks_for_location) {
            body["location"] = self.required_location(&change.name).await?.into();
            sent = self.client.send(Method::POST, &route, Some(&body), own_token.as_deref()).await;
        }
        let answer = match sent {
            Ok(answer) => answer,
            Err(NoAnswer::NeverSent(error)) => return Err(error),
            Err(NoAnswer::MayHaveArrived(cause)) => return Ok(CommitOutcome::Unknown(cause)),
        };
        match answer.status.as_u16() {
            // A login page says 200 too.
            200..=299 => Ok(answer.json::<Receipt>().map_or_else(CommitOutcome::Unknown, |_| CommitOutcome::Committed)),
            400..=407 | 409..=498 => self.judge_refusal(change, &answer).await,
            _ => Ok(CommitOutcome::Unknown(answer.error())),
        }
    }

    async fn register_table(&self, name: &TableName, metadata_location: &str) -> Result<()> {
        if self.storage.is_confined() {
            self.storage.check_holds(&metadata_file::read(&self.storage, metadata_location).await?)?;
        }
        let body = json!({"name": name.name, "metadata-location": metadata_location});
        self.client
            .post(&self.in_namespace(&name.namespace, "/register"), &body)
            .await?
            .check()
            .map_err(|error| error.context(format!("the catalog did not register `{name}`")))
    }

    async fn rename_table(&self, from: &TableName, to: &TableName) -> Result<()> {
        self.check_table_in_root(from).await?;
        self.client
            .post("tables/rename", &json!({"source": identifier(from), "destination": identifier(to)}))
            .await?
            .check()
            .map_err(|error| error.context(format!("the catalog did not rename `{from}`")))
    }

    async fn drop_table(&self, name: &TableName, purge: bool) -> Result<()> {
        if purge { self.drop_with_files(name).await } else { self.drop_keeping_files(name).await }
    }

    fn keeps_views(&self) -> bool {
        self.serves(views::LOAD)
    }

    async fn views(&self, namespace: &str) -> Result<Vec<String>> {
        self.list_views(namespace).await
    }

    async fn has_view(&self, name: &TableName) -> Result<bool> {
        self.shows_view(name).await
    }

    async fn load_view(&self, name: &TableName) -> Result<Option<ViewDefinition>> {
        self.read_view(name).await?.map(|view| view.metadata.definition(name)).transpose()
    }

    async fn save_view(&self, view: &View, may_replace: bool) -> Result<CommitOutcome> {
        self.commit_view(view, may_replace).await
    }

    async fn drop_view(&self, name: &TableName) -> Result<()> {
        self.delete_view(name).await
    }
}
