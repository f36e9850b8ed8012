use serac_sdk::testing::{Setup, Table};
use serac_sdk::{Field, TimestampTz, Type, TypedRow, row};

use crate::Scd2;

row! {
    struct Event {
        id: i64,
        city: Option<String>,
        visits: i64,
        at: Option<TimestampTz>,
        change as "_change_type": String,
        commit as "_commit_version": i64,
        committed as "_commit_timestamp": TimestampTz,
    }
    struct Version {
        id: i64,
        city: Option<String>,
        visits: i64,
        start_date: TimestampTz,
        end_date: Option<TimestampTz>,
        is_current: bool,
    }
}

const BY_TIME: &str = r#"{"time_column": "at", "tracked": ["city"]}"#;

/// An empty city is NULL. The commit's number is also its time.
fn event(commit: i64, change: &str, id: i64, city: &str, visits: i64) -> Event {
    let (city, committed) = (Some(city.to_owned()).filter(|city| !city.is_empty()), TimestampTz(commit));
    Event { id, city, visits, at: Some(committed), change: change.into(), commit, committed }
}

fn put(time: i64, id: i64, city: &str, visits: i64) -> Event {
    event(time, "insert", id, city, visits)
}

fn setup_for<S: TypedRow, T: TypedRow>(config: &str) -> Setup {
    let (source, target) = (Table::of::<S>(&[]).unwrap(), Table::of::<T>(&[]).unwrap());
    Setup::new(&source.fields(), &target.fields()).on("id").config(config)
}

fn setup(config: &str) -> Setup {
    setup_for::<Event, Version>(config)
}

/// The versions as `id city visits start..end` in sorted order, and the reasons for rejects.
fn history<'a>(setup: &Setup, runs: impl IntoIterator<Item = &'a [Event]>) -> (Vec<String>, Vec<String>) {
    let (mut target, mut reasons) = (Table::of::<Version>(&[]).unwrap(), Vec::new());
    for events in runs {
        let rejects = setup.open::<Scd2>().unwrap().merge(&Table::of(events).unwrap(), &mut target).unwrap();
        reasons.extend(rejects.into_iter().map(|(_, reason)| reason));
    }
    let describe = |row: Version| {
        assert_eq!(row.is_current, row.end_date.is_none());
        assert!(row.end_date.is_none_or(|end| end >= row.start_date));
        let end = row.end_date.map(|end| end.0.to_string()).unwrap_or_default();
        format!("{} {} {} {}..{end}", row.id, row.city.as_deref().unwrap_or("NULL"), row.visits, row.start_date.0)
    };
    let mut versions: Vec<_> = target.read().unwrap().into_iter().map(describe).collect();
    versions.sort();
    (versions, reasons)
}

#[test]
fn each_tracked_change_becomes_a_version_and_others_overwrite_the_current_one() {
    let first = [put(1, 1, "Bern", 1), put(1, 2, "", 1)];
    let second = [put(2, 1, "Bern", 2), put(3, 1, "Graz", 3), put(4, 2, "", 2), put(5, 1, "Oslo", 4)];
    let (versions, _) = history(&setup(BY_TIME), [&first[..], &second]);
    assert_eq!(versions, ["1 Bern 2 1..3", "1 Graz 3 3..5", "1 Oslo 4 5..", "2 NULL 2 1.."]);
}

