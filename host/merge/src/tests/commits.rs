use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{Fixture, Row};
use crate::{Attempt, Commit, Committer, Side};

const UPSERT: [Side; 2] = [Side::Matched, Side::SourceOnly];

/// Writes the files of an upsert, lets another commit first, and then tries to publish them.
async fn publish_after(fixture: &Fixture, ours: Row, theirs: Row) -> Attempt<Commit> {
    let written = fixture.job(&[ours], &UPSERT).await.run(&fixture.context, false).await.unwrap();
    fixture.merge(&[theirs], &UPSERT).await.unwrap();
    Committer::default().publish(&fixture.context, written, |_, _| Ok(()), |_| Ok(true)).await.unwrap()
}

#[tokio::test]
async fn files_are_reused_after_a_commit_of_other_keys() {
    let fixture = Fixture::new(1 << 30, &[(1, 0), (2, 0)]).await;
    assert!(matches!(publish_after(&fixture, (1, 10), (3, 30)).await, Attempt::Done(_)));
    assert_eq!(fixture.rows().await, [(1, 10), (2, 0), (3, 30)]);
}

#[tokio::test]
async fn an_attempt_is_stale_after_a_commit_of_the_same_key() {
    let fixture = Fixture::new(1 << 30, &[(1, 0)]).await;
    assert!(matches!(publish_after(&fixture, (3, 10), (3, 30)).await, Attempt::Stale));
    assert_eq!(fixture.rows().await, [(1, 0), (3, 30)]);
}

#[tokio::test]
async fn a_stale_write_is_planned_again() {
    let fixture = Fixture::new(1 << 30, &[(1, 0)]).await;
    let plans = AtomicUsize::new(0);
    let plan = || async {
        let job = fixture.job(&[(3, 10)], &UPSERT).await;
        if plans.fetch_add(1, Relaxed) == 0 {
            fixture.merge(&[(3, 30)], &UPSERT).await?;
        }
        Ok(Some(job))
    };
    let done = Committer::default().write(&fixture.context, plan, |_| Ok(())).await.unwrap().unwrap();
    assert_eq!(plans.into_inner(), 2);
    assert_eq!((done.result.counts.updated, done.result.counts.inserted), (1, 0));
    assert_eq!(fixture.rows().await, [(1, 0), (3, 10)]);
}
