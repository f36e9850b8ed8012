//! What a task asks for by the interface's options.

use arrow::array::new_null_array;

use super::*;

async fn counting(counters: &str) -> Result<Actions> {
    run(&format!(r#"{{"mode": "count", "counters": {{{counters}}}}}"#), &Limits::default()).await.0
}

#[tokio::test]
async fn counters_come_with_an_answer() {
    let counters = counting(r#""matched": "4", "most": "9223372036854775807""#).await.unwrap().counters;
    let expected = [("matched", 5), ("most", i64::MAX as u64), ("unmatched", 1)];
    assert_eq!(counters.0, expected.map(|(name, count)| (name.into(), count)).into());
}

#[tokio::test]
async fn a_counter_needs_a_plain_name_and_a_whole_number() {
    for name in ["", "Upper", "1st", "a b", "é", &"n".repeat(65)] {
        assert_fails(counting(&format!(r#""{name}": "1""#)).await, ErrorKind::InvalidOutput, "a counter's name is");
    }
    for amount in ["", "-1", "1.5", "9223372036854775808"] {
        assert_fails(counting(&format!(r#""n": "{amount}""#)).await, ErrorKind::InvalidOutput, "takes whole numbers");
    }
}

#[tokio::test]
async fn the_bound_on_names_holds_for_all_instances_of_a_run() {
    let limits = Limits::default();
    let log = RunLog::new(&limits);
    let count = async |name: usize| {
        let config = format!(r#"{{"mode": "count", "counters": {{"n{name}": "1"}}}}"#);
        apply_two_rows(&mut open(&TEST_GUEST, &context(id_and_name(), &config), &limits, &log).await?).await
    };
    // The guest counts under two names of its own.
    for name in 0..30 {
        count(name).await.unwrap();
    }
    count(0).await.unwrap();
    assert_fails(count(30).await, ErrorKind::InvalidOutput, "more than 32 names");
}

async fn on_unmatched_target(name: &str) -> Result<Actions> {
    let context = context(id_and_name(), &mode(name));
    let mut instance = open_test_guest(&context).await?;
    let nulls = |column: &usize| new_null_array(context.source.field(*column).data_type(), 1);
    let source = instance.plan().source_columns.iter().map(nulls).collect();
    instance.apply(&TaskBatch { has_source: false, ..batch(&[true], source, Vec::new()) }).await
}

#[tokio::test]
async fn a_target_row_without_a_source_can_be_deleted_but_not_copied_or_rejected() {
    let delete = Action { row: 0, verb: Verb::Delete, copy: false, value_row: None };
    assert_eq!(on_unmatched_target("unmatched-delete").await.unwrap().actions, [delete]);
    for name in ["unmatched-copy", "unmatched-reject"] {
        assert_fails(on_unmatched_target(name).await, ErrorKind::InvalidOutput, "has no source row to copy or reject");
    }
    assert_fails(on_unmatched_target("bad-plan-unmatched").await, ErrorKind::InvalidOutput, "`true` or `false`");
}