#[test]
fn by_default_every_column_is_tracked_and_a_row_that_changes_nothing_has_no_action() {
    let setup = setup(r#"{"time_column": "at"}"#);
    let (versions, _) = history(&setup, [&[put(1, 1, "Bern", 1), put(2, 1, "Bern", 1), put(3, 1, "Bern", 2)][..]]);
    assert_eq!(versions, ["1 Bern 1 1..3", "1 Bern 2 3.."]);

    let source = Table::of(&[put(9, 1, "Bern", 1)]).unwrap();
    let mut target = Table::of::<Version>(&[]).unwrap();
    let mut task = setup.open::<Scd2>().unwrap();
    task.merge(&source, &mut target).unwrap();
    let again = serac_sdk::testing::Row::matched(&source.rows()[0], &target.rows()[0]);
    assert_eq!(task.apply(&[again]).unwrap().actions(), []);
}

#[test]
fn on_a_feed_a_removal_closes_a_version_unless_its_commit_puts_the_key_back() {
    let events = [
        event(1, "insert", 1, "Bern", 0),
        event(2, "update_preimage", 1, "Bern", 0),
        event(2, "update_postimage", 1, "Graz", 0),
        event(3, "delete", 1, "Graz", 0),
        event(3, "insert", 1, "Graz", 0),
        event(4, "delete", 1, "Graz", 0),
        event(5, "insert", 1, "Graz", 0),
        // The update changes the key.
        event(6, "update_preimage", 1, "Graz", 0),
        event(6, "update_postimage", 2, "Graz", 0),
        event(7, "delete", 3, "Oslo", 0),
    ];
    let (versions, _) = history(&setup("{}").reads_changes(), [&events[..]]);
    assert_eq!(versions, ["1 Bern 0 1..2", "1 Graz 0 2..4", "1 Graz 0 5..6", "2 Graz 0 6.."]);
}

#[test]
fn a_time_that_goes_back_is_rejected_on_appends_and_moved_up_on_a_feed() {
    let timed = |commit, city, at: Option<i64>| Event { at: at.map(TimestampTz), ..put(commit, 1, city, 0) };
    let events = [timed(1, "Bern", Some(5)), timed(2, "Graz", Some(4)), timed(3, "Oslo", None)];

    let (versions, reasons) = history(&setup(BY_TIME), [&events[..]]);
    assert_eq!(versions, ["1 Bern 0 5.."]);
    assert!(reasons[0].contains("before the start") && reasons[1].contains("is NULL"), "{reasons:?}");

    let (versions, _) = history(&setup(BY_TIME).reads_changes(), [&events[..]]);
    assert_eq!(versions, ["1 Bern 0 5..5", "1 Graz 0 5.."]);
}

#[test]
fn the_history_is_the_same_wherever_the_intervals_are_cut() {
    let mut state = 1u64;
    let mut below = |bound: i64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as i64 % bound
    };
    let shapes: [&[&str]; 5] =
        [&[], &["insert"], &["delete"], &["delete", "insert"], &["update_preimage", "update_postimage"]];
    for round in 0..200 {
        let mut commits = vec![Vec::new(); 8];
        for (number, commit) in (1..).zip(&mut commits) {
            for id in 0..3 {
                for change in shapes[below(5) as usize] {
                    let at = (below(20) > 0).then_some(TimestampTz(number + below(3)));
                    let city = ["", "Bern", "Graz"][below(3) as usize];
                    commit.push(Event { at, ..event(number, change, id, city, below(2)) });
                }
            }
        }
        let all_tracked = setup(r#"{"time_column": "at"}"#);
        for setup in [setup(BY_TIME), setup(BY_TIME).reads_changes(), all_tracked, setup("{}").reads_changes()] {
            let whole = history(&setup, [commits.concat().as_slice()]);
            for runs in [commits.clone(), commits.chunk_by(|_, _| below(2) == 0).map(<[_]>::concat).collect()] {
                assert_eq!(history(&setup, runs.iter().map(Vec::as_slice)), whole, "round {round}");
            }
        }
    }
}

#[test]
fn nan_widened_numbers_and_reordered_maps_are_no_change() {
    row! {
        struct Reading { id: i64, at: i32, levels: Vec<f32>, tags: Vec<(String, i32)> }
        struct Kept { id: i64, levels: Vec<f64>, tags: Vec<(String, i64)>, since: i64, until: Option<i64>, live: bool }
    }
    let config = r#"{"time_column": "at", "start_column": "since", "end_column": "until", "current_column": "live"}"#;
    let mut target = Table::of::<Kept>(&[]).unwrap();
    for (at, tags) in [(1, [("a", 1), ("b", 2)]), (2, [("b", 2), ("a", 1)]), (3, [("b", 1), ("a", 2)])] {
        let tags = tags.map(|(key, value)| (key.into(), value)).to_vec();
        let source = Table::of(&[Reading { id: 1, at, levels: vec![f32::NAN, 0.1], tags }]).unwrap();
        setup_for::<Reading, Kept>(config).open::<Scd2>().unwrap().merge(&source, &mut target).unwrap();
    }
    let periods: Vec<_> = target.read::<Kept>().unwrap().iter().map(|row| (row.since, row.until)).collect();
    assert_eq!(periods, [(1, Some(3)), (3, None)]);
}

#[test]
fn a_feed_that_is_out_of_order_or_has_an_unknown_change_fails() {
    for (events, problem) in [
        ([put(2, 1, "", 0), put(1, 1, "", 0)], "remove the task's `order_by`"),
        ([put(1, 1, "", 0), event(2, "merge", 1, "", 0)], "_change_type is merge"),
    ] {
        let mut task = setup("{}").reads_changes().open::<Scd2>().unwrap();
        let error = task.merge(&Table::of(&events).unwrap(), &mut Table::of::<Version>(&[]).unwrap()).unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}

#[test]
fn a_task_that_cannot_be_done_right_is_refused_at_open() {
    let (source, target) = (Table::of::<Event>(&[]).unwrap().fields(), Table::of::<Version>(&[]).unwrap().fields());
    let feed = |config| setup(config).reads_changes();
    let with = |position: usize, field: Field| {
        let mut target = target.clone();
        target[position] = field;
        Setup::new(&source, &target).on("id").reads_changes()
    };
    for (setup, problem) in [
        (setup("{}"), "set `time_column`"),
        (Setup::new(&source, &target).reads_changes(), "set the task's `on`"),
        (feed(r#"{"track": []}"#), "unknown field `track`"),
        (feed(r#"{"tracked": ["at"]}"#), "the target has no column `at`"),
        (feed(r#"{"tracked": ["id"]}"#), "cannot be tracked"),
        (feed(r#"{"time_column": "city"}"#), "the time_column `city`, of type string, must be a timestamp"),
        (feed(r#"{"end_column": "start_date"}"#), "must be another column"),
        (feed(r#"{"current_column": "visits"}"#), "must be a boolean"),
        (with(4, Field::required("end_date", Type::TimestampTz)), "must allow NULL"),
        (with(2, Field::optional("visits", Type::Float)), "cannot be compared exactly"),
    ] {
        let error = setup.open::<Scd2>().err().unwrap().to_string();
        assert!(error.contains(problem), "{error}");
    }
}
