//! What must hold at the end of every schedule, judged by the world's true record.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serac_engine::task::WriteState;
use serac_lake::ErrorKind;
use serac_lake::spec::Operation;

use super::PROGRESS_KEY;
use super::cast::{Cast, Claim, Step, amount, sql};
use super::gate::Gate;
use super::world::{Author, State, World};

const LAST_RUN: Author = (usize::MAX, 0);

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Verdict {
    CaughtUp,
    /// After an expiry took what it needs, the task stopped and asked for a reset, with the right rows so far.
    AskedForReset,
    /// The history is the one that cannot be told from an innocent one, so the rows were not judged.
    Exempt,
    Violated(Vec<String>),
}

pub async fn judge(world: &Arc<World>, cast: &Cast, claims: &BTreeMap<Author, Claim>) -> Verdict {
    let engine = world.engine(Gate::default(), Arc::new(Mutex::new(LAST_RUN))).await;
    let last = Step::Run.perform(&engine, cast.logic, LAST_RUN).await;
    for table in ["s", "t"] {
        world.check_files(table, |table| table.metadata().snapshots().cloned().collect()).await;
    }
    let rows = sql(&engine, cast.logic.totals()).await.map_err(|error| error.message).map(|rows| {
        let mut rows: Vec<(i32, i64)> =
            rows.iter().map(|row| (row[0].parse().unwrap(), row[1].parse().unwrap())).collect();
        rows.sort_unstable();
        rows
    });

    let state = world.state();
    let mut violations = state.violations.clone();
    violations.extend(claims.iter().filter_map(|(author, claim)| false_claim(&state, cast, *author, claim)));
    let may_stop = (state.has_rolled_back && state.has_expired) || state.has_expired_unwarned;
    let verdict = match &last.error {
        _ if state.has_lost_evidence => Verdict::Exempt,
        None => Verdict::CaughtUp,
        Some((ErrorKind::Progress, _)) if may_stop => Verdict::AskedForReset,
        Some((_, message)) => Verdict::Violated(vec![format!("a run with no fault failed: {message}")]),
    };
    let expected =
        expected_rows(&state, cast, if verdict == Verdict::CaughtUp { i64::MAX } else { true_progress(&state) });
    if verdict != Verdict::Exempt && rows.as_ref() != Ok(&expected) {
        violations.push(format!("the target's rows are {rows:x?}, and should be {expected:x?}"));
    }
    if violations.is_empty() { verdict } else { Verdict::Violated(violations) }
}

/// The source's sequence number that the target's true history has reached.
fn true_progress(state: &State) -> i64 {
    let marker = state
        .lineage("t")
        .into_iter()
        .find_map(|(snapshot, _)| snapshot.summary().additional_properties.get(PROGRESS_KEY));
    marker.map_or(0, |json| {
        serde_json::from_str::<serde_json::Value>(json).unwrap()["source"]["sequence_number"].as_i64().unwrap()
    })
}

/// Each source row up to `progress`, and each of the other writer's commits that was not rolled back, once.
fn expected_rows(state: &State, cast: &Cast, progress: i64) -> Vec<(i32, i64)> {
    let fed = state.lineage("s").into_iter().filter(|(snapshot, _)| snapshot.sequence_number() <= progress);
    let mut sums = BTreeMap::new();
    for (_, author @ (actor, place)) in fed.chain(state.lineage("t")) {
        if let Some(Step::Feed(key) | Step::Upsert(key)) = cast.actors.get(*actor).map(|steps| steps[*place]) {
            *sums.entry(key).or_default() |= amount(*author);
        }
    }
    sums.into_iter().collect()
}

fn false_claim(state: &State, cast: &Cast, author: Author, claim: &Claim) -> Option<String> {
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
