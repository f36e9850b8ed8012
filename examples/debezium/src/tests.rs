use serac_sdk::testing::{Harness, Setup, Table};

use crate::Debezium;

serac_sdk::row! {
    struct Source { id: i64, op: String, lsn: i64, after: Option<Article> }
    struct Article { id: i64, title: String, body: String }
    struct Target {
        id: i64,
        title: Option<String>,
        body: Option<String>,
        deleted as "_deleted": bool,
        lsn as "_lsn": i64,
        column_lsns as "_column_lsns": Vec<(String, Option<i64>)>,
    }
}

const UNCHANGED: &str = "__debezium_unavailable_value";

fn put(lsn: i64, title: &str, body: &str) -> Source {
    Source { id: 1, op: "u".into(), lsn, after: Some(Article { id: 1, title: title.into(), body: body.into() }) }
}

fn bare(lsn: i64, op: &str) -> Source {
    Source { id: 1, op: op.into(), lsn, after: None }
}

fn open() -> (Harness<Debezium>, Table) {
    let (source, target) = (Table::of::<Source>(&[]).unwrap(), Table::of::<Target>(&[]).unwrap());
    (Setup::new(&source.fields(), &target.fields()).on("id").open().unwrap(), target)
}

/// Checks the row for every choice of which of three runs each event arrives in, with all replayed in a fourth.
fn assert_folds_to(events: &[Source], expected: (Option<&str>, Option<&str>, bool)) {
    for choice in 0..3u32.pow(events.len() as u32) {
        let (mut task, mut target) = open();
        for run in 0..3 {
            let arriving = (0..).zip(events).filter(|(index, _)| choice / 3u32.pow(*index) % 3 == run);
            let arriving: Vec<_> = arriving.map(|(_, event)| event.clone()).collect();
            task.merge(&Table::of(&arriving).unwrap(), &mut target).unwrap();
        }
        let rows = target.read::<Target>().unwrap();
        let [row] = rows.as_slice() else { panic!("{rows:?}") };
        assert_eq!((row.title.as_deref(), row.body.as_deref(), row.deleted), expected, "choice {choice}");

        task.merge(&Table::of(events).unwrap(), &mut target).unwrap();
        assert_eq!(target.read::<Target>().unwrap(), rows, "choice {choice}");
    }
}

#[test]
fn a_placeholder_takes_the_newest_real_value_even_if_that_arrives_later() {
    let events = [put(1, "a", "first"), put(2, "b", "second"), put(3, "c", UNCHANGED), put(4, "d", UNCHANGED)];
    assert_folds_to(&events, (Some("d"), Some("second"), false));
}

#[test]
fn a_tombstone_keeps_older_events_from_bringing_a_row_back() {
    assert_folds_to(&[put(1, "a", "first"), put(2, "b", UNCHANGED), bare(3, "d")], (None, None, true));
}

#[test]
fn a_row_that_is_made_again_inherits_nothing() {
    assert_folds_to(&[put(1, "a", "first"), bare(2, "d"), put(3, "b", UNCHANGED)], (Some("b"), None, false));
}

#[test]
fn malformed_events_are_rejected_and_unsorted_ones_fail() {
    let (mut task, mut target) = open();
    let rejects = task.merge(&Table::of(&[put(1, "a", "first"), bare(2, "t"), bare(3, "u")]).unwrap(), &mut target);
    let reasons = [(1, "the event's op is not c, r, u or d".into()), (2, "the event has no `after`".into())];
    assert_eq!(rejects.unwrap(), reasons);
    assert_eq!(target.read::<Target>().unwrap()[0].lsn, 1);

    let error = task.merge(&Table::of(&[bare(5, "d"), bare(4, "d")]).unwrap(), &mut target).unwrap_err();
    assert!(error.to_string().contains("order_by"), "{error}");
}
