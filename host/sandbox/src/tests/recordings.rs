use std::os::unix::fs::PermissionsExt;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::samples::{all_fields, random_array};
use super::*;
use crate::Seed;

async fn record(context: &TaskContext, rows: &TaskBatch) -> (Vec<u8>, Result<Actions>) {
    let mut instance = open_test_guest(context).await.unwrap();
    (Recording::new(context, instance.seed(), instance.plan(), rows).unwrap().to_bytes(), instance.apply(rows).await)
}

async fn replay(component: &Component, bytes: &[u8]) -> Result<Actions> {
    let limits = Limits::default();
    Recording::from_bytes(bytes)?.replay(&SANDBOX.compile(component, &limits).await?, &RunLog::new(&limits)).await
}

async fn every_type(rows: usize) -> (Vec<u8>, Actions) {
    let mut random = StdRng::seed_from_u64(5);
    let source = all_fields().iter().map(|field| random_array(field, rows, &mut random)).collect();
    let matched: Vec<bool> = (0..rows).map(|_| random.random()).collect();
    let (bytes, answer) = record(&context(all_fields(), &mode("echo")), &batch(&matched, source, vec![])).await;
    (bytes, answer.unwrap())
}

#[tokio::test]
async fn a_replayed_batch_of_every_type_gets_the_same_answer() {
    let (bytes, original) = every_type(30).await;
    let recording = Recording::from_bytes(&bytes).unwrap();
    assert_eq!((recording.rows(), recording.to_bytes()), (30, bytes.clone()));
    let replayed = replay(&TEST_GUEST, &bytes).await.unwrap();
    assert_eq!(replayed.actions, original.actions);
    let buffers = |values: &[ArrayRef], fields: &[_]| crate::columns::encode_columns(values, fields, 30, None).unwrap();
    let fields = recording.context().target.fields();
    assert_eq!(buffers(&replayed.values, fields), buffers(&original.values, fields));
}

#[tokio::test]
async fn a_replayed_batch_fails_as_it_did() {
    let fields = [("id", DataType::Int64), ("n", DataType::Int64), ("odd", DataType::Int8)];
    let context =
        context(fields.map(|(name, data_type)| Field::new(name, data_type, false)).to_vec(), &mode("sum-repeats"));
    let mut rows = batch(&[true, true, false], vec![longs([1, 1, 1])], vec![longs([i64::MAX - 1; 3])]);
    rows.repeats = Some(vec![false, true, false].into());
    let (bytes, original) = record(&context, &rows).await;
    for outcome in [original, replay(&TEST_GUEST, &bytes).await] {
        assert_fails(outcome, ErrorKind::Guest, "component test-guest: the sum of n overflows");
    }
}

/// What the test guest logs as it replays a batch.
async fn replayed_log(guest: &Component, bytes: &[u8]) -> String {
    let limits = Limits::default();
    let task = SANDBOX.compile(guest, &limits).await.unwrap();
    let log = RunLog::new(&limits);
    Recording::from_bytes(bytes).unwrap().replay(&task, &log).await.unwrap();
    log.text()
}

#[tokio::test]
async fn a_saved_batch_is_private_and_replays_its_random_numbers() {
    let context = context(id_and_name(), &mode("look-around"));
    let limits = Limits::default();
    let log = RunLog::new(&limits);
    let rows = batch(&[true], vec![], vec![]);
    let mut instance = open(&TEST_GUEST, &context, &limits, &log).await.unwrap();
    instance.apply(&rows).await.unwrap();
    assert!(log.text().contains("random: "));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved.batch");
    Recording::new(&context, instance.seed(), instance.plan(), &rows).unwrap().save(&path).unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    assert_eq!(replayed_log(&TEST_GUEST, &std::fs::read(path).unwrap()).await, log.text());
}

#[tokio::test]
async fn a_batch_of_format_1_replays_the_random_numbers_that_it_had() {
    let guest = Component::new("frozen", include_bytes!("../../compat/task-1.0.0.wasm").to_vec());
    let log = replayed_log(&guest, include_bytes!("../../compat/format-1.batch")).await;
    assert!(log.contains("random: 16323026884426125818\n"), "{log}");
}

#[tokio::test]
async fn another_build_may_read_fewer_columns_but_no_more() {
    let context = context(id_and_name(), &mode("echo"));
    let plan = open_test_guest(&context).await.unwrap().plan().clone();
    let recorded = |source_columns, source| {
        let plan = Plan { source_columns, ..plan.clone() };
        Recording::new(&context, &Seed::fresh(), &plan, &batch(&[true], source, vec![])).unwrap()
    };
    let reordered = recorded(vec![1, 0], vec![strings(["a"]), longs([1])]).to_bytes();
    assert_eq!(replay(&TEST_GUEST, &reordered).await.unwrap().values, [longs([1]), strings(["a"])]);
    let outcome = replay(&TEST_GUEST, &recorded(vec![0], vec![longs([1])]).to_bytes()).await;
    assert_fails(outcome, ErrorKind::Unsupported, "it reads `name`, which the recorded component did not");
}

#[tokio::test]
async fn a_damaged_recording_is_refused() {
    let (sound, _) = every_type(2).await;
    assert_fails(Recording::from_bytes(b"id,name"), ErrorKind::Host, "not a batch that Serac saved");
    let mut later = sound.clone();
    later[12] = 3;
    assert_fails(Recording::from_bytes(&later), ErrorKind::Host, "has format 3, and this Serac reads up to 2");
    for place in (20..sound.len()).step_by(7) {
        let mut flipped = sound.clone();
        flipped[place] ^= 4;
        for bytes in [&flipped, &sound[..place]] {
            assert_fails(Recording::from_bytes(bytes), ErrorKind::Host, "damaged or cut short");
        }
    }
}

#[tokio::test]
async fn damage_under_a_right_checksum_never_harms_the_host() {
    let (sound, _) = every_type(2).await;
    let mut random = StdRng::seed_from_u64(6);
    let mut replayed = 0;
    let mut refused = 0;
    for _ in 0..500 {
        let mut bytes = sound[..sound.len() - 4].to_vec();
        let place = random.random_range(20..bytes.len());
        bytes[place] = random.random();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        match replay(&TEST_GUEST, &bytes).await {
            Ok(_) => replayed += 1,
            Err(_) => refused += 1,
        }
    }
    assert!(replayed > 20 && refused > 20, "{replayed} replayed and {refused} refused");
}
