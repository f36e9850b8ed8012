use std::time::Duration;

use super::*;

fn mode_by(name: &str, amount: usize) -> String {
    format!(r#"{{"mode": "{name}", "amount": {amount}}}"#)
}

fn small_memory() -> Limits {
    Limits { memory_bytes: 16 << 20, ..Limits::default() }
}

#[tokio::test]
async fn memory_within_the_limit_is_granted_and_reported() {
    let limits = small_memory();
    let context = context(id_and_name(), &mode_by("allocate", 8));
    let mut instance = open(&TEST_GUEST, &context, &limits, &RunLog::new(&limits)).await.unwrap();
    let opened = instance.usage();
    apply_two_rows(&mut instance).await.unwrap();
    let applied = instance.usage();
    assert!(opened.peak_memory_bytes < 8 << 20 && (8 << 20..=16 << 20).contains(&applied.peak_memory_bytes));
    assert!(applied.time > opened.time);
}

#[tokio::test]
async fn memory_past_the_limit_fails_at_any_step() {
    for name in ["allocate", "allocate-in-open"] {
        assert_fails(run(&mode(name), &small_memory()).await.0, ErrorKind::Limit, "over the memory limit of 16 MiB");
    }
    let too_small_to_start = Limits { memory_bytes: 1000, ..Limits::default() };
    assert_fails(run(&mode("echo"), &too_small_to_start).await.0, ErrorKind::Limit, "memory limit of 1000 bytes");
}

#[tokio::test]
async fn batches_and_answers_are_freed() {
    let limits = small_memory();
    let context = context(id_and_name(), &mode("echo"));
    let mut instance = open(&TEST_GUEST, &context, &limits, &RunLog::new(&limits)).await.unwrap();
    let source = vec![longs([1]), strings([&"x".repeat(1 << 20)])];
    for _ in 0..32 {
        assert_eq!(instance.apply(&batch(&[true], source.clone(), vec![])).await.unwrap().values, source);
    }
}

#[tokio::test]
async fn a_guest_may_work_and_sleep_within_its_time() {
    for config in [mode_by("loop", 50_000_000), mode_by("sleep", 20)] {
        assert_eq!(run(&config, &Limits::default()).await.0.unwrap().actions, []);
    }
}

#[tokio::test]
async fn a_guest_that_never_returns_is_stopped() {
    let limits = Limits { call_time: Duration::from_millis(200), ..Limits::default() };
    for name in ["loop", "loop-in-open", "sleep", "sleep-in-open", "flood-log"] {
        assert_fails(
            run(&mode(name), &limits).await.0,
            ErrorKind::Limit,
            "a call ran past the call_time limit of 200ms",
        );
    }
}

#[tokio::test]
async fn a_busy_guest_shares_its_thread_and_can_be_cancelled() {
    let mut instance = open_test_guest(&context(id_and_name(), &mode("loop"))).await.unwrap();
    tokio::time::timeout(Duration::from_millis(50), apply_two_rows(&mut instance)).await.unwrap_err();
    assert_fails(apply_two_rows(&mut instance).await, ErrorKind::Host, "an earlier call did not finish");
}

#[tokio::test]
async fn recursion_is_allowed_up_to_the_stack_limit() {
    run(&mode_by("recurse", 1000), &Limits::default()).await.0.unwrap();
    let endless = run(&mode("recurse"), &Limits { stack_bytes: 1 << 20, ..Limits::default() }).await.0;
    assert_fails(endless.clone(), ErrorKind::Limit, "the stack limit of 1 MiB");
    assert_fails(endless, ErrorKind::Limit, "unruly::recurse (");
}

#[tokio::test]
async fn the_stack_limit_can_be_set_within_a_range() {
    let deep =
        async |stack_bytes| run(&mode_by("recurse", 100_000), &Limits { stack_bytes, ..Limits::default() }).await.0;
    assert_fails(deep(1 << 20).await, ErrorKind::Limit, "the stack limit of 1 MiB");
    deep(16 << 20).await.unwrap();
    for stack_bytes in [0, usize::MAX] {
        assert_fails(deep(stack_bytes).await, ErrorKind::Limit, "`limits.stack` between 16 KiB and 256 MiB");
    }
}

#[tokio::test]
async fn the_time_of_a_run_is_summed_over_its_instances() {
    let limits = Limits { run_time: Duration::from_millis(300), ..Limits::default() };
    let log = RunLog::new(&limits);
    let context = context(id_and_name(), &mode_by("sleep-in-open", 110));
    let mut outcome = Ok(());
    for _ in 0..3 {
        outcome = open(&TEST_GUEST, &context, &limits, &log).await.map(drop);
    }
    assert_fails(outcome, ErrorKind::Limit, "its calls together ran past the run_time limit of 300ms");
    assert_fails(run(&mode("loop"), &limits).await.0, ErrorKind::Limit, "the run_time limit of 300ms");
}

#[tokio::test]
async fn the_output_of_a_run_is_summed_over_its_instances_and_reported() {
    // Each answer has 2 kinds, 16 bytes of ids, 12 of offsets and 6 of text.
    let limits = Limits { run_output_bytes: 72, ..Limits::default() };
    let log = RunLog::new(&limits);
    let context = context(id_and_name(), &mode("echo"));
    let apply = async || apply_two_rows(&mut open(&TEST_GUEST, &context, &limits, &log).await?).await;
    apply().await.unwrap();
    apply().await.unwrap();
    let usage = log.usage();
    assert_eq!((usage.largest_output_bytes, usage.output_bytes, usage.log_bytes), (36, 72, 0));
    assert!(usage.peak_memory_bytes > 0 && usage.time > usage.longest_call);
    assert_fails(apply().await, ErrorKind::Limit, "larger than the run_output limit of 72 bytes");
}

#[tokio::test]
async fn a_fan_out_is_charged_what_it_costs_the_host() {
    let with_output =
        async |output_bytes| run(&mode("bad-many-inserts"), &Limits { output_bytes, ..Limits::default() }).await.0;
    assert_eq!(with_output(1 << 20).await.unwrap().actions.len(), 1 << 16);
    assert_fails(with_output(512 << 10).await, ErrorKind::Limit, "the output limit of 512 KiB");
}

#[tokio::test]
async fn the_largest_values_mean_no_limit() {
    let time = Duration::MAX;
    let bytes = usize::MAX;
    let limits = Limits {
        memory_bytes: bytes,
        call_time: time,
        run_time: time,
        output_bytes: bytes,
        run_output_bytes: bytes,
        log_bytes: bytes,
        compile_time: time,
        ..Limits::default()
    };
    assert_eq!(run(&mode("echo"), &limits).await.0.unwrap().actions.len(), 2);
}

#[tokio::test]
async fn the_output_limit_holds_for_each_answer() {
    let limits = Limits { output_bytes: 64 << 10, ..Limits::default() };
    let context = context(id_and_name(), &mode("echo"));
    let mut instance = open(&TEST_GUEST, &context, &limits, &RunLog::new(&limits)).await.unwrap();
    let row_of = |bytes| batch(&[true], vec![longs([1]), strings([&"x".repeat(bytes)])], vec![]);
    for _ in 0..2 {
        instance.apply(&row_of(60 << 10)).await.unwrap();
    }
    assert_fails(instance.apply(&row_of(65 << 10)).await, ErrorKind::Limit, "larger than the output limit of 64 KiB");
}

#[tokio::test]
async fn the_log_is_kept_up_to_its_limit_and_the_run_goes_on() {
    // Each line has 16 bytes, with its escapes.
    let limits = Limits { log_bytes: 32, ..Limits::default() };
    assert_eq!(run(&mode_by("flood-log", 2), &limits).await.1, "line 0\nline 1\n");
    let (outcome, log) = run(&mode_by("flood-log", 10), &limits).await;
    outcome.unwrap();
    assert_eq!(log, "line 0\nline 1\n\n[128 more bytes were over the log limit of 32 bytes]\n");
}

#[tokio::test]
async fn a_component_may_be_as_large_as_the_limit_and_no_larger() {
    let size = TEST_GUEST.bytes().len();
    SANDBOX.compile(&TEST_GUEST, &Limits { component_bytes: size, ..Limits::default() }).await.unwrap();
    let outcome = SANDBOX.compile(&TEST_GUEST, &Limits { component_bytes: size - 1, ..Limits::default() }).await;
    assert_fails(outcome, ErrorKind::Limit, "over the component_size limit of");
}
