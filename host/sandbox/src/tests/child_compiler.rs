use std::time::Duration;

use super::compiling::{claiming_to_be_a_task, importing};
use super::*;

/// An argument that the test runner takes for a filter, and that matches no test.
const AS_COMPILER: &str = "as-the-compiler";

fn shell(script: &str, cache_dir: Option<PathBuf>) -> Sandbox {
    Sandbox::new(cache_dir).unwrap().with_compiler("/bin/sh".into(), vec!["-c".into(), script.into()])
}

/// The test binary is also the child: it runs this same test, which then takes the first branch.
#[tokio::test]
async fn a_child_compiles_within_its_limits_and_the_cache_spares_it() {
    if std::env::args().any(|argument| argument == AS_COMPILER) {
        serve_compilation();
        std::process::exit(0);
    }
    let this_test = "tests::child_compiler::a_child_compiles_within_its_limits_and_the_cache_spares_it";
    let args = ["--exact", "--nocapture", this_test, AS_COMPILER].map(String::from).to_vec();
    let cache = tempfile::tempdir().unwrap();
    let sandbox =
        Sandbox::new(Some(cache.path().into())).unwrap().with_compiler(std::env::current_exe().unwrap(), args);
    let upsert = Component::builtin("upsert").unwrap();
    let limits = Limits::default();

    let outcome = sandbox.compile(&upsert, &Limits { compile_memory_bytes: 1 << 20, ..limits.clone() }).await;
    assert_fails(outcome, ErrorKind::Limit, "compiling it took more than the compile_memory limit of 1 MiB");
    let threaded = Component::new("threaded", claiming_to_be_a_task(3));
    assert_fails(sandbox.compile(&threaded, &limits).await, ErrorKind::InvalidComponent, "it does not compile");

    let other_stack = Limits { stack_bytes: 2 << 20, ..limits.clone() };
    for (sandbox, limits) in [(sandbox, limits), (shell("exit 1", Some(cache.path().into())), other_stack)] {
        let task = sandbox.compile(&upsert, &limits).await.unwrap();
        let instance = task.open(&context(id_and_name(), "{}"), &RunLog::new(&limits)).await.unwrap();
        assert_eq!(instance.plan().copied_columns, [(0, 0), (1, 1)]);
    }
}

#[tokio::test]
async fn an_import_is_refused_before_any_compiler_starts() {
    let component = Component::new("online", importing("wasi:http/outgoing-handler@0.2.0"));
    let outcome = shell("exit 1", None).compile(&component, &Limits::default()).await;
    assert_fails(outcome, ErrorKind::InvalidComponent, "which Serac does not grant");
}

#[tokio::test]
async fn a_compiler_that_hangs_is_stopped() {
    let limits = Limits { compile_time: Duration::from_millis(100), ..Limits::default() };
    let outcome = shell("exec /bin/sleep 600", None).compile(&TEST_GUEST, &limits).await;
    assert_fails(outcome, ErrorKind::Limit, "compiling it ran past the compile_time limit of 100ms");
}

#[tokio::test]
async fn a_compiler_that_dies_or_is_missing_is_reported() {
    let limits = Limits::default();
    let outcome = shell("echo junk; echo \"home=$HOME.\" >&2; exit 7", None).compile(&TEST_GUEST, &limits).await;
    assert_fails(outcome, ErrorKind::Host, "the compiler ended without an answer (exit status: 7). home=.");
    let missing = Sandbox::new(None).unwrap().with_compiler("/no/such/program".into(), vec![]);
    assert_fails(missing.compile(&TEST_GUEST, &limits).await, ErrorKind::Host, "cannot run the compiler /no/such");
}
