//! Saves idle tenants their workers. While a tenant's workloads and their catalogs stay as they are, so do its sources.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::join_all;
use serac_core::lock;
use serac_lake::Pulse;

use crate::model::{Catalogs, Standings, Watch};

/// A catalog that takes longer gets a worker, which says what is wrong with it.
const PULSE_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct QuietTenants(Mutex<HashMap<String, Arc<Look>>>);

/// What held just before a look at a tenant's sources.
pub(super) struct Look {
    edits: i64,
    least: Watch,
    /// With each one's name and reading. Which catalogs matter is known only from the look before.
    pulses: Vec<(String, Pulse, Option<String>)>,
    /// Those that the look turned out to depend on.
    catalogs: BTreeSet<String>,
    /// Until when it stands, if nothing changes.
    until: Option<Instant>,
}

async fn read(pulse: &Pulse) -> Option<String> {
    tokio::time::timeout(PULSE_TIME, pulse.read()).await.ok()?
}

impl QuietTenants {
    fn last_look(&self, tenant: &str) -> Option<Arc<Look>> {
        lock(&self.0).get(tenant).cloned()
    }

    /// Of tenants with their counts of edits, those for which a look could find something new.
    pub async fn stirred(&self, tenants: Vec<(String, i64)>, least: Watch) -> Vec<String> {
        if least == Watch::ForLag {
            let watched: BTreeSet<_> = tenants.iter().map(|(name, _)| name).collect();
            lock(&self.0).retain(|name, _| watched.contains(name));
        }
        let if_stirred = async |(name, edits): (String, i64)| {
            let is_quiet = match self.last_look(&name) {
                Some(look) => look.still_holds(edits, least).await,
                None => false,
            };
            (!is_quiet).then_some(name)
        };
        join_all(tenants.into_iter().map(if_stirred)).await.into_iter().flatten().collect()
    }

    pub async fn begin_look(&self, tenant: &str, catalogs: &Catalogs, edits: i64, least: Watch) -> Look {
        let mut pulses = Vec::new();
        let last = self.last_look(tenant);
        for name in last.iter().flat_map(|last| &last.catalogs) {
            if let Some(pulse) = catalogs.get(name).and_then(|keys| Pulse::of(name, keys)) {
                let reading = read(&pulse).await;
                pulses.push((name.clone(), pulse, reading));
            }
        }
        Look { edits, least, pulses, catalogs: BTreeSet::new(), until: None }
    }

    /// `rest` is how long the workloads can do without another look.
    pub fn end_look(&self, tenant: &str, mut look: Look, all: &[Standings], rest: Duration) {
        let tracking = all
            .iter()
            .flat_map(|standings| &standings.tasks)
            .filter(|task| task.source.is_some() || task.error.is_some());
        let tables: Vec<_> = tracking.flat_map(|task| task.tables()).collect();
        look.catalogs = tables.iter().copied().flatten().map(|table| table.catalog.clone()).collect();
        look.pulses.retain(|(name, _, reading)| reading.is_some() && look.catalogs.contains(name));
        // Files, Delta tables and databases change without a sign in any catalog.
        let is_covered = tables.iter().all(|table| table.is_some()) && look.pulses.len() == look.catalogs.len();
        look.until = is_covered.then(|| Instant::now() + rest);
        lock(&self.0).insert(tenant.into(), look.into());
    }
}

impl Look {
    async fn still_holds(&self, edits: i64, least: Watch) -> bool {
        if self.edits != edits || self.least > least || self.until.is_none_or(|until| until <= Instant::now()) {
            return false;
        }
        for (_, pulse, reading) in &self.pulses {
            if read(pulse).await != *reading {
                return false;
            }
        }
        true
    }
}
