use iceberg::spec::Snapshot;
use serac_core::SnapshotId;

pub trait SnapshotIds {
    fn id(&self) -> SnapshotId;

    fn parent_id(&self) -> Option<SnapshotId>;
}

impl SnapshotIds for Snapshot {
    fn id(&self) -> SnapshotId {
        SnapshotId(self.snapshot_id())
    }

    fn parent_id(&self) -> Option<SnapshotId> {
        self.parent_snapshot_id().map(SnapshotId)
    }
}
