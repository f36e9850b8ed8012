//! A REST catalog's views.

use http::{Method, StatusCode};
use serac_core::{ErrorKind, Result, TableName};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::http::{Answer, NoAnswer};
use super::{Receipt, RestCatalog, check_unrestricted, identifier};
use crate::CommitOutcome;
use crate::view::metadata::{FOLDER_PROPERTY, ViewMetadata};
use crate::view::{self, View};

pub(super) const LOAD: &str = "GET /v1/{prefix}/namespaces/{namespace}/views/{view}";
const LIST: &str = "GET /v1/{prefix}/namespaces/{namespace}/views";
const CREATE: &str = "POST /v1/{prefix}/namespaces/{namespace}/views";
const REPLACE: &str = "POST /v1/{prefix}/namespaces/{namespace}/views/{view}";
const DROP: &str = "DELETE /v1/{prefix}/namespaces/{namespace}/views/{view}";

/// Says that a server has views, though it lists no endpoints.
pub(super) const SUPPORTED_KEY: &str = "view-endpoints-supported";

/// The server gives out the ids, and this one stands for the last that it gave.
const LAST_ADDED: i32 = -1;

pub(super) struct ServedView {
    file: Option<String>,
    pub metadata: ViewMetadata,
}

impl RestCatalog {
    pub(super) fn serves(&self, endpoint: &str) -> bool {
        if self.client.endpoints.is_empty() {
            return self.client.properties.get(SUPPORTED_KEY).is_some_and(|on| on.eq_ignore_ascii_case("true"));
        }
        self.client.endpoints.iter().any(|served| served == endpoint)
    }

    fn check_serves(&self, endpoint: &str, name: &TableName) -> Result<()> {
        if self.serves(endpoint) {
            return Ok(());
        }
        let mut reason = format!("its server does not offer `{endpoint}`");
        if self.client.endpoints.is_empty() {
            reason += &format!("; if it has views all the same, set the catalog's `{SUPPORTED_KEY}` to `true`");
        }
        Err(view::not_kept(name, &reason))
    }

    pub(super) async fn list_views(&self, namespace: &str) -> Result<Vec<String>> {
        if !self.serves(LIST) {
            return Ok(Vec::new());
        }
        match self.names_at(&self.in_namespace(namespace, "/views")).await {
            Err(error) if error.kind == ErrorKind::Unsupported => Ok(Vec::new()),
            listed => listed,
        }
    }

    /// `None` if the server shows no such view. Some answer 403 for a name that does not exist.
    async fn get_view(&self, name: &TableName) -> Result<Option<Answer>> {
        if !self.serves(LOAD) {
            return Ok(None);
        }
        let answer = self.client.get(&self.client.view_route(name)?).await?;
        match answer.status.as_u16() {
            403..=406 | 501 => Ok(None),
            _ => answer.check().map(|()| Some(answer)),
        }
    }

    pub(super) async fn shows_view(&self, name: &TableName) -> Result<bool> {
        Ok(self.get_view(name).await?.is_some())
    }

