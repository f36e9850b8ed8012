//! Tests through the public API, most of them with the guest in `guests/test-guest`.

mod answers;
mod builtins;
mod child_compiler;
mod columns;
mod compat;
mod compiling;
mod files;
mod functions;
mod fuzz;
mod limits;
mod misbehaving;
mod options;
mod recordings;
mod samples;
mod tasks;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, Int64Array, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Field, Schema};
use serac_core::spec::Limits;

use crate::*;

/// Shared, so that each guest is compiled once.
static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new(None).unwrap());

static TEST_GUEST: LazyLock<Component> = LazyLock::new(|| {
    let path = std::env::var_os("SERAC_TEST_GUEST").map(PathBuf::from);
    let path = path.expect("set SERAC_TEST_GUEST to the path that scripts/build-guests prints");
    Component::new("test-guest", std::fs::read(path).expect("SERAC_TEST_GUEST names no file; run scripts/build-guests"))
});

/// A task whose source and target both have `fields`, joined on the first.
fn context(fields: Vec<Field>, config: &str) -> TaskContext {
    let schema = Arc::new(Schema::new(fields));
    TaskContext {
        source: schema.clone(),
        target: schema,
        keys: vec![(0, 0)],
        config: config.into(),
        run_id: "run-1".into(),
        run_timestamp_micros: 1_700_000_000_123_456,
        case_sensitive: false,
        reads_changes: false,
    }
}

fn mode(name: &str) -> String {
    format!(r#"{{"mode": "{name}"}}"#)
}

fn id_and_name() -> Vec<Field> {
    vec![Field::new("id", DataType::Int64, false), Field::new("name", DataType::Utf8, true)]
}

fn longs<const N: usize>(values: [impl Into<Option<i64>>; N]) -> ArrayRef {
    Arc::new(values.into_iter().map(Into::into).collect::<Int64Array>())
}

fn strings<const N: usize>(values: [&str; N]) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}

fn batch(matched: &[bool], source: Vec<ArrayRef>, target: Vec<ArrayRef>) -> TaskBatch {
    TaskBatch { has_source: true, matched: BooleanBuffer::from(matched), repeats: None, source, target }
}

async fn open(component: &Component, context: &TaskContext, limits: &Limits, log: &RunLog) -> Result<Instance> {
    SANDBOX.compile(component, limits).await?.open(context, log).await
}

async fn open_test_guest(context: &TaskContext) -> Result<Instance> {
    let limits = Limits::default();
    open(&TEST_GUEST, context, &limits, &RunLog::new(&limits)).await
}

/// Gives the test guest two rows of [`id_and_name`], of which the first is matched.
async fn apply_two_rows(instance: &mut Instance) -> Result<Actions> {
    let all = [longs([1, 2]), strings(["one", "two"])];
    let source = instance.plan().source_columns.iter().map(|&column| all[column].clone()).collect();
    instance.apply(&batch(&[true, false], source, Vec::new())).await
}

/// Opens the test guest and applies one batch. Also returns the log.
async fn run(config: &str, limits: &Limits) -> (Result<Actions>, String) {
    let log = RunLog::new(limits);
    let outcome = match open(&TEST_GUEST, &context(id_and_name(), config), limits, &log).await {
        Ok(mut instance) => apply_two_rows(&mut instance).await,
        Err(error) => Err(error),
    };
    (outcome, log.text())
}

/// The test guest, with these files of its own.
fn guest_with_files(files: &[(&str, &str)]) -> Component {
    let sized = |content: Vec<u8>| {
        // LEB128 may be padded.
        let size = (0..5).map(|index| (content.len() >> (7 * index)) as u8 & 0x7f | if index < 4 { 0x80 } else { 0 });
        size.collect::<Vec<_>>().into_iter().chain(content).collect::<Vec<_>>()
    };
    let mut bytes = TEST_GUEST.bytes().to_vec();
    for (path, content) in files {
        let name = sized(format!("serac-file:{path}").into());
        bytes.push(0);
        bytes.extend(sized([&name, content.as_bytes()].concat()));
    }
    Component::new("test-guest", bytes)
}

async fn open_functions(component: &Component, limits: &Limits) -> Result<FunctionInstance> {
    SANDBOX.compile_functions(component, limits).await?.open(&RunLog::new(limits)).await
}

async fn call(instance: &mut FunctionInstance, name: &str, arguments: &[ArrayRef]) -> Result<ArrayRef> {
    let index = instance.signatures().iter().position(|signature| signature.name == name).unwrap();
    instance.call(index, arguments, arguments.first().map_or(2, |first| first.len())).await
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, text: &str) {
    let error = outcome.expect_err(text);
    assert!(error.kind() == kind && error.to_string().contains(text), "wanted {kind:?} with {text:?}, got {error:?}");
}
