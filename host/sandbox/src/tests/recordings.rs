use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::samples::{all_fields, random_array};
use super::*;

async fn record(context: &TaskContext, rows: &TaskBatch) -> (Vec<u8>, Result<Actions>) {
    let mut instance = open_test_guest(context).await.unwrap();
    (Recording::new(context, 0, instance.plan(), rows).unwrap().to_bytes(), instance.apply(rows).await)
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

#[tokio::test]
async fn another_build_may_read_fewer_columns_but_no_more() {
    let context = context(id_and_name(), &mode("echo"));
    let plan = open_test_guest(&context).await.unwrap().plan().clone();
    let recorded = |source_columns, source| {
        Recording::new(&context, 0, &Plan { source_columns, ..plan.clone() }, &batch(&[true], source, vec![])).unwrap()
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
    later[12] = 2;
    assert_fails(Recording::from_bytes(&later), ErrorKind::Host, "has format 2, and this Serac reads 1");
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
    let (mut replayed, mut refused) = (0, 0);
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
