//! The task author's loop, in a folder far from the checkout.

use crate::support::{Lake, assert_says, workload_text};

#[test]
fn a_new_rust_task_passes_its_case_and_a_wrong_expectation_shows_as_a_diff() {
    let lake = Lake::new();
    lake.serac(&["new", "task"], 0);
    assert_says(
        &lake.serac(&["test", "task"], 0).out,
        &["ok     upsert", "memory", " of 512.00 MiB", "1 case, 0 failed"],
    );
    lake.write("task/tests/upsert/expected.csv", "id,name\n1,Ada\n2,Alan\n3,Edsger\n");
    let diff = [r#"- missing    {"id":2,"name":"Alan"}"#, r#"+ unexpected {"id":2,"name":"Grace"}"#, "1 failed"];
    assert_says(&lake.serac(&["test", "task"], 1).out, &diff);
    lake.write("task/tests/upsert/case.toml", "source_columns = 'id BIGINT'\nonn = 'id'");
    assert_says(&lake.serac(&["test", "task"], 1).out, &["unknown key `onn`"]);
}

#[tokio::test]
async fn a_failing_batch_is_saved_and_replayed_until_the_task_is_mended() {
    let lake = Lake::with("CREATE TABLE s (id BIGINT, name STRING); CREATE TABLE t (id BIGINT, name STRING); INSERT INTO s VALUES (1, 'a')").await;
    lake.serac(&["new", "task"], 0);
    let sound = std::fs::read_to_string(lake.path("task/src/lib.rs")).unwrap();
    let body =
        sound.find("fn apply").and_then(|start| sound[start..].find("{\n").map(|brace| start + brace + 2)).unwrap();
    lake.write(
        "task/src/lib.rs",
        format!("{}assert!(std::hint::black_box(false), \"not yet\");{}", &sound[..body], &sound[body..]),
    );
    let component = lake.serac(&["build", "task"], 0).out;
    lake.write(
        "w.toml",
        workload_text(&format!("track.table = 's'\ncomponent = '{}'\ntarget = 't'\non = 'id'", component.trim_end())),
    );

    assert_says(
        &lake.serac(&["run", "w.toml", "--save-batch", "task/tests/saved.batch"], 1).err,
        &["not yet", "saved in task/tests/saved.batch"],
    );
    assert_says(&lake.serac(&["test", "task"], 1).out, &["FAILED saved.batch", "not yet"]);
    lake.write("task/src/lib.rs", sound);
    assert_says(&lake.serac(&["test", "task"], 0).out, &["ok     saved.batch", "1 row, 1 action"]);
}

#[test]
fn the_workload_of_a_new_rust_project_runs_as_it_stands() {
    for (kind, rows) in [("task", "1,Ada\n2,Alan\n3,Edsger\n"), ("function", "1,ADA\n2,ALAN\n3,EDSGER\n")] {
        let lake = Lake::new();
        lake.serac(&["new", "mine", "--kind", kind], 0);
        lake.serac(&["build", "mine"], 0);
        lake.serac(&["run", "mine/workload.toml"], 0);
        lake.write("mine/incoming/customers-2.csv", "id,name\n2,Barbara\n3,Edsger\n2,Alan\n");
        lake.serac(&["run", "mine/workload.toml"], 0);
        let printed = lake.serac(&["sql", "--format", "csv", "SELECT * FROM customers ORDER BY id"], 0).out;
        assert_eq!(printed, format!("id,name\n{rows}"));
    }
}

#[test]
fn a_new_rust_function_passes_its_case_and_a_wrong_expectation_shows_as_a_diff() {
    let lake = Lake::new();
    lake.serac(&["new", "texts", "--kind", "function"], 0);
    assert_says(&lake.serac(&["test", "texts"], 0).out, &["ok     shout", "1 case, 0 failed"]);
    lake.write("texts/tests/shout/expected.csv", "id,name\n1,Ada\n2,ZOË\n3,\n");
    let diff = [r#"- missing    {"id":1,"name":"Ada"}"#, r#"+ unexpected {"id":1,"name":"ADA"}"#, "1 failed"];
    assert_says(&lake.serac(&["test", "texts"], 1).out, &diff);
}
