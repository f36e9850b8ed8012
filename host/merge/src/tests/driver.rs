use serac_core::ErrorKind;
use serac_core::report::RowCounts;
use serac_lake::Staging;

use super::{Fixture, Row};
use crate::run::write_with;
use crate::source_rows::Collected;
use crate::write::Removal;
use crate::{Committer, Side, Step};

const ALL_SIDES: [Side; 3] = [Side::Matched, Side::SourceOnly, Side::TargetOnly];

#[tokio::test(flavor = "multi_thread")]
async fn one_part_and_several_give_the_same_table() {
    let old: Vec<Row> = (0..3000).map(|id| (id, 0)).collect();
    let new: Vec<Row> = (1000..31_000).map(|id| (id, id * 2)).collect();
    for (memory_bytes, spills) in [(1 << 30, false), (2 << 20, true)] {
        let fixture = Fixture::new(memory_bytes, &old).await;
        let counts = fixture.merge(&new, &ALL_SIDES).await.unwrap();
        assert_eq!(counts, RowCounts { read: 30_000, inserted: 28_000, updated: 2000, deleted: 1000, rejected: 0 });
        assert_eq!(fixture.rows().await, new);
        assert_eq!(fixture.context.meter.notices().len(), usize::from(spills));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_merge_that_chooses_to_spill_gives_the_same_table_and_no_notice() {
    let fixture = Fixture::new(1 << 30, &[(-1, 0), (1, 0)]).await;
    let new: Vec<Row> = (0..30_000).map(|id| (id, id * 2)).collect();
    let plan = || async {
        let mut job = fixture.job(&new, &ALL_SIDES).await;
        let [Step::Merge(merge)] = &mut job.steps[..] else { unreachable!() };
        merge.held_bytes = Some(1);
        let collected =
            Collected::new(&fixture.context, &merge.rows(), merge.source_columns(), &merge.join.keys, Some(1), false)
                .await
                .unwrap();
        let Collected::Parts(parts) = collected else { panic!("all rows are held") };
        assert!((16..=20).contains(&parts.count()));
        Ok(Some(job))
    };
    Committer::default().write(&fixture.context, plan, |_| Ok(())).await.unwrap();
    assert_eq!(fixture.rows().await, new);
    assert!(fixture.context.meter.notices().is_empty());
}

#[tokio::test]
async fn a_repeated_key_is_an_error_about_that_key() {
    let fixture = Fixture::new(1 << 30, &[(1, 0), (2, 0)]).await;
    let error = fixture.merge(&[(1, 5), (2, 5), (2, 6)], &ALL_SIDES).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::RepeatedKey);
    assert_eq!(error.details.subject.row_key.as_deref(), Some("id = 2"));
    assert_eq!(fixture.rows().await, [(1, 0), (2, 0)]);
}

#[tokio::test]
async fn ids_from_two_lists_of_files_are_never_mixed() {
    let fixture = Fixture::new(1 << 30, &[(1, 0), (2, 0)]).await;
    let job = fixture.job(&[], &ALL_SIDES).await;
    let staging = Staging::new(job.target.table.storage());
    let target = &job.target;
    let removed = write_with(&job, &fixture.context, &staging, false, |sink| async move {
        for position in [0, 1] {
            let file = target.files().await?.scanned(0)?;
            sink.for_worker(0).remove(&file, &[position], Removal::Delete)?;
        }
        Ok(())
    });
    assert_eq!(removed.await.err().unwrap().kind, ErrorKind::Internal);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_first_load_brings_repeated_keys_together_whether_or_not_its_hashes_fit() {
    for memory in [1 << 30, 577 << 20] {
        let fixture = Fixture::new(memory, &[]).await;
        let mut new: Vec<Row> = (0..100_000).map(|row| (row % 99_990, row)).collect();
        let plan = || async {
            let mut job = fixture.job(&new, &ALL_SIDES).await;
            let [Step::Merge(merge)] = &mut job.steps[..] else { unreachable!() };
            merge.held_bytes = Some(1);
            let collected = Collected::new(
                &fixture.context,
                &merge.rows(),
                merge.source_columns(),
                &merge.join.keys,
                Some(1),
                true,
            )
            .await
            .unwrap();
            let Collected::Parts(parts) = collected else { panic!("all rows are held") };
            let sizes: Vec<_> = parts.map(|part| part.unwrap().len).collect();
            assert!(if memory == 1 << 30 { sizes == [99_980, 20] } else { sizes.len() >= 16 }, "{sizes:?}");
            Ok(Some(job))
        };
        Committer::default().write(&fixture.context, plan, |_| Ok(())).await.unwrap();
        new.sort_unstable();
        assert_eq!(fixture.rows().await, new);
    }
}
