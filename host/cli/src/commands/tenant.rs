use std::path::PathBuf;

use reqwest::Method;
use serac_core::{Result, units};
use serac_lake::Config;
use serde_json::{Map, Value, json};

use crate::client::{OperatorAccess, escaped};
use crate::output::line;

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
    /// Change a tenant's quotas or catalogs
    Set(TenantOptions),
    /// Print a line of JSON for each tenant
    List,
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
        let mut body =
            json!({"quotas": self.quota.iter().map(|(key, value)| (key.clone(), json!(value))).collect::<Map<_, _>>()});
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
        match self.action {
            Action::Add(settings) => {
                let mut body = settings.body()?;
                body["name"] = settings.name.into();
                line(client.post::<Value>("/tenants", body).await?["token"].as_str().unwrap_or_default()).map(drop)
            }
            Action::Set(settings) => {
                let route = format!("/tenants/{}", escaped(&settings.name));
                line(client.send::<Value>(Method::PATCH, &route, None, settings.body()?.to_string().into()).await?)
                    .map(drop)
            }
            Action::List => client.print_list("/tenants", &[]).await,
        }
    }
}
