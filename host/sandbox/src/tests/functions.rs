use std::time::Duration;

use super::*;

async fn failure_of(name: &str, limits: &Limits) -> Result<ArrayRef> {
    call(&mut open_functions(&TEST_GUEST, limits).await?, name, &[longs([1, 2])]).await
}

#[tokio::test]
async fn a_function_gives_a_value_for_each_row() {
    let mut instance = open_functions(&TEST_GUEST, &Limits::default()).await.unwrap();
    assert_eq!(&call(&mut instance, "add", &[longs([1, 2]), longs([10, 20])]).await.unwrap(), &longs([11, 22]));
    assert_eq!(&call(&mut instance, "or_zero", &[longs([None, Some(2)])]).await.unwrap(), &longs([0, 2]));
    assert_eq!(&call(&mut instance, "answer", &[]).await.unwrap(), &longs([42, 42]));
}

#[tokio::test]
async fn the_clock_and_random_numbers_are_the_same_for_every_row_call_and_instance() {
    let mut numbers = Vec::new();
    for _ in 0..2 {
        let mut instance = open_functions(&TEST_GUEST, &Limits::default()).await.unwrap();
        assert_eq!(&call(&mut instance, "now_micros", &[]).await.unwrap(), &longs([0, 0]));
        for _ in 0..2 {
            let both = call(&mut instance, "random_long", &[]).await.unwrap();
            numbers.extend([both.slice(0, 1), both.slice(1, 1)]);
        }
    }
    assert!(numbers.iter().all(|number| number == &numbers[0]), "{numbers:?}");
}

#[tokio::test]
async fn an_instance_outlasts_an_error_and_not_a_trap() {
    let mut instance = open_functions(&TEST_GUEST, &Limits::default()).await.unwrap();
    assert_fails(call(&mut instance, "error", &[longs([1])]).await, ErrorKind::Guest, "failed on purpose");
    assert!(instance.is_usable());
    assert_fails(call(&mut instance, "trap", &[longs([1])]).await, ErrorKind::Guest, "it trapped in trap");
    assert!(!instance.is_usable());
    assert_fails(failure_of("panic", &Limits::default()).await, ErrorKind::Guest, "panicked on purpose");
    assert_fails(failure_of("exit", &Limits::default()).await, ErrorKind::Guest, " in exit");
}

#[tokio::test]
async fn a_function_is_held_to_a_tasks_limits() {
    let brief = Limits { call_time: Duration::from_millis(500), ..Limits::default() };
    for (name, limits, expected) in [
        ("endless_loop", &brief, "call_time limit of 500ms"),
        ("sleep", &brief, "call_time limit of 500ms"),
        ("flood_log", &brief, "call_time limit of 500ms"),
        ("endless_loop", &Limits { run_time: Duration::from_millis(500), ..Limits::default() }, "run_time limit"),
        ("memory_hog", &Limits { memory_bytes: 16 << 20, ..Limits::default() }, "memory limit of 16 MiB"),
        ("deep_recursion", &Limits { stack_bytes: 256 << 10, ..Limits::default() }, "stack limit of 256 KiB"),
        ("huge_answer", &Limits { output_bytes: 1 << 20, ..Limits::default() }, "output limit of 1 MiB"),
        ("huge_answer", &Limits { run_output_bytes: 1 << 20, ..Limits::default() }, "run_output limit of 1 MiB"),
    ] {
        assert_fails(failure_of(name, limits).await, ErrorKind::Limit, expected);
    }
}

#[tokio::test]
async fn a_malformed_result_is_refused_with_the_rule_that_it_breaks() {
    for (name, problem) in [
        ("too_few_rows", "has 1 values where 2 are needed"),
        ("too_many_rows", "has 3 values where 2 are needed"),
        ("no_column", "it gives 0 arrays where its columns need 1"),
        ("two_columns", "it gives 2 arrays where its columns need 1"),
        ("bad_buffer", "bytes of values where 16 are needed"),
        ("bad_null", "is required, but has a NULL"),
        ("bad_option", "it sets the unknown option"),
        ("bad_utf8", "Invalid UTF8"),
        ("bad_offsets", "has offsets that do not rise from 0"),
        ("bad_decimal", "has a value of more than"),
    ] {
        assert_fails(failure_of(name, &Limits::default()).await, ErrorKind::InvalidOutput, problem);
    }
}

#[tokio::test]
async fn a_malformed_signature_is_refused_with_the_rule_that_it_breaks() {
    // The files come after compiling, so that one compilation serves all.
    let code = SANDBOX.compile_functions(&TEST_GUEST, &Limits::default()).await.unwrap();
    let open = async |mode| {
        let files = guest_with_files(&[("/describe", mode)]).inspect().unwrap().files;
        code.with_files(files).open(&RunLog::new(&Limits::default())).await
    };
    for (mode, problem) in [
        ("duplicate-name", "is declared twice"),
        ("bad-name", "needs a name of"),
        ("empty-name", "needs a name of"),
        ("long-name", "needs a name of"),
        ("unknown-type", "which Serac does not know"),
        ("bad-decimal", "which Serac does not know"),
        ("huge-fixed", "which Serac does not know"),
        ("missing-children", "more children than follow it"),
        ("primitive-with-child", "which Serac does not know"),
        ("list-of-two", "which Serac does not know"),
        ("map-of-one", "which Serac does not know"),
        ("deep-nesting", "has more than 1024 fields"),
        ("no-result", "returns 0 fields"),
        ("two-results", "returns 2 fields"),
        ("unknown-option", "it sets the unknown option"),
        ("unknown-field-option", "it sets the unknown option"),
        ("many-functions", "more than 1024 functions"),
    ] {
        assert_fails(open(mode).await, ErrorKind::InvalidOutput, problem);
    }
    assert_fails(open("error").await, ErrorKind::Guest, "failed on purpose");
    assert_fails(open("trap").await, ErrorKind::Guest, "it trapped in describe");
}

#[tokio::test]
async fn a_task_is_no_function() {
    let outcome = SANDBOX.compile_functions(&Component::builtin("upsert").unwrap(), &Limits::default()).await;
    assert_fails(outcome, ErrorKind::InvalidComponent, "it is a task's logic");
}
