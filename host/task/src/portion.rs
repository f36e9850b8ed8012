//! What one round applies: whole commits, or some rows of one.

use std::sync::Arc;

use serac_source::{Division, Interval};
use serac_spark::{Error, Result};

use crate::bounds::Budget;
use crate::task::Track;

#[derive(Clone)]
pub struct Portion {
    pub interval: Arc<dyn Interval>,
    /// If the interval stops short of its commit's end.
    pub cut: Option<Cut>,
    /// As far as a bound needed to know.
    pub bytes: u64,
    /// Whether the run, if it has the time, should go on to what this leaves.
    pub invites_more: bool,
    /// Why it is larger than the pace would have it.
    obstacle: Option<&'static str>,
}

#[derive(Clone)]
pub struct Cut {
    pub rest: Arc<dyn Interval>,
    /// The part and the rest together.
    whole: Arc<dyn Interval>,
    whole_bytes: u64,
}

impl Portion {
    pub fn whole(interval: Arc<dyn Interval>) -> Self {
        Self { invites_more: interval.is_remainder(), interval, cut: None, bytes: 0, obstacle: None }
    }

    /// `None` if what comes next is better left to another run.
    pub async fn choose(
        track: &Track,
        unread: &Arc<dyn Interval>,
        budget: &Budget,
        max_part_rows: u64,
    ) -> Result<Option<Self>> {
        let at_once = if track.takes_commits_singly { 1 } else { unread.commits_at_once() };
        if !track.takes_commits_singly && unread.commits() <= at_once {
            return Self::fitting(track, unread.clone(), budget, max_part_rows).await;
        }
        let mut portion = Self::fitting(track, unread.limited(at_once), budget, max_part_rows).await?;
        if let Some(portion) = &mut portion {
            portion.invites_more |= portion.cut.is_none();
        }
        Ok(portion)
    }

    async fn fitting(
        track: &Track,
        mut unread: Arc<dyn Interval>,
        budget: &Budget,
        max_part_rows: u64,
    ) -> Result<Option<Self>> {
        if let Some(commits) = budget.commits {
            unread = unread.limited(commits);
        }
        let max_bytes = budget.bytes.into_iter().chain(budget.paced_bytes()).min();
        let Some(max_bytes) = max_bytes.filter(|_| unread.commits() > 0) else { return Ok(Some(Self::whole(unread))) };
        let is_paced = budget.bytes != Some(max_bytes);
        if !unread.is_first_load() && !unread.is_remainder() {
            let (leading, bytes) = unread.leading(max_bytes).await?;
            if leading.commits() > 0 {
                let leaves_some = leading.commits() < unread.commits();
                let invites_more = leaves_some && (is_paced || bytes == 0);
                return Ok(Some(Self { bytes, invites_more, ..Self::whole(leading) }));
            }
            let bytes = unread.first_commit_bytes().await?;
            // The next run has its whole budget for it, and may not have to divide it.
            if budget.has_spent_bytes && budget.bytes.is_some_and(|left| bytes > left) {
                return Ok(None);
            }
            if let Some(obstacle) = unread.obstacle_to_division() {
                return Self { bytes, ..Self::whole(unread.limited(1)) }.uncut(obstacle, budget);
            }
        }
        let portion = Self::of_one(unread.limited(1), max_bytes, max_part_rows, is_paced).await?;
        let is_too_large = portion.cut.is_some() || portion.obstacle.is_some();
        if let Some(obstacle) = portion.interval.obstacle_to_division().filter(|_| is_too_large) {
            return portion.uncut(obstacle, budget);
        }
        if portion.cut.is_some() && track.selection.latest().is_some() {
            return portion.uncut("`latest` must see all of it", budget);
        }
        Ok(Some(portion))
    }

    /// Of a first load or one commit, the rows that come next and fit.
    async fn of_one(whole: Arc<dyn Interval>, max_bytes: u64, max_part_rows: u64, is_paced: bool) -> Result<Self> {
        Ok(match whole.divide(max_bytes, max_part_rows).await? {
            Division::Whole { bytes } => Self { bytes, ..Self::whole(whole) },
            Division::TooLarge { bytes } => {
                Self { bytes, obstacle: whole.obstacle_to_division(), ..Self::whole(whole) }
            }
            Division::Cut { part, rest, part_bytes, whole_bytes, is_cut_by_rows } => Self {
                interval: part,
                cut: Some(Cut { rest, whole, whole_bytes }),
                bytes: part_bytes,
                invites_more: is_paced || is_cut_by_rows,
                obstacle: None,
            },
        })
    }

    /// The same without its cut, if the user's bound and the time allow that.
    pub fn uncut(self, obstacle: &'static str, budget: &Budget) -> Result<Option<Self>> {
        let (interval, bytes) = match self.cut {
            Some(cut) => (cut.whole, cut.whole_bytes),
            None => (self.interval, self.bytes),
        };
        match budget.bytes.filter(|left| bytes > *left) {
            Some(_) if budget.has_spent_bytes => Ok(None),
            Some(left) => {
                let size = format!("{} has {bytes} bytes, more than the {left} of --max-bytes", interval.describe());
                Err(Error::limit("max_bytes", format!("{size}, and {}", indivisible(obstacle))))
            }
            None if budget.is_too_late_for(bytes) => Ok(None),
            None => Ok(Some(Self { interval, cut: None, bytes, invites_more: true, obstacle: Some(obstacle) })),
        }
    }

    /// What to say if a whole run's time was not enough for it.
    pub fn advice(&self) -> String {
        let bytes = self.bytes;
        match self.obstacle {
            Some(obstacle) => format!("{} has {bytes} bytes, and {}", self.interval.describe(), indivisible(obstacle)),
            None => format!("it took on {bytes} bytes; allow more time, or set a lower --max-bytes"),
        }
    }

    /// How many commits it finishes. A first load counts as one.
    pub fn finished_commits(&self) -> usize {
        match self.cut {
            Some(_) => 0,
            None if self.interval.is_first_load() => 1,
            None => self.interval.commits(),
        }
    }
}

fn indivisible(obstacle: &str) -> String {
    format!("cannot be divided, since {obstacle}. Apply it once with no such bound, and later runs can be bounded")
}
