//! The SQL task, the component and a model in memory agree on seeded random histories.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::support::{Lake, seeds, workload};

const COLUMNS: &str = "(id BIGINT, version INT, note STRING)";
const TRACK: &str = "track.table = 's'\nlatest = { key = 'id', by = 'version' }";
const MERGE: &str = "MERGE INTO by_sql t USING s ON t.id = s.id
    WHEN MATCHED AND s.version > t.version THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";

#[derive(Clone)]
struct Row {
    id: Option<u32>,
    version: u32,
    /// Different in every row, so that it shows which of two equal versions won.
    note: usize,
}

impl Row {
    fn cells(&self, separator: &str) -> String {
        [self.id.map_or("NULL".into(), |id| id.to_string()), self.version.to_string(), self.note.to_string()]
            .join(separator)
    }
}

#[derive(Default)]
struct Model {
    keyed: BTreeMap<u32, Row>,
    keyless: Vec<Row>,
}

impl Model {
    /// Within an interval the last of the highest versions wins. Against the target, only a higher version does.
    fn apply(&mut self, interval: Vec<Row>) {
        let mut latest: BTreeMap<u32, Row> = BTreeMap::new();
        for row in interval {
            match row.id {
                None => self.keyless.push(row),
                Some(id) if latest.get(&id).is_none_or(|best| row.version >= best.version) => {
                    _ = latest.insert(id, row)
                }
                Some(_) => {}
            }
        }
        latest.retain(|id, row| self.keyed.get(id).is_none_or(|stored| row.version > stored.version));
        self.keyed.extend(latest);
    }

    fn rows(&self) -> Vec<String> {
        let mut rows: Vec<_> = self.keyed.values().chain(&self.keyless).map(|row| row.cells(" ")).collect();
        rows.sort();
        rows
    }
}

fn layout(random: &mut StdRng) -> String {
    let shape =
        ["", "PARTITIONED BY (bucket(3, id))", "PARTITIONED BY (version)", "CLUSTER BY (id)"].choose(random).unwrap();
    let mode = ["", ", 'write.merge.mode' = 'merge-on-read'", ", 'write.merge.mode' = 'copy-on-write'"]
        .choose(random)
        .unwrap();
    format!("{shape} TBLPROPERTIES ('format-version' = '{}'{mode})", random.random_range(2..=3))
}

#[tokio::test(flavor = "multi_thread")]
async fn sql_and_the_component_agree_with_the_model() {
    let by_sql = workload(&format!("{TRACK}\nsql = '''{MERGE}'''"));
    let by_component = workload(&format!(
        "{TRACK}\ncomponent = 'builtin:upsert'\ntarget = 'by_component'\non = 'id'\nconfig.version_column = 'version'"
    ));
    for seed in seeds(12) {
        let random = &mut StdRng::seed_from_u64(seed);
        let first = layout(random);
        let second = layout(random);
        let lake = Lake::with(&format!("CREATE TABLE s {COLUMNS}; CREATE TABLE by_sql {COLUMNS} {first}; CREATE TABLE by_component {COLUMNS} {second}")).await;
        let mut model = Model::default();
        let mut notes = 0..;
        let keys = *[3, 20, 200].choose(random).unwrap();
        // The component gives what a run after each commit would.
        let mut commit_by_commit = Model::default();
        for run in 0..6 {
            let mut interval = Vec::new();
            for _ in 0..random.random_range(0..4) {
                let count = random.random_range(1..40);
                let mut rows = Vec::new();
                for note in notes.by_ref().take(count) {
                    let id = random.random_bool(0.9).then(|| random.random_range(0..keys));
                    rows.push(Row { id, version: random.random_range(0..run + 3), note });
                }
                let values: Vec<_> = rows.iter().map(|row| format!("({})", row.cells(", "))).collect();
                lake.sql(&format!("INSERT INTO s VALUES {}", values.join(", "))).await;
                commit_by_commit.apply(rows.clone());
                interval.extend(rows);
            }
            model.apply(interval);
            assert_eq!(lake.run(&by_sql).await.rows, lake.run(&by_component).await.rows, "seed {seed}, run {run}");
            assert_eq!(lake.rows("by_sql").await, model.rows(), "seed {seed}, run {run}");
            assert_eq!(lake.rows("by_component").await, commit_by_commit.rows(), "seed {seed}, run {run}");
        }
    }
}
