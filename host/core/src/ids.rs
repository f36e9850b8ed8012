use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

/// Serialized as a string, because many JSON readers round 64-bit numbers.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize, ToSchema)]
#[schema(value_type = String)]
#[serde(into = "String", try_from = "String")]
pub struct SnapshotId(pub i64);

impl SnapshotId {
    pub fn random() -> Self {
        Self(rand::random_range(1..=i64::MAX))
    }
}

impl fmt::Display for SnapshotId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for SnapshotId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("`{text}` is not a snapshot id"))
    }
}

impl From<SnapshotId> for String {
    fn from(id: SnapshotId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for SnapshotId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Whose progress it is.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct TaskId {
    pub workload: String,
    pub task: String,
}

/// Different ids never give the same text.
impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escaped = |part: &str| part.replace('%', "%25").replace('/', "%2F");
        write!(f, "{}/{}", escaped(&self.workload), escaped(&self.task))
    }
}

impl TaskId {
    /// From the text that it is shown as.
    pub fn parse(text: &str) -> Self {
        let plain = |part: &str| part.replace("%2F", "/").replace("%25", "%");
        let (workload, task) = text.split_once('/').unwrap_or((text, ""));
        Self { workload: plain(workload), task: plain(task) }
    }
}

/// A position in PostgreSQL's log, as PostgreSQL writes it.
pub fn lsn_text(lsn: i64) -> String {
    format!("{:X}/{:X}", lsn >> 32, lsn & 0xFFFF_FFFF)
}

/// Ids sort by the time at which they were made.
pub fn new_run_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// `sha256:` and the hash of the bytes, in hexadecimal.
pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// The same, of all that is left to read.
pub fn digest_of_reader(mut reader: impl std::io::Read) -> std::io::Result<String> {
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 18];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(format!("sha256:{}", hex::encode(hasher.finalize()))),
            count => hasher.update(&buffer[..count]),
        }
    }
}
