use serac_core::Result;

use crate::client::Database;
use crate::{home, logging, signals};

#[derive(clap::Args)]
pub struct Arguments {
    /// It speaks plain HTTP, so beyond this machine put it behind a proxy with TLS
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8420")]
    listen: String,
    #[command(flatten)]
    database: Database,
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        logging::start_server_log();
        std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "internal error")));
        serac_server::serve(home::server(self.database.database)?, &self.listen, &signals::cancellation()?).await
    }
}
