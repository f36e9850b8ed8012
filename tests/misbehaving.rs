//! A guest that misbehaves on purpose gets a clear error, and the table stays as it was.

use crate::support::{Lake, assert_says, guest_task, workload, workload_text};

const TABLES: &str = "
    CREATE TABLE s (id INT, v STRING); CREATE TABLE t (id INT NOT NULL, v STRING);
    INSERT INTO t VALUES (1, 'a'); INSERT INTO s VALUES (1, 'x'), (2, 'y')";

#[tokio::test(flavor = "multi_thread")]
async fn a_guest_that_breaks_a_limit_is_told_by_the_limit_and_its_value() {
    let lake = Lake::with(TABLES).await;
    let cases = [
        ("loop", "call_time = '200ms'", "call_time limit of 200ms"),
        ("loop", "run_time = '200ms'", "run_time limit of 200ms"),
        ("sleep", "call_time = '200ms'", "call_time limit of 200ms"),
        ("allocate", "memory = '16MB'", "memory limit of 16 MiB"),
        ("recurse", "stack = '256KB'", "stack limit of 256 KiB"),
        ("flood-log", "call_time = '200ms', log = '1KB'", "call_time limit of 200ms"),
    ];
    for (deed, limits, expected) in cases {
        for mode in [deed.to_string(), format!("{deed}-in-open")] {
            let message =
                lake.failure(&workload(&guest_task(&mode, &format!("on = 'id'\nlimits = {{ {limits} }}")))).await;
            assert_says(&message, &[expected]);
        }
    }
    for (limit, expected) in [
        ("output = 8", "output limit"),
        ("run_output = 8", "run_output limit"),
        ("component_size = '1KB'", "component_size limit"),
    ] {
        assert_says(
            &lake.failure(&workload(&guest_task("echo", &format!("on = 'id'\nlimits.{limit}")))).await,
            &[expected],
        );
    }
}

#[tokio::test]
async fn a_malformed_answer_or_plan_is_refused() {
    let lake = Lake::with(TABLES).await;
    let faults =
        "length buffer offsets utf8 null index kind option delete-all two-actions plan-column plan-twice plan-option";
    for fault in faults.split(' ') {
        assert_says(
            &lake.failure(&workload(&guest_task(&format!("bad-{fault}"), "on = 'id'"))).await,
            &["gave an invalid answer"],
        );
    }
}

#[tokio::test]
async fn a_panic_is_reported_with_its_message_its_backtrace_and_the_log() {
    let lake = Lake::with(TABLES).await;
    let message = lake.failure(&workload(&guest_task("panic", "on = 'id'\nconfig.amount = 3"))).await;
    assert_says(&message, &["the test guest panicked on purpose", "misbehave", "line 2 before the panic"]);
}

#[tokio::test]
async fn a_guest_finds_no_files_network_or_environment() {
    let lake = Lake::with(TABLES).await;
    lake.write("w.toml", workload_text(&guest_task("look-around", "on = 'id'")));
    let found_nothing =
        ["variables: 0", "can open files: false", "can make files: false", "can use TCP: false", "can use UDP: false"];
    assert_says(&lake.serac(&["run", "w.toml"], 0).out, &found_nothing);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_function_that_misbehaves_fails_its_merge_and_changes_nothing() {
    let lake = Lake::with(TABLES).await;
    let guest = std::env::var("SERAC_TEST_GUEST").unwrap();
    for (function, limits, expected) in [
        ("error", "", "the source row with id = 1: `f(CAST(s.id AS bigint))`: component"),
        ("panic", "", "the test guest panicked on purpose"),
        ("endless_loop", "call_time = '500ms'", "call_time limit of 500ms"),
        ("sleep", "call_time = '500ms'", "call_time limit of 500ms"),
        ("memory_hog", "memory = '16MB'", "memory limit of 16 MiB"),
        ("deep_recursion", "stack = '256KB'", "stack limit of 256 KiB"),
        ("huge_answer", "output = '512KB'", "output limit of 512 KiB"),
        ("too_few_rows", "", "gave an invalid answer"),
        ("bad_utf8", "", "gave an invalid answer"),
        ("nowhere", "", "has no function `nowhere`"),
    ] {
        let task = workload(&format!(
            "track.table = 's'
             sql = 'MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = string(f(s.id))'
             [functions]
             f = {{ component = '{guest}', function = '{function}', limits = {{ {limits} }} }}"
        ));
        assert_says(&lake.failure(&task).await, &[expected]);
    }
}
