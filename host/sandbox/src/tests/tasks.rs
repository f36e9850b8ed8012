use arrow::array::BooleanArray;

use super::*;

fn id_and_n() -> Vec<Field> {
    vec![Field::new("id", DataType::Int64, false), Field::new("n", DataType::Int64, true)]
}

fn booleans(values: &[bool]) -> ArrayRef {
    Arc::new(BooleanArray::from(values.to_vec()))
}

#[tokio::test]
async fn a_guest_that_takes_repeats_sees_each_group() {
    let mut instance = open_test_guest(&context(id_and_n(), &mode("sum-repeats"))).await.unwrap();
    assert!(instance.plan().takes_repeats);
    // The target's 999s lie under unmatched rows, so the guest must not see them.
    let source = longs([1, 2, 4, 8, 16]);
    let target = longs([100, 100, 200, 999, 999]);
    let mut rows = batch(&[true, true, true, false, false], vec![source], vec![target]);
    rows.repeats = Some(BooleanBuffer::from(vec![false, true, false, false, true]));
    let answer = instance.apply(&rows).await.unwrap();
    let action = |row, verb, value_row| Action { row, verb, copy: true, value_row: Some(value_row) };
    assert_eq!(answer.actions, [action(0, Verb::Update, 0), action(2, Verb::Update, 1), action(3, Verb::Insert, 2)]);
    assert_eq!(answer.values, [longs([103, 204, 24])]);
}

#[tokio::test]
async fn a_history_task_filters_the_target_and_acts_twice_on_a_row() {
    let fields = vec![Field::new("id", DataType::Int64, false), Field::new("is_current", DataType::Boolean, false)];
    let mut instance = open_test_guest(&context(fields, &mode("history"))).await.unwrap();
    assert_eq!(instance.plan().target_filters, [(1, booleans(&[true]))]);
    let answer = instance.apply(&batch(&[true, false], vec![], vec![])).await.unwrap();
    let expected = [
        Action { row: 0, verb: Verb::Update, copy: false, value_row: Some(0) },
        Action { row: 0, verb: Verb::Insert, copy: true, value_row: Some(1) },
        Action { row: 1, verb: Verb::Insert, copy: true, value_row: Some(2) },
    ];
    assert_eq!(answer.actions, expected);
    assert_eq!(answer.values, [booleans(&[false, true, true])]);
}

#[tokio::test]
async fn rejects_come_with_their_reasons() {
    let mut instance = open_test_guest(&context(id_and_n(), &mode("reject-negative"))).await.unwrap();
    let answer = instance.apply(&batch(&[true, true, false], vec![longs([-1, 0, -3])], vec![])).await.unwrap();
    assert_eq!(answer.actions, [Action { row: 1, verb: Verb::Update, copy: true, value_row: None }]);
    assert_eq!(answer.rejects, [(0, "n is negative: -1".into()), (2, "n is negative: -3".into())]);
}

#[tokio::test]
async fn a_type_that_cannot_cross_is_refused_only_if_its_values_would() {
    for data_type in [DataType::Int8, DataType::new_list(DataType::Utf8View, true), DataType::FixedSizeBinary(0)] {
        let fields = [id_and_n(), vec![Field::new("odd", data_type, true)]].concat();
        let copying = open_test_guest(&context(fields.clone(), &mode("reject-negative"))).await.unwrap();
        assert_eq!(copying.plan().copied_columns.len(), 3);
        let reading = open_test_guest(&context(fields, &mode("echo"))).await;
        assert_fails(reading, ErrorKind::Unsupported, "it reads source column `odd`, whose type");
    }
}

#[tokio::test]
async fn a_batch_that_does_not_fit_the_plan_is_the_hosts_fault() {
    let mut instance = open_test_guest(&context(id_and_n(), &mode("reject-negative"))).await.unwrap();
    let repeats = Some(BooleanBuffer::from(vec![false, true]));
    for (rows, problem) in [
        (batch(&[true], vec![], vec![]), "does not hold 1 columns of 1 rows"),
        (batch(&[true], vec![longs([1, 2])], vec![]), "does not hold 1 columns of 1 rows"),
        (batch(&[true], vec![strings(["1"])], vec![]), "holds `n` as Utf8, but the schema says Int64"),
        (TaskBatch { repeats, ..batch(&[true, true], vec![longs([1, 2])], vec![]) }, "is marked as a repeat"),
    ] {
        assert_fails(instance.apply(&rows).await, ErrorKind::Host, problem);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn instances_of_one_task_run_in_separate_tokio_tasks() {
    let sandbox = SANDBOX.clone();
    let limits = Limits::default();
    let log = RunLog::new(&limits);
    let task = tokio::spawn(async move { sandbox.compile(&TEST_GUEST, &limits).await }).await.unwrap().unwrap();
    let workers = [(); 3].map(|()| {
        let task = task.clone();
        let log = log.clone();
        tokio::spawn(async move {
            apply_two_rows(&mut task.open(&context(id_and_name(), &mode("echo")), &log).await?).await
        })
    });
    for worker in workers {
        assert_eq!(worker.await.unwrap().unwrap().values, [longs([1, 2]), strings(["one", "two"])]);
    }
}
