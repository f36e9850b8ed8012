use serac_core::Result;
use serac_server::Loaded;
use serac_server::protocol::{KeyedWrite, PushJob};
use serac_source::files::{Body, Pushed, load_key};
use serac_sql::Session;

use crate::worker::Worker;

impl Worker {
    pub async fn push(&self, job: PushJob) -> Result<Loaded> {
        let PushJob { table, body, content_type, query, key, earlier } = job;
        let Pushed { files, options } = Body { path: body, content_type, query }.open().await?;
        let key = load_key(key.as_deref(), &table, &files, &options).await?;
        if let Some((key, earlier)) = key.as_ref().zip(earlier.first()) {
            key.check_repeats(&earlier.request)?;
            return Ok(Loaded {
                rows: earlier.changed.unwrap_or_default().inserted,
                repeated: true,
                notices: Vec::new(),
            });
        }

        let meter = self.new_meter();
        let rows = Session::new(&self.engine).load(&table, files, &options, key.clone(), &meter).await?;
        if !meter.is_repeated() {
            self.count_rows(&rows, true);
        }
        if let Some(key) = key {
            self.report_commit(KeyedWrite { request: key.request, number: 0, changed: Some(rows) }).await;
        }
        Ok(Loaded { rows: rows.inserted, repeated: meter.is_repeated(), notices: meter.notices() })
    }
}
