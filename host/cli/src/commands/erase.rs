use serac_core::Result;

use super::sql::Procedure;

#[derive(clap::Args)]
pub struct Arguments {
    table: String,
    /// A SQL condition for the rows to erase
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    condition: String,
    /// Say how many rows and which history would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    procedure: Procedure,
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let arguments = [("table", self.table), ("where", self.condition), ("dry_run", self.dry_run.to_string())];
        self.procedure.call("erase", arguments.map(|(name, value)| (name.into(), value)).into()).await
    }
}
