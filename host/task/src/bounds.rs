//! How much a run takes on. It goes in rounds, each of which is one commit.

use std::time::{Duration, Instant};

/// A first round knows nothing of the task's speed, so it counts on a slow one.
const FIRST_BYTES_PER_SECOND: f64 = (256 << 10) as f64;
const FIRST_BYTES_AT_MOST: f64 = (64 << 20) as f64;
/// A round is planned to take this share of the time that is left, so it can be much slower and still finish.
const SHARE_OF_TIME_LEFT: f64 = 0.5;
/// A small round says little about a large one.
const GROWTH: f64 = 8.0;
/// With less than this share of the time left, another round is not worth its commit.
const LAST_SHARE: f64 = 0.1;
const LONGEST_MARGIN: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    /// Rounds are planned to be over by then.
    pub aim: Instant,
    /// Work is abandoned then.
    pub stop: Instant,
    /// What is left after that, for the answer to a commit.
    pub margin: Duration,
    /// From the start until `stop`.
    pub allowed: Duration,
    /// Whether other tasks have had some of the time.
    pub follows_other_tasks: bool,
}

impl Deadline {
    pub fn after(time: Duration) -> Self {
        let margin = (time / 10).min(LONGEST_MARGIN);
        let stop = Instant::now() + (time - margin);
        Self { aim: stop, stop, margin, allowed: time - margin, follows_other_tasks: false }
    }

    /// The same, for time that began to run a while ago.
    #[must_use]
    pub fn begun(self, ago: Duration) -> Self {
        let stop = Instant::now() + self.time_left().saturating_sub(ago);
        Self { aim: stop, stop, ..self }
    }

    pub fn time_left(self) -> Duration {
        self.stop.saturating_duration_since(Instant::now())
    }

    /// For the first of so many tasks that are still to run.
    #[must_use]
    pub fn shared_by(self, tasks: usize) -> Self {
        Self { aim: self.aim.min(Instant::now() + self.time_left().div_f64(tasks.max(1) as f64)), ..self }
    }
}

/// What is left for the rounds to come.
#[derive(Debug)]
pub struct Budget {
    pub commits: Option<usize>,
    /// The user's bound, which no round passes.
    pub bytes: Option<u64>,
    pub has_spent_bytes: bool,
    /// The aim, and the time that there was until it.
    time: Option<(Instant, Duration)>,
    round_began: Instant,
    /// The size and the time of the latest round that read anything.
    last_round: Option<(u64, Duration)>,
}

impl Budget {
    pub fn new(commits: Option<usize>, bytes: Option<u64>, deadline: Option<Deadline>) -> Self {
        let now = Instant::now();
        let time = deadline.map(|deadline| (deadline.aim, deadline.aim.saturating_duration_since(now)));
        Self { commits, bytes, has_spent_bytes: false, time, round_began: now, last_round: None }
    }

    fn time_left(&self) -> Option<Duration> {
        self.time.map(|(aim, _)| aim.saturating_duration_since(Instant::now()))
    }

    /// The size that the next round should have, to finish in time.
    pub fn paced_bytes(&self) -> Option<u64> {
        let left = self.time_left()?.as_secs_f64();
        Some(match self.last_round {
            None => (left * FIRST_BYTES_PER_SECOND).min(FIRST_BYTES_AT_MOST),
            Some((bytes, took)) => bytes as f64 * (left * SHARE_OF_TIME_LEFT / took.as_secs_f64()).min(GROWTH),
        } as u64)
    }

    /// Whether the rate so far says that a round of this size would not finish.
    pub fn is_too_late_for(&self, size: u64) -> bool {
        let known = self.last_round.zip(self.time_left());
        known.is_some_and(|((bytes, took), left)| took.as_secs_f64() * size as f64 / bytes as f64 > left.as_secs_f64())
    }

    pub fn spend(&mut self, commits: usize, bytes: u64) {
        self.commits = self.commits.map(|left| left.saturating_sub(commits));
        self.bytes = self.bytes.map(|left| left.saturating_sub(bytes));
        if bytes > 0 {
            self.has_spent_bytes = true;
            self.last_round = Some((bytes, self.round_began.elapsed()));
        }
        self.round_began = Instant::now();
    }

    pub fn is_used_up(&self) -> bool {
        let is_late =
            self.time.zip(self.time_left()).is_some_and(|((_, whole), left)| left <= whole.mul_f64(LAST_SHARE));
        self.commits == Some(0) || self.bytes == Some(0) || is_late
    }
}
