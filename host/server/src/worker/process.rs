//! A worker's process: its environment, its folder, and its end.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use crate::error::{ApiError, Result};
use crate::model::Tenant;
use crate::server::Server;

/// The hidden command that makes the program a worker.
pub const WORK_COMMAND: &str = "work";

/// These say where services are and how to reach them, and none says who is asking.
const ANONYMOUS_VARIABLES: &[&str] = &[
    "ALL_PROXY",
    "AWS_ALLOW_HTTP",
    "AWS_DEFAULT_REGION",
    "AWS_EC2_METADATA_DISABLED",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT",
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_REGION",
    "AZURE_AUTHORITY_HOST",
    "AZURE_STORAGE_ACCOUNT_NAME",
    "AZURE_STORAGE_ENDPOINT",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "LD_LIBRARY_PATH",
    "NO_PROXY",
    "PGSSLMODE",
    "PGSSLROOTCERT",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TZ",
];

/// A worker that waits for its order. Dropping it kills it, with the compiler that it may start.
pub struct Process {
    pub(super) group: Group,
    pub(super) input: ChildStdin,
    pub(super) output: ChildStdout,
    pub(super) errors: ChildStderr,
    folder: TempDir,
}

pub(super) struct Group(Child);

fn is_passed_on(variable: &OsStr, tenant: &Tenant) -> bool {
    let name = variable.to_string_lossy().to_uppercase();
    // Serac's own hold the server's database and the operator's catalogs.
    if tenant.has_cloud_identity { !name.starts_with("SERAC_") } else { ANONYMOUS_VARIABLES.contains(&name.as_str()) }
}

impl Process {
    pub fn start(server: &Server, tenant: &Tenant) -> Result<Self> {
        let cannot_start = |error| ApiError::unavailable(format!("cannot start a worker: {error}"));
        let folder = tempfile::Builder::new().prefix("serac-worker-").tempdir().map_err(cannot_start)?;
        let mut command = Command::new(&server.program);
        // Libraries look in the home for profiles and passwords.
        command.env_clear().env("HOME", folder.path());
        command.envs(std::env::vars_os().filter(|(name, _)| is_passed_on(name, tenant)));
        command.arg0("serac").arg(WORK_COMMAND).env("TMPDIR", folder.path()).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group(command.spawn().map_err(cannot_start)?);
        let (Some(input), Some(output), Some(errors)) =
            (group.0.stdin.take(), group.0.stdout.take(), group.0.stderr.take())
        else {
            return Err(ApiError::internal("a worker has no pipes"));
        };
        Ok(Self { group, input, output, errors, folder })
    }

    /// What is put here goes with the worker, also if the server is killed.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

#[allow(unsafe_code)]
impl Group {
    /// Without privileges a priority can only fall, so a failure is expected, and harmless.
    pub fn set_niceness(&self, niceness: i32) {
        if let Some(id) = self.0.id().filter(|_| niceness > 0) {
            // SAFETY: `setpriority` takes only numbers.
            unsafe { libc::setpriority(libc::PRIO_PGRP, id, niceness) };
        }
    }

    /// A child has an id until it is waited for, and until then no other group can have that number.
    fn kill(&self) {
        if let Some(id) = self.0.id().and_then(|id| libc::pid_t::try_from(id).ok()) {
            // SAFETY: `killpg` takes only numbers.
            unsafe { libc::killpg(id, libc::SIGKILL) };
        }
    }

    pub async fn end(&mut self) {
        self.kill();
        _ = self.0.wait().await;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
