//! Racing runners, another writer and maintenance, with faults at the calls to storage and to the catalog.
//!
//! `SERAC_SCHEDULES=N` tries every fault at every call, and N random schedules, from `SERAC_FIRST_SEED` on.
//! `SERAC_SCHEDULE=SEED` replays one.

mod cast;
mod catalog;
mod gate;
mod invariants;
mod schedule;
mod store;
mod views;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use serac_lake::Rule;

use self::cast::{Cast, Step};
use self::gate::{Call, Fate};
use self::invariants::Verdict;
use self::schedule::{Faults, Schedule};
use self::world::Protocol;

const PROGRESS_KEY: &str = "serac.progress.workload/task";

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

fn play_all(schedules: impl Iterator<Item = Schedule> + Send) {
    if let Some(failure) = first_failure(schedules, None) {
        panic!("{failure}");
    }
}

/// Plays the schedules on all cores, and stops at the first that breaks an invariant.
fn first_failure(schedules: impl Iterator<Item = Schedule> + Send, without: Option<Rule>) -> Option<String> {
    let schedules = Mutex::new(schedules);
    let verdicts = Mutex::new(BTreeMap::new());
    let failure = Mutex::new(None);
    let next = || schedules.lock().unwrap().next().filter(|_| failure.lock().unwrap().is_none());
    let play = || {
        without.inspect(|rule| rule.take_out_on_this_thread());
        while let Some(schedule) = next() {
            match schedule.play() {
                (trace, Verdict::Violated(violations)) => {
                    let notable: Vec<_> = trace
                        .iter()
                        .enumerate()
                        .filter(|(_, (_, call, fate))| *call == Call::Commit || *fate != Fate::Works)
                        .collect();
                    *failure.lock().unwrap() =
                        Some(format!("violated: {violations:#?}\nin {schedule:?}\nwith the calls {notable:?}"));
                }
                (_, verdict) => *verdicts.lock().unwrap().entry(verdict).or_insert(0) += 1,
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            std::thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, play).unwrap();
        }
    });
    println!("{:?}", verdicts.into_inner().unwrap());
    failure.into_inner().unwrap()
}

fn seeds(usual_count: u64) -> Range<u64> {
    let first = setting("SERAC_FIRST_SEED").unwrap_or(0);
    let count = setting("SERAC_SCHEDULES").unwrap_or(usual_count);
    setting("SERAC_SCHEDULE").map_or(first..first + count, |seed| seed..seed + 1)
}

#[test]
fn random_faults_lose_and_double_nothing() {
    play_all(seeds(150).map(Schedule::random));
}

#[test]
fn each_refresh_of_a_view_equals_its_query_under_random_faults() {
    play_all(seeds(80).map(Schedule::random_with_view));
}

#[test]
fn without_any_one_rule_some_schedule_fails() {
    for rule in Rule::ALL {
        let failure = first_failure((0..2000).map(Schedule::random), Some(rule));
        let failure = failure.unwrap_or_else(|| panic!("without {rule:?}, no schedule failed"));
        println!("Without {rule:?}: {}", failure.lines().nth(1).unwrap().trim());
    }
}

#[test]
fn a_fault_at_each_call_in_turn_loses_and_doubles_nothing() {
    let actors = vec![
        vec![Step::Upsert(1), Step::Feed(1), Step::Feed(2)],
        vec![Step::Run],
        vec![Step::Run],
        vec![Step::Upsert(2)],
        vec![Step::Compact("t"), Step::RollBack(1), Step::Expire("t", 1)],
    ];
    let stride = if setting("SERAC_SCHEDULES").is_some() { 1 } else { 37 };
    for (protocol, version) in [(Protocol::Swap, 2), (Protocol::Requirements, 3)] {
        let calm = Schedule {
            seed: 1,
            cast: Cast::new(protocol, version, "merge-on-read", actors.clone()),
            faults: Faults::None,
        };
        let (trace, verdict) = calm.play();
        assert_eq!(verdict, Verdict::CaughtUp);
        let faults = (0..trace.len()).flat_map(|at| Fate::FAULTS.map(|fate| (at, fate))).enumerate();
        let tried = faults.filter(|(number, (at, _))| number % stride == 0 || trace[*at].1 == Call::Commit);
        play_all(tried.map(|(_, (at, fate))| Schedule { faults: Faults::At(at, fate), ..calm.clone() }));
    }
}

#[test]
fn a_seed_plays_out_the_same_way_each_time() {
    for schedule in (0..setting("SERAC_SCHEDULES").map_or(5, |count| count / 50)).map(Schedule::random) {
        let first = schedule.play();
        assert!(first.0.len() > 20);
        assert_eq!(schedule.play(), first, "{schedule:?}");
    }
}
