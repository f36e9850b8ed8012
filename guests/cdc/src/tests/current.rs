use serac_sdk::testing::{Action, Row, Setup};
use serac_sdk::{Field, Fill, Result, Type, Value};

use crate::Cdc;

const LOGGED: i32 = 1;
const NEW: i32 = 2;

/// Each event has its sequence, its age, and its value unless it is a delete.
fn actions(is_stored: bool, events: &[(i64, i32, Option<i64>)]) -> Result<Vec<Action>> {
    let source = [
        Field::optional("id", Type::Long),
        Field::optional("v", Type::Long),
        Field::optional("__sequence", Type::Long),
        Field::optional("__kind", Type::Int),
        Field::optional("__age", Type::Int),
        Field::optional("__digest", Type::Long),
        Field::optional("__first_digest", Type::Long),
    ];
    let config = r#"{"events": {"values": ["v"], "ignores_nulls": false, "untracked": []}}"#;
    let row = |(index, &(sequence, age, value)): (usize, &(i64, i32, Option<i64>))| {
        let kind = i32::from(value.is_none());
        let source =
            [Value::Long(7), value.into(), sequence.into(), kind.into(), age.into(), value.into(), value.into()];
        let row = if is_stored { Row::matched(&source, &source[..2]) } else { Row::unmatched(&source) };
        if index > 0 { row.repeat() } else { row }
    };
    let rows: Vec<_> = events.iter().enumerate().map(row).collect();
    Ok(Setup::new(&source, &source[..2]).on("id").config(config).open::<Cdc>()?.apply(&rows)?.actions().to_vec())
}

#[test]
fn the_highest_sequence_decides_wherever_it_stands() {
    assert_eq!(actions(false, &[(9, NEW, Some(1)), (3, NEW, None)]).unwrap(), [Action::Insert(0, Fill::Copy)]);
    assert_eq!(actions(true, &[(9, NEW, None), (3, NEW, Some(1))]).unwrap(), [Action::Delete(0)]);
}

#[test]
fn a_late_event_and_a_repeated_one_change_nothing() {
    assert_eq!(actions(false, &[(9, LOGGED, None), (3, NEW, Some(1))]).unwrap(), []);
    assert_eq!(actions(true, &[(9, LOGGED, Some(1)), (9, NEW, Some(1))]).unwrap(), []);
}

#[test]
fn rivals_are_an_error_even_when_a_later_event_decides() {
    let error = actions(true, &[(3, LOGGED, Some(1)), (9, LOGGED, Some(5)), (3, NEW, Some(2))]).unwrap_err();
    assert!(error.to_string().contains("the key (7) and the sequence (3)"), "{error}");
}
