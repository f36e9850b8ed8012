//! What routes and the scheduler share.

use std::path::PathBuf;
use std::sync::Arc;

use serac_core::Result;
use serac_core::cluster::Access;
use serac_lake::Config;
use tokio::sync::{Notify, broadcast};
use tokio_util::sync::CancellationToken;

use crate::load::Load;
use crate::settings::ServerSettings;
use crate::store::Store;

/// How far a listener may fall behind. One that misses an event finds out at its next look at the database.
const EVENTS_KEPT: usize = 1024;

pub struct Options {
    /// Of it, the server uses the home, the cache's size and its own sections. Tenants never see its catalogs.
    pub config: Config,
    /// A PostgreSQL URL. Without it, SQLite in the home.
    pub database: Option<String>,
    /// Holds the key under which the database's secrets are encrypted. It is made if the database has none yet.
    pub key_file: PathBuf,
    /// Acts as a worker when it is given [`WORK_COMMAND`](crate::WORK_COMMAND).
    pub program: PathBuf,
    /// Where compiled components are kept.
    pub compiled: PathBuf,
    /// Fails if the program cannot use this cluster.
    pub check_cluster: fn(&Access) -> Result<()>,
}

pub struct Server {
    pub home: PathBuf,
    pub cache_bytes: u64,
    pub key_file: PathBuf,
    pub program: PathBuf,
    pub compiled: PathBuf,
    pub settings: ServerSettings,
    pub store: Store,
    pub load: Arc<Load>,
    pub events: Events,
}

/// Hints that save waiting for the next look at the database. Other servers get none, and nothing depends on them.
pub struct Events {
    pub queue_changed: Notify,
    /// The id of a run that has finished, or should be cancelled.
    pub run_changed: broadcast::Sender<String>,
    /// A tenant that has written to a table.
    pub tables_changed: broadcast::Sender<String>,
    /// No further run starts.
    pub draining: CancellationToken,
    /// Runs that are still going are put back in the queue.
    pub halted: CancellationToken,
}

impl Server {
    pub async fn open(
        Options { config, database, key_file, program, compiled, check_cluster }: Options,
    ) -> Result<Arc<Self>> {
        let settings = ServerSettings::of(&config)?;
        for pool in settings.compute.values() {
            if let Some(cluster) = &pool.cluster {
                check_cluster(cluster)
                    .map_err(|error| error.context(format!("serac.toml, [compute.{}]", pool.name)))?;
            }
        }
        Ok(Arc::new(Self {
            settings,
            store: Store::open(&config.home, database.as_deref(), &key_file).await?,
            home: config.home,
            cache_bytes: config.cache_bytes,
            key_file,
            program,
            compiled,
            load: Arc::default(),
            events: Events {
                queue_changed: Notify::new(),
                run_changed: broadcast::Sender::new(EVENTS_KEPT),
                tables_changed: broadcast::Sender::new(EVENTS_KEPT),
                draining: CancellationToken::new(),
                halted: CancellationToken::new(),
            },
        }))
    }
}

impl Events {
    pub fn runs_changed<'a>(&self, ids: impl IntoIterator<Item = &'a String>) {
        self.queue_changed.notify_one();
        ids.into_iter().for_each(|id| _ = self.run_changed.send(id.clone()));
    }
}

/// Returns when the run is named, or after `patience`.
pub async fn next_change(changes: &mut broadcast::Receiver<String>, id: &str, patience: std::time::Duration) {
    let named = async { while changes.recv().await.is_ok_and(|changed| changed != id) {} };
    _ = tokio::time::timeout(patience, named).await;
}
