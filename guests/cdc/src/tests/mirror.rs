use serac_sdk::testing::{Action, Row, Setup};
use serac_sdk::{Field, Fill, Result, Type, Value};

use crate::Cdc;

fn appends() -> Setup {
    let source = [Field::optional("id", Type::Long), Field::optional("_change_type", Type::String)];
    Setup::new(&source, &source[..1]).on("id")
}

fn actions(id: Value<'_>, is_stored: bool, changes: &[&str]) -> Result<Vec<Action>> {
    let row = |index: usize| {
        let source = [id, Value::String(changes[index])];
        let row = if is_stored { Row::matched(&source, &[id]) } else { Row::unmatched(&source) };
        if index > 0 { row.repeat() } else { row }
    };
    let rows: Vec<_> = (0..changes.len()).map(row).collect();
    Ok(appends().reads_changes().open::<Cdc>()?.apply(&rows)?.actions().to_vec())
}

#[test]
fn the_last_change_of_a_key_decides() {
    for (is_stored, changes, expected) in [
        (false, &["insert"][..], Some(Action::Insert(0, Fill::Copy))),
        (false, &["insert", "update_preimage", "update_postimage"], Some(Action::Insert(2, Fill::Copy))),
        (false, &["insert", "delete"], None),
        (true, &["update_postimage"], Some(Action::Update(0, Fill::Copy))),
        (true, &["delete", "insert"], Some(Action::Update(1, Fill::Copy))),
        (true, &["update_preimage"], Some(Action::Delete(0))),
        (true, &["update_preimage", "update_postimage", "delete"], Some(Action::Delete(2))),
    ] {
        assert_eq!(actions(7i64.into(), is_stored, changes).unwrap(), Vec::from_iter(expected), "{changes:?}");
    }
}

#[test]
fn a_second_row_of_a_key_is_an_error_in_one_run_and_across_two() {
    for (is_stored, changes) in [(false, &["insert", "insert"][..]), (true, &["insert"])] {
        let error = actions(7i64.into(), is_stored, changes).unwrap_err().to_string();
        assert!(error.contains("inserts the key (7), which already has a row"), "{error}");
    }
}

#[test]
fn a_null_key_is_rejected() {
    assert!(matches!(actions(Value::Null, false, &["insert"]).unwrap()[..], [Action::Reject(0, _)]));
}

#[test]
fn it_needs_a_change_feed_and_refuses_an_unknown_key() {
    let error = |setup: Setup| setup.open::<Cdc>().err().unwrap().to_string();
    assert!(error(appends()).contains("reads = \"changes\""));
    assert!(error(appends().reads_changes().config(r#"{"by": 1}"#)).contains("unknown field `by`"));
}
