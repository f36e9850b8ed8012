use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serac_core::Result;

use super::sql::Procedure;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("tables").required(true).args(["table", "namespace", "all"])))]
pub struct Arguments {
    /// A table, which is taken with its side tables
    table: Option<String>,
    /// Every table in this namespace
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// Every table in every catalog
    #[arg(long)]
    all: bool,
    /// Expire snapshots that are older than this, such as 7d. The default is each table's own retention
    #[arg(long, value_name = "DURATION")]
    expire_after: Option<String>,
    /// Keep this many snapshots whatever their age; without --expire-after, only those
    #[arg(long, value_name = "N")]
    keep_snapshots: Option<NonZeroUsize>,
    #[command(flatten)]
    procedure: Procedure,
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let arguments = [
            ("table", self.table),
            ("namespace", self.namespace),
            ("expire_after", self.expire_after),
            ("keep_snapshots", self.keep_snapshots.map(|count| count.to_string())),
        ];
        let given: BTreeMap<_, _> =
            arguments.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
        self.procedure.call("maintain", given).await
    }
}
