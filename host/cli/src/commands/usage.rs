use serac_core::Result;

use crate::client::OperatorAccess;
use crate::output::line;

const COLUMNS: &str = "tenant,day,runs_succeeded,runs_failed,runs_cancelled,queries,rows_read,rows_written,\
                       bytes_read,bytes_written,sandbox_ms,compute_ms,stored_bytes";

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// The first day, in UTC, such as 2026-01-01
    #[arg(long, value_name = "DAY")]
    from: Option<String>,
    /// The last day
    #[arg(long, value_name = "DAY")]
    to: Option<String>,
    #[command(flatten)]
    access: OperatorAccess,
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let filters = [("tenant", self.tenant.as_deref()), ("from", self.from.as_deref()), ("to", self.to.as_deref())];
        let days = self.access.client().await?.list("/usage", &filters).await?;
        line(COLUMNS)?;
        for day in days {
            // No name, day or number needs quotes.
            line(
                COLUMNS.split(',').map(|column| day[column].to_string().replace('"', "")).collect::<Vec<_>>().join(","),
            )?;
        }
        Ok(())
    }
}
