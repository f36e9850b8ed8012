//! The rules for plans and actions, on answers written out by hand.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::*;
use crate::wire::kind::{COPY, DELETE, INSERT, KEEP, REJECT, UPDATE, WRITE};

const MATCHED: [bool; 4] = [true, true, true, false];

/// Rows 0 and 1 share a target row, row 2 has its own, and row 3 has none.
const REPEATS: [bool; 4] = [false, true, false, false];

fn answer(actions: &[(u32, u8)]) -> wire::Actions {
    wire::Actions {
        kinds: actions.iter().map(|(_, kind)| *kind).collect(),
        rows: actions.iter().flat_map(|(row, _)| row.to_le_bytes()).collect(),
        values: Vec::new(),
        reasons: actions.iter().filter(|(_, kind)| *kind == REJECT).map(|(row, _)| format!("row {row}")).collect(),
        options: Vec::new(),
    }
}

fn decode(answer: wire::Actions) -> Result<Actions> {
    let rows = TaskBatch { repeats: Some(REPEATS.as_slice().into()), ..batch(&MATCHED, vec![], vec![]) };
    Actions::decode(answer, &rows, &[Field::new("n", DataType::Int64, true).into()])
}

#[test]
fn an_empty_answer_keeps_every_row_and_has_empty_columns() {
    let values = vec![longs([0; 0])];
    assert_eq!(
        decode(answer(&[])).unwrap(),
        Actions { actions: vec![], values, rejects: vec![], counters: Default::default() }
    );
}

#[test]
fn an_answer_that_breaks_a_rule_is_refused() {
    let without_rows = |actions| wire::Actions { rows: Vec::new(), ..answer(actions) };
    for (answer, problem) in [
        (without_rows(&[(0, KEEP)]), "it gives 1 actions for 4 rows"),
        (wire::Actions { rows: vec![0; 5], ..answer(&[(0, KEEP)]) }, "1 actions and 5 bytes of row numbers"),
        (wire::Actions { rows: vec![0; 4], ..answer(&[]) }, "0 actions and 4 bytes of row numbers"),
        (wire::Actions { reasons: Vec::new(), ..answer(&[(0, REJECT)]) }, "rejects 1 rows and gives 0 reasons"),
        (answer(&[(0, INSERT | WRITE)]), "it gives 0 arrays where its columns need 1"),
        (answer(&[(0, UPDATE)]), "neither COPY nor WRITE"),
        (answer(&[(0, DELETE | COPY)]), "unknown kind 19"),
        (answer(&[(3, UPDATE | COPY)]), "row 3 of the batch has no target row"),
        (answer(&[(1, DELETE), (0, UPDATE | COPY)]), "already has an update or delete"),
        (answer(&[(2, INSERT | COPY), (2, REJECT)]), "row 2 of the batch is rejected and has another action"),
    ] {
        assert_fails(decode(answer), ErrorKind::InvalidOutput, problem);
    }
}

/// The interface's rules, said another way.
fn is_lawful(actions: &[(u32, u8)]) -> bool {
    let count =
        |rows: &[u32], kinds: &[u8]| actions.iter().filter(|(r, k)| rows.contains(r) && kinds.contains(k)).count();
    let (changes, all) = ([UPDATE | COPY, DELETE], [UPDATE | COPY, DELETE, INSERT | COPY, REJECT]);
    count(&[0, 1, 2, 3], &all) + count(&[0, 1, 2, 3], &[KEEP]) == actions.len()
        && count(&[0, 1], &changes) <= 1
        && count(&[2], &changes) <= 1
        && count(&[3], &changes) == 0
        && (0..4).all(|row| count(&[row], &[REJECT]) == 0 || count(&[row], &all) == 1)
}

#[test]
fn random_actions_are_accepted_exactly_when_they_are_lawful() {
    let mut random = StdRng::seed_from_u64(3);
    for _ in 0..20_000 {
        let mut actions = Vec::new();
        for _ in 0..random.random_range(1..5) {
            let kinds = [KEEP, UPDATE | COPY, INSERT | COPY, DELETE, REJECT, random.random()];
            actions.push((random.random_range(0..5), kinds[random.random_range(0..kinds.len())]));
        }
        let outcome = decode(answer(&actions));
        assert_eq!(outcome.is_ok(), is_lawful(&actions), "{actions:?}: {outcome:?}");
        if let Ok(decoded) = outcome {
            let acting = actions.iter().filter(|(_, kind)| ![KEEP, REJECT].contains(kind)).map(|(row, _)| *row);
            assert!(decoded.actions.iter().map(|action| action.row).eq(acting), "{actions:?}");
            assert!(decoded.rejects.iter().all(|(row, reason)| *reason == format!("row {row}")), "{actions:?}");
        }
    }
}

#[test]
fn the_fuzz_targets_checks_hold_on_seeded_bytes() {
    let mut with_values = 0;
    let mut refused = 0;
    for seed in 0..10_000 {
        let mut bytes = [0; 512];
        StdRng::seed_from_u64(seed).fill(&mut bytes);
        match std::panic::catch_unwind(|| fuzz::check(&bytes)).unwrap_or_else(|_| panic!("seed {seed}")) {
            Some(values) => with_values += usize::from(values > 0),
            None => refused += 1,
        }
    }
    assert!(with_values > 1000 && refused > 1000, "{with_values} accepted with values, and {refused} refused");
}

fn decode_plan(change: impl FnOnce(&mut wire::Plan)) -> Result<Plan> {
    let mut plan = wire::Plan {
        source_columns: Vec::new(),
        target_columns: Vec::new(),
        written_columns: Vec::new(),
        copied_columns: Vec::new(),
        takes_repeats: false,
        target_filters: Vec::new(),
        options: Vec::new(),
    };
    change(&mut plan);
    let list = Field::new_list("tags", Field::new("element", DataType::Utf8, true), true);
    Plan::decode(plan, &context([id_and_name(), vec![list]].concat(), "{}"))
}

fn null_filter(column: u32) -> wire::TargetFilter {
    let value = wire::Array { length: 1, validity: vec![0], offsets: Vec::new(), values: vec![0; 8] };
    wire::TargetFilter { column, value }
}

#[test]
fn a_plan_may_copy_one_column_to_two_and_filter_on_null() {
    let plan = decode_plan(|plan| {
        plan.copied_columns = vec![(0, 0), (0, 1)];
        plan.target_filters = vec![null_filter(0)];
    });
    let plan = plan.unwrap();
    assert_eq!((plan.copied_columns, plan.target_filters), (vec![(0, 0), (0, 1)], vec![(0, longs([None]))]));
}

#[test]
fn a_plan_that_breaks_a_rule_is_refused() {
    for (outcome, problem) in [
        (decode_plan(|plan| plan.target_columns = vec![1, 1]), "reads target column `name` twice"),
        (decode_plan(|plan| plan.written_columns = vec![3]), "writes target column number 3"),
        (decode_plan(|plan| plan.copied_columns = vec![(3, 0)]), "copies source column number 3"),
        (decode_plan(|plan| plan.copied_columns = vec![(0, 3)]), "copies to target column number 3"),
        (decode_plan(|plan| plan.copied_columns = vec![(0, 1), (1, 1)]), "copies to target column `name` twice"),
        (decode_plan(|plan| plan.target_filters = vec![null_filter(1)]), "column `name` has 0 bytes of offsets"),
        (decode_plan(|plan| plan.target_filters = vec![null_filter(2)]), "`tags`, which is not of a primitive type"),
    ] {
        assert_fails(outcome, ErrorKind::InvalidOutput, problem);
    }
}
