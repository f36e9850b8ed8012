use std::path::Path;

use sha2::{Digest, Sha256};

use super::*;
use crate::component::hex;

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
fn the_committed_upsert_was_built_from_the_present_sources() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("wit/..").canonicalize().unwrap();
    let mut files = Vec::new();
    for path in
        ["host/sandbox/builtins/upsert.wasm", "wit", "guest-sdk/src", "guests/upsert/Cargo.toml", "guests/upsert/src"]
    {
        collect_sources(&root, path.into(), &mut files);
    }
    files.sort();
    let line = |file: &String| format!("{}  {file}\n", hex(&Sha256::digest(std::fs::read(root.join(file)).unwrap())));
    assert!(
        files.iter().map(line).collect::<String>() == include_str!("../../builtins/upsert.sha256"),
        "the sources of builtin:upsert have changed; run scripts/build-guests --builtins"
    );
}

#[test]
fn an_unknown_builtin_is_answered_with_the_known_ones() {
    let message = "there is no component builtin:upset; the built-in ones are: builtin:upsert";
    assert_fails(Component::builtin("upset"), ErrorKind::InvalidComponent, message);
}

#[tokio::test]
async fn upsert_reads_only_the_version_and_returns_no_values() {
    let mut fields = id_and_name();
    fields.push(Field::new("version", DataType::Int64, true));
    let context = context(fields, r#"{"version_column": "VERSION"}"#);
    let (upsert, limits) = (Component::builtin("upsert").unwrap(), Limits::default());
    let mut instance = open(&upsert, &context, &limits, &RunLog::new(&limits)).await.unwrap();
    let plan = Plan {
        source_columns: vec![2],
        target_columns: vec![2],
        written_columns: vec![],
        copied_columns: vec![(0, 0), (1, 1), (2, 2)],
        takes_repeats: false,
        target_filters: vec![],
    };
    assert_eq!(instance.plan(), &plan);

    let (source, target) = (longs([2, 2, 2, 2]), longs([Some(1), Some(2), None, None]));
    let answer = instance.apply(&batch(&[true, true, true, false], vec![source], vec![target])).await.unwrap();
    let copy = |row, verb| Action { row, verb, copy: true, value_row: None };
    let actions = vec![copy(0, Verb::Update), copy(3, Verb::Insert)];
    assert_eq!(answer, Actions { actions, values: vec![], rejects: vec![] });

    let exact = TaskContext { case_sensitive: true, ..context };
    let outcome = open(&upsert, &exact, &limits, &RunLog::new(&limits)).await;
    assert_fails(outcome, ErrorKind::Guest, "component builtin:upsert: the source has no column `VERSION`");
}

#[tokio::test]
async fn upsert_is_told_of_a_change_feed() {
    let mut fields = id_and_name();
    fields.push(Field::new("_change_type", DataType::Utf8, false));
    let context = TaskContext { reads_changes: true, ..context(fields, "{}") };
    let (upsert, limits) = (Component::builtin("upsert").unwrap(), Limits::default());
    let mut instance = open(&upsert, &context, &limits, &RunLog::new(&limits)).await.unwrap();
    let answer = instance.apply(&batch(&[false, true], vec![strings(["delete", "delete"])], vec![])).await.unwrap();
    assert_eq!(answer.actions, [Action { row: 1, verb: Verb::Delete, copy: false, value_row: None }]);
}
