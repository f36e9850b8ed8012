use std::path::PathBuf;

use serac_core::Result;
use serac_server::TlsFiles;

use crate::client::Database;
use crate::{home, logging, signals};

#[derive(clap::Args)]
pub struct Arguments {
    /// Beyond this machine, give it a certificate, or put it behind a proxy with TLS
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8420")]
    listen: String,
    /// Serve HTTPS with the certificate chain in this PEM file, which is read again when it changes
    #[arg(long, env = "SERAC_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "SERAC_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    #[command(flatten)]
    database: Database,
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        logging::start_server_log();
        std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "internal error")));
        let tls = self.tls_cert.zip(self.tls_key).map(|(certificate, key)| TlsFiles { certificate, key });
        serac_server::serve(home::server(self.database.database)?, &self.listen, tls, &signals::cancellation()?).await
    }
}
