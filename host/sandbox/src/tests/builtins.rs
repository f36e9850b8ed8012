use std::path::Path;

use arrow::array::BooleanArray;
use sha2::{Digest, Sha256};

use super::*;

/// The files that `scripts/build-guests` records, relative to `root`.
fn collect_sources(root: &Path, path: String, found: &mut Vec<String>) {
    if root.join(&path).is_file() {
        return found.push(path);
    }
    for entry in std::fs::read_dir(root.join(&path)).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name != "tests.rs" && !name.starts_with('.') {
            collect_sources(root, format!("{path}/{name}"), found);
        }
    }
}

#[test]
fn the_committed_builtins_were_built_from_the_present_sources() {
    let root = Path::new("wit/..").canonicalize().unwrap();
    let read = |file: &str| std::fs::read(root.join(file)).unwrap();
    for name in ["cdc", "scd2", "upsert"] {
        let built = format!("host/sandbox/builtins/{name}");
        let guest = format!("guests/{name}");
        let own = [format!("{built}.wasm"), format!("{guest}/Cargo.toml"), format!("{guest}/src")];
        let mut files = Vec::new();
        for path in own.into_iter().chain(["wit".into(), "guest-sdk/src".into()]) {
            collect_sources(&root, path, &mut files);
        }
        files.sort();
        let hashes: String =
            files.iter().map(|file| format!("{}  {file}\n", hex::encode(Sha256::digest(read(file))))).collect();
        assert!(
            hashes.into_bytes() == read(&format!("{built}.sha256")),
            "the sources of builtin:{name} have changed; run scripts/build-guests --builtins"
        );
    }
}

#[test]
fn an_unknown_builtin_is_answered_with_the_known_ones() {
    let message =
        "there is no component builtin:upset; the built-in ones are: builtin:cdc, builtin:scd2, builtin:upsert";
    assert_fails(Component::builtin("upset"), ErrorKind::InvalidComponent, message);
}

#[tokio::test]
async fn upsert_reads_only_the_version_and_returns_no_values() {
    let mut fields = id_and_name();
    fields.push(Field::new("version", DataType::Int64, true));
    let context = context(fields, r#"{"version_column": "VERSION"}"#);
    let upsert = Component::builtin("upsert").unwrap();
    let limits = Limits::default();
    let mut instance = open(&upsert, &context, &limits, &RunLog::new(&limits)).await.unwrap();
    let plan = Plan {
        source_columns: vec![2],
        target_columns: vec![2],
        written_columns: vec![],
        copied_columns: vec![(0, 0), (1, 1), (2, 2)],
        takes_repeats: false,
        takes_unmatched_target: false,
        target_filters: vec![],
    };
    assert_eq!(instance.plan(), &plan);

    let source = longs([2, 2, 2, 2]);
    let target = longs([Some(1), Some(2), None, None]);
    let answer = instance.apply(&batch(&[true, true, true, false], vec![source], vec![target])).await.unwrap();
    let copy = |row, verb| Action { row, verb, copy: true, value_row: None };
    let actions = vec![copy(0, Verb::Update), copy(2, Verb::Update), copy(3, Verb::Insert)];
    assert_eq!(answer, Actions { actions, values: vec![], rejects: vec![], counters: Default::default() });

    let exact = TaskContext { case_sensitive: true, ..context };
    let outcome = open(&upsert, &exact, &limits, &RunLog::new(&limits)).await;
    assert_fails(outcome, ErrorKind::Guest, "component builtin:upsert: the source has no column `VERSION`");
}

#[tokio::test]
async fn upsert_is_told_of_a_change_feed() {
    let mut fields = id_and_name();
    fields.push(Field::new("_change_type", DataType::Utf8, false));
    let context = TaskContext { reads_changes: true, ..context(fields, "{}") };
    let upsert = Component::builtin("upsert").unwrap();
    let limits = Limits::default();
    let mut instance = open(&upsert, &context, &limits, &RunLog::new(&limits)).await.unwrap();
    let source = vec![strings(["delete", "delete"]), longs([1, 2])];
    let answer = instance.apply(&batch(&[false, true], source, vec![])).await.unwrap();
    assert_eq!(answer.actions, [Action { row: 1, verb: Verb::Delete, copy: false, value_row: None }]);
}

#[tokio::test]
async fn scd2_joins_current_rows_only_and_makes_a_version_of_each_repeat() {
    let long = |name| Field::new(name, DataType::Int64, true);
    let period =
        vec![long("at"), long("start_date"), long("end_date"), Field::new("is_current", DataType::Boolean, true)];
    let context = context([id_and_name(), period].concat(), r#"{"time_column": "at"}"#);
    let scd2 = Component::builtin("scd2").unwrap();
    let limits = Limits::default();
    let mut instance = open(&scd2, &context, &limits, &RunLog::new(&limits)).await.unwrap();
    let flags = |flags: &[bool]| Arc::new(BooleanArray::from(flags.to_vec())) as ArrayRef;
    let plan = Plan {
        source_columns: vec![2, 1],
        target_columns: vec![3, 1],
        written_columns: vec![3, 4, 5],
        copied_columns: vec![(0, 0), (1, 1), (2, 2)],
        takes_repeats: true,
        takes_unmatched_target: false,
        target_filters: vec![(5, flags(&[true]))],
    };
    assert_eq!(instance.plan(), &plan);

    let rows = batch(&[true, true], vec![longs([5, 7]), strings(["b", "c"])], vec![longs([1, 1]), strings(["a", "a"])]);
    let answer = instance.apply(&TaskBatch { repeats: Some(vec![false, true].into()), ..rows }).await.unwrap();
    let verbs: Vec<_> = answer.actions.iter().map(|action| (action.row, action.verb, action.copy)).collect();
    assert_eq!(verbs, [(0, Verb::Update, false), (0, Verb::Insert, true), (1, Verb::Insert, true)]);
    assert_eq!(answer.values, [longs([1, 5, 7]), longs([Some(5), Some(7), None]), flags(&[false, false, true])]);
}
