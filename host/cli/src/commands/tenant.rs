use std::collections::BTreeMap;
use std::path::PathBuf;

use reqwest::Method;
use serac_core::{Error, Result, units};
use serac_lake::{Config, Grants};
use serde_json::{Value, json};

use crate::client::{OperatorAccess, escaped};
use crate::output::line;
use crate::variables;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    access: OperatorAccess,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a tenant, and print an admin's token
    Add(TenantOptions),
    /// Change a tenant's quotas, ceilings, catalogs or grants
    Set(TenantOptions),
    /// Print a line of JSON for each tenant
    List,
    /// Refuse a tenant's requests, end its work, and start none of its workloads
    Suspend { name: String },
    /// Let a suspended tenant work again
    Resume { name: String },
    /// Delete a tenant with its tokens, secrets, components, workloads and runs
    Delete {
        name: String,
        /// Also delete its tables, every file below its own catalogs' roots, and its replication slots
        #[arg(long)]
        purge: bool,
        /// Confirm it, since it cannot be undone
        #[arg(long)]
        yes: bool,
    },
}

#[derive(clap::Args)]
struct TenantOptions {
    name: String,
    /// Such as concurrent_runs=4 or memory_bytes=512MB
    #[arg(long, value_name = "KEY=VALUE", value_parser = quota)]
    quota: Vec<(String, u64)>,
    /// A file of [catalog.NAME] sections, which become all the catalogs that the tenant is given
    #[arg(long, value_name = "FILE")]
    catalogs: Option<PathBuf>,
    /// A file of [connection.NAME], [prefix.NAME] and [catalog.NAME] sections, which become all that it may read besides
    #[arg(long, value_name = "FILE")]
    grants: Option<PathBuf>,
    /// A ceiling for its tasks' `limits`, such as memory=256MB. With no value, it is removed
    #[arg(long, value_name = "KEY=VALUE", value_parser = variables::parse)]
    limit: Vec<(String, String)>,
    /// Whether it may use the server's own cloud credentials where it has no keys
    #[arg(long, value_name = "BOOL")]
    cloud_identity: Option<bool>,
}

fn quota(text: &str) -> Result<(String, u64), String> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
    let number = match value.parse() {
        Err(_) if key.ends_with("_bytes") => units::size(value)? as u64,
        number => number.map_err(|_| format!("`{value}` is not a whole number"))?,
    };
    Ok((key.into(), number))
}

impl TenantOptions {
    fn body(&self) -> Result<Value> {
        let mut body = json!({
            "quotas": self.quota.iter().cloned().collect::<BTreeMap<_, _>>(),
            "limits": self.limit.iter().cloned().collect::<BTreeMap<_, _>>(),
            "cloud_identity": self.cloud_identity,
        });
        if let Some(path) = &self.grants {
            let grants = Grants::from_toml(&serac_ingest::read_text(path)?);
            body["grants"] = json!(grants.map_err(|error| error.context(path.display()))?);
        }
        if let Some(path) = &self.catalogs {
            let sections = Config::catalog_sections(&serac_ingest::read_text(path)?);
            body["catalogs"] = json!(sections.map_err(|error| error.context(path.display()))?);
        }
        Ok(body)
    }
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let client = self.access.client().await?;
        let route = |name: &str| format!("/tenants/{}", escaped(name));
        let act = async |name: &str, verb: &str| {
            line(client.post::<Value>(&format!("{}/{verb}", route(name)), json!({})).await?).map(drop)
        };
        match self.action {
            Action::Add(settings) => {
                let mut body = settings.body()?;
                body["name"] = settings.name.into();
                line(client.post::<Value>("/tenants", body).await?["token"].as_str().unwrap_or_default()).map(drop)
            }
            Action::Set(settings) => {
                let body = settings.body()?.to_string();
                line(client.send::<Value>(Method::PATCH, &route(&settings.name), None, body.into()).await?).map(drop)
            }
            Action::List => client.print_list("/tenants", &[]).await,
            Action::Suspend { name } => act(&name, "suspend").await,
            Action::Resume { name } => act(&name, "resume").await,
            Action::Delete { name, yes: false, .. } => {
                Err(Error::invalid(format!("deleting the tenant `{name}` cannot be undone; confirm it with --yes")))
            }
            Action::Delete { name, purge, .. } => client.delete(&format!("{}?purge={purge}", route(&name))).await,
        }
    }
}