    pub(super) async fn read_view(&self, name: &TableName) -> Result<Option<ServedView>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        struct Loaded {
            metadata_location: Option<String>,
            metadata: Box<RawValue>,
        }
        let Some(answer) = self.get_view(name).await? else { return Ok(None) };
        self.check_location_served_in_root(&answer, &format!("view `{name}`"))?;
        check_unrestricted(&answer)?;
        let loaded: Loaded = answer.json()?;
        let metadata = ViewMetadata::parse(loaded.metadata.get().as_bytes());
        let metadata = metadata.map_err(|error| error.context(format!("cannot read the metadata of view `{name}`")))?;
        Ok(Some(ServedView { file: loaded.metadata_location, metadata }))
    }

    pub(super) async fn commit_view(&self, view: &View, may_replace: bool) -> Result<CommitOutcome> {
        let name = &view.name;
        let base = self.read_view(name).await?;
        let sent = match &base {
            Some(_) if !may_replace => return Err(view::already_exists(name)),
            Some(base) => self.send_replacement(view, &base.metadata).await?,
            None => self.send_creation(view).await?,
        };
        let answer = match sent {
            Ok(answer) => answer,
            Err(NoAnswer::NeverSent(error)) => return Err(error),
            Err(NoAnswer::MayHaveArrived(cause)) => return Ok(CommitOutcome::Unknown(cause)),
        };
        match answer.status.as_u16() {
            200..=299 => Ok(answer.json::<Receipt>().map_or_else(CommitOutcome::Unknown, |_| CommitOutcome::Committed)),
            400 | 404 | 409 if self.has_view_moved(name, base.as_ref()).await? => Ok(CommitOutcome::Conflict),
            400..=407 | 409..=498 | 501 => Err(answer.error().context(format!("cannot save view `{name}`"))),
            _ => Ok(CommitOutcome::Unknown(answer.error())),
        }
    }

    async fn has_view_moved(&self, name: &TableName, base: Option<&ServedView>) -> Result<bool> {
        Ok(self.read_view(name).await?.map(|latest| latest.file) != base.map(|base| base.file.clone()))
    }

    async fn send_creation(&self, view: &View) -> Result<Result<Answer, NoAnswer>> {
        let name = &view.name;
        self.check_serves(CREATE, name)?;
        let metadata = ViewMetadata::new(view)?;
        self.check_folder_in_root(name, &metadata)?;
        let version = metadata.current_version()?;
        let mut body = json!({
            "name": name.name,
            "schema": metadata.schema_json(version.schema_id),
            "view-version": version,
            "properties": metadata.properties,
        });
        // Under a root, the location must be known before the view exists.
        if self.storage.is_confined() {
            let location = self.required_location(name).await?;
            self.check_in_root(&location, &format!("view `{name}`"))?;
            body["location"] = location.into();
        }
        Ok(self.client.send(Method::POST, &self.in_namespace(&name.namespace, "/views"), Some(&body), None).await)
    }

    /// The protocol can require only that it is still the same view. The server applies the steps to its latest state.
    async fn send_replacement(&self, view: &View, base: &ViewMetadata) -> Result<Result<Answer, NoAnswer>> {
        let name = &view.name;
        self.check_serves(REPLACE, name)?;
        let next = base.replaced_by(view)?;
        self.check_folder_in_root(name, &next)?;
        let body = json!({
            "identifier": identifier(name),
            "requirements": [{"type": "assert-view-uuid", "uuid": base.view_uuid}],
            "updates": updates(base, &next)?,
        });
        Ok(self.client.send(Method::POST, &self.client.view_route(name)?, Some(&body), None).await)
    }

    /// The server writes the metadata file wherever the view's properties tell it to.
    fn check_folder_in_root(&self, name: &TableName, metadata: &ViewMetadata) -> Result<()> {
        let Some(folder) = metadata.properties.get(FOLDER_PROPERTY) else { return Ok(()) };
        self.check_in_root(folder, &format!("the `{FOLDER_PROPERTY}` of view `{name}`"))
    }

    pub(super) async fn delete_view(&self, name: &TableName) -> Result<()> {
        let Some(served) = self.get_view(name).await? else { return Err(view::missing(name)) };
        self.check_location_served_in_root(&served, &format!("view `{name}`"))?;
        self.check_serves(DROP, name)?;
        let answer = self.client.send(Method::DELETE, &self.client.view_route(name)?, None, None).await?;
        if answer.status == StatusCode::NOT_FOUND {
            return Err(view::missing(name));
        }
        answer.check().map_err(|error| error.context(format!("the catalog did not drop view `{name}`")))
    }
}

/// The steps from `base` to `next`. Java refuses `LAST_ADDED` after a step that added nothing new.
fn updates(base: &ViewMetadata, next: &ViewMetadata) -> Result<Vec<Value>> {
    let mut updates = vec![json!({"action": "set-properties", "updates": next.properties})];
    let removals: Vec<_> = base.properties.keys().filter(|key| !next.properties.contains_key(*key)).collect();
    if !removals.is_empty() {
        updates.push(json!({"action": "remove-properties", "removals": removals}));
    }
    let mut version = next.current_version()?.clone();
    let mut current_id = version.version_id;
    if base.schema_json(version.schema_id).is_none() {
        updates.push(json!({"action": "add-schema", "schema": next.schema_json(version.schema_id)}));
        version.schema_id = LAST_ADDED;
    }
    if base.versions.iter().all(|known| known.version_id != current_id) {
        updates.push(json!({"action": "add-view-version", "view-version": version}));
        current_id = LAST_ADDED;
    }
    updates.push(json!({"action": "set-current-view-version", "view-version-id": current_id}));
    Ok(updates)
}
