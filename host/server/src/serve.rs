//! Listening, and stopping in good order.

use std::fs::{File, TryLockError};
use std::time::Duration;

use hyper_util::server::graceful::GracefulShutdown;
use serac_core::{Cancellation, Error, Result};
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;

use crate::connection::Connection;
use crate::server::{Options, Server};
use crate::store::Window;
use crate::tls::{Tls, TlsFiles};
use crate::{api, scheduler};

/// For putting runs back, and for the last answers.
const LAST_MOMENTS: Duration = Duration::from_secs(5);
/// Out of file descriptors, accepting fails again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves until `stop`. Then open requests and runs get `shutdown_grace` to finish, and the other runs stay queued.
pub async fn serve(options: Options, address: &str, tls: Option<TlsFiles>, stop: &Cancellation) -> Result<()> {
    let mut tls = tls.map(Tls::open).transpose()?;
    let server = Server::open(options).await?;
    let _alone = if server.store.is_shared() { None } else { Some(lock_home(&server)?) };
    let cannot_listen = |error| Error::invalid(format!("cannot listen on {address}: {error}"));
    let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
    let tracker = TaskTracker::new();
    let connections = GracefulShutdown::new();
    scheduler::start(&server, &tracker).await?;
    let router = api::router(&server);
    let bound = listener.local_addr().map_err(cannot_listen)?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    tracing::info!(address = %bound, console = format!("{scheme}://{bound}/"), "listening");
    if server.store.read().await?.tenants(Window { after: "", limit: 1 }).await?.is_empty() {
        tracing::info!("there is no tenant yet; `serac tenant add NAME` makes one, and prints its token");
    }
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = stop.cancelled() => break,
        };
        match accepted {
            Ok((stream, _)) => {
                let connection = Connection {
                    router: router.clone(),
                    tls: tls.as_mut().map(Tls::acceptor),
                    stall_timeout: server.settings.stall_timeout,
                    watcher: connections.watcher(),
                };
                tokio::spawn(connection.serve(stream));
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
    drop(listener);
    tracing::info!("stopping");
    server.events.draining.cancel();
    tracker.close();
    let runs = async {
        _ = tokio::time::timeout(server.settings.shutdown_grace, tracker.wait()).await;
        server.events.halted.cancel();
        tracker.wait().await;
        scheduler::record_owed_usage(&server).await;
    };
    let all = async { tokio::join!(runs, connections.shutdown()) };
    _ = tokio::time::timeout(server.settings.shutdown_grace + LAST_MOMENTS, all).await;
    tracing::info!("stopped");
    Ok(())
}

/// The system lets go of the lock when the process ends, however it ends.
fn lock_home(server: &Server) -> Result<File> {
    let path = server.home.join("server.lock");
    let cannot_lock = |error| Error::invalid(format!("cannot lock {}: {error}", path.display()));
    let file = File::create(&path).map_err(cannot_lock)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(cannot_lock(error)),
        Err(TryLockError::WouldBlock) => Err(Error::invalid(format!(
            "another server is using {}; several servers need PostgreSQL, by --database",
            server.home.display()
        ))),
    }
}
