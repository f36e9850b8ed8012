//! What must hold at the end of every schedule, judged by the world's true record.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serac_core::ErrorKind;
use serac_core::report::WriteState;
use serac_lake::spec::Operation;

use super::cast::{Cast, Claim, Logic, Step, amount, sql};
use super::gate::Gate;
use super::world::{Author, Event, State, World, marker_in};

pub const LAST_RUN: Author = (usize::MAX, 0);

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Verdict {
    CaughtUp,
    /// The task had cause to stop, and asked for a reset, with the right rows so far.
    AskedForReset,
    Violated(Vec<String>),
}

pub async fn judge(world: &Arc<World>, cast: &Cast, claims: &BTreeMap<Author, Claim>) -> Verdict {
    if let Logic::View(view) = cast.task.logic {
        return super::views::judge(world, cast, view, claims).await;
    }
    let engine = world.engine(Gate::default(), Arc::new(Mutex::new(LAST_RUN))).await;
    let last = Step::Run.perform(&engine, cast.task, LAST_RUN).await;
    for table in ["s", "t"] {
        world.check_files(table, |table| table.metadata().snapshots().cloned().collect()).await;
    }
    let rows = sql(&engine, cast.task.logic.totals()).await.map_err(|error| error.message).map(|rows| {
        let mut rows: Vec<(i32, i64)> =
            rows.iter().map(|row| (row[0].parse().unwrap(), row[1].parse().unwrap())).collect();
        rows.sort_unstable();
        rows
    });

    let state = world.state();
    let mut violations = state.violations.clone();
    violations.extend(claims.iter().filter_map(|(author, claim)| false_claim(&state, cast, *author, claim)));
    let marker = state.lineage("t").into_iter().find_map(|(snapshot, _)| marker_in(snapshot));
    let verdict = match &last.error {
        None if marker.flatten() == state.tables["s"].metadata.current_snapshot_id() => Verdict::CaughtUp,
        None => Verdict::Violated(vec!["a run with no fault did not catch up".into()]),
        Some((ErrorKind::Progress, _)) if has_cause_to_stop(&state, cast, marker) => Verdict::AskedForReset,
        Some((_, message)) => Verdict::Violated(vec![format!("a run with no fault failed: {message}")]),
    };
    let expected = expected_rows(&state, cast, marker.flatten());
    if rows.as_ref() != Ok(&expected) {
        violations.push(format!("the target's rows are {rows:x?}, and should be {expected:x?}"));
    }
    if violations.is_empty() { verdict } else { Verdict::Violated(violations) }
}

/// `marker` is the newest in the target's true history.
fn has_cause_to_stop(state: &State, cast: &Cast, marker: Option<Option<i64>>) -> bool {
    let lacks_evidence = |table| !cast.keeps_metadata_files && state.has_seen(Event::ExpiredUnwarned, table);
    let is_start_undone = cast.task.starts_now && marker.is_none() && state.first_read.is_some();
    if lacks_evidence("t") || is_start_undone {
        return true;
    }
    let Some(read) = marker.flatten() else { return false };
    let history: Vec<_> = state.lineage("s").iter().map(|(snapshot, _)| snapshot.snapshot_id()).collect();
    let Some(unread) = history.iter().position(|id| *id == read) else { return true };
    let has_gap = history[..unread].iter().any(|id| state.tables["s"].metadata.snapshot_by_id(*id).is_none());
    let may_have_gap = state.has_seen(Event::ExpiredUnwarned, "s") || state.has_seen(Event::Moved, "t");
    (has_gap && may_have_gap) || (lacks_evidence("s") && cast.erases_parents)
}

/// Each source row from the task's start up to `read`, and each of the other writers' commits that was not rolled
/// back, once.
fn expected_rows(state: &State, cast: &Cast, read: Option<i64>) -> Vec<(i32, i64)> {
    let start = state.first_read.flatten().filter(|_| cast.task.starts_now);
    let fed = state.ancestry(read).into_iter().take_while(|(snapshot, _)| Some(snapshot.snapshot_id()) != start);
    let mut sums = BTreeMap::new();
    for (_, author) in fed.chain(state.lineage("t")) {
        if let Some(Step::Feed(key) | Step::Upsert(key) | Step::Replace(key)) = cast.step(*author) {
            *sums.entry(key).or_default() |= amount(*author);
        }
    }
    sums.into_iter().collect()
}

pub fn false_claim(state: &State, cast: &Cast, author: Author, claim: &Claim) -> Option<String> {
    let step = cast.actors[author.0][author.1];
    let own = state
        .snapshots
        .values()
        .filter(|(snapshot, by)| *by == author && snapshot.summary().operation != Operation::Replace);
    let is_true = match (claim.write_state, own.count()) {
        _ if matches!(claim.error, Some((ErrorKind::Internal | ErrorKind::CorruptTable, _))) => false,
        _ if !matches!(step, Step::Run | Step::Feed(_) | Step::Upsert(_)) => true,
        (WriteState::Published, landed) => landed == 1,
        (WriteState::Unknown, landed) => landed <= 1,
        (WriteState::Unchanged | WriteState::NotPublished, landed) => landed == 0,
    };
    (!is_true).then(|| format!("{step:?} of {author:?} was wrong to say {claim:?}"))
}
