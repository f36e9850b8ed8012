use serac_core::Result;
use serde_json::{Value, json};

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
    /// Make a token, and print it
    Add {
        /// A tenant's admin need not name its own
        #[arg(long, value_name = "NAME")]
        tenant: Option<String>,
        #[arg(long, value_parser = ["read", "write", "admin", "upload", "push"], default_value = "write")]
        role: String,
        /// For managing tenants, instead of for one of them
        #[arg(long, conflicts_with_all = ["tenant", "role"])]
        operator: bool,
        /// What it is for
        #[arg(long, default_value = "")]
        label: String,
        /// Such as 30d. Without it, the token lasts until it is revoked
        #[arg(long, value_name = "DURATION")]
        expires_in: Option<String>,
    },
    /// Print a line of JSON for each token, without its secret
    List {
        #[arg(long, value_name = "NAME")]
        tenant: Option<String>,
    },
    /// Revoke the token with this id
    Revoke { id: String },
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let client = self.access.client().await?;
        match self.action {
            Action::Add { tenant, role, operator, label, expires_in } => {
                let role = if operator { "operator" } else { &role };
                let body = json!({"tenant": tenant, "role": role, "label": label, "expires_in": expires_in});
                line(client.post::<Value>("/tokens", body).await?["token"].as_str().unwrap_or_default()).map(drop)
            }
            Action::List { tenant } => client.print_list("/tokens", &[("tenant", tenant.as_deref())]).await,
            Action::Revoke { id } => client.delete(&format!("/tokens/{}", escaped(&id))).await,
        }
    }
}
