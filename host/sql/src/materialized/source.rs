//! A table that a view reads, and where the view stands in it.

use serac_core::ErrorKind;
use serac_core::report::ViewSource;
use serac_core::spec::{Reads, Start};
use serac_lake::progress::{
    Base, Checkpoint, DeltaCheckpoint, IcebergCheckpoint, Marker, Position, Progress, Rewrites, SnapshotInterval,
    ViewCheckpoint,
};
use serac_lake::spec::{MAIN_BRANCH, NestedField};
use serac_lake::types::children;
use serac_lake::{SnapshotIds, Table};
use serac_source::Provider;
use serac_source::Source as _;
use serac_source::delta::{DeltaSource, DeltaTable};
use serac_spark::{Error, Result};

use crate::binder::Followed;
use crate::incremental::{ByTable, table_key};

pub(super) struct Source {
    pub table: Followed,
    /// Each place where the query names it has a provider of its own.
    pub providers: Vec<Provider>,
    /// The numbers of the columns that each of those reads.
    used: Vec<Vec<usize>>,
    /// Where each stands among all that the query names.
    places: Vec<usize>,
    /// Itself, and if it is a view, what that has recorded.
    pub bases: Vec<Base>,
}

/// What a source has had since the last refresh.
pub(super) struct Unread {
    pub report: ViewSource,
    pub changes_rows: bool,
    /// Why its changes cannot be told, in words that follow "since".
    pub gap: Option<String>,
    pub commits: Commits,
}

pub(super) enum Commits {
    Iceberg(Box<SnapshotInterval>),
    /// The last version that was read.
    Delta(Option<u64>),
}

/// A column's type and the ids of all its parts, which decide what is read for it.
pub(super) fn shape(field: &NestedField) -> String {
    let parts: Vec<_> = children(&field.field_type).into_iter().map(|part| shape(part)).collect();
    let own = field.field_type.as_primitive_type().map(ToString::to_string).unwrap_or_default();
    format!("{} {:?} {own}({})", field.id, field.name, parts.join(", "))
}

pub(super) fn view_checkpoint(marker: &Marker) -> Option<&ViewCheckpoint> {
    marker.sources.iter().find_map(|own| if let Checkpoint::View(own) = own { Some(own) } else { None })
}

/// The marker of a view's last refresh, if its history shows one.
pub(super) async fn recall(view: &Table) -> Result<Option<Marker>> {
    match view.progress(&ViewCheckpoint::task()).await.map(|recalled| recalled.progress) {
        Ok(Progress::At(marker)) => Ok(Some(*marker)),
        Err(error) if error.kind != ErrorKind::Progress => Err(error.into()),
        _ => Ok(None),
    }
}

impl Followed {
    fn base(&self) -> Base {
        let name = self.name();
        match self {
            Self::Iceberg(table) => Base {
                id: table.metadata().uuid().to_string(),
                name,
                state: table.metadata().current_snapshot_id().map(|id| id.to_string()),
            },
            Self::Delta(table) => Base { id: table.id().into(), name, state: Some(table.version().to_string()) },
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::Iceberg(table) => table.name().to_string(),
            Self::Delta(table) => table.location().into(),
        }
    }

    /// For one that has read all of this state.
    pub(super) fn checkpoint(&self) -> Checkpoint {
        match self {
            Self::Iceberg(table) => {
                let position = table.metadata().current_snapshot().map(|head| Position::of(head));
                Checkpoint::Iceberg(IcebergCheckpoint::new(table, MAIN_BRANCH, position))
            }
            Self::Delta(table) => Checkpoint::Delta(DeltaCheckpoint {
                table_id: table.id().into(),
                version: Some(table.version()),
                cursor: None,
            }),
        }
    }
}

impl Source {
    pub async fn all(followed: &[(Provider, Followed)], used: &ByTable<Vec<usize>>) -> Result<Vec<Self>> {
        let mut sources: Vec<Self> = Vec::new();
        for (place, (provider, table)) in followed.iter().enumerate() {
            let Some(columns) = used.get(&table_key(provider)) else { continue };
            let base = table.base();
            let index = sources.iter().position(|known| known.bases[0].id == base.id).unwrap_or(sources.len());
            if index == sources.len() {
                sources.push(Self::new(table).await?);
            }
            let source = &mut sources[index];
            // A copy of a table's folder has the table's id, and a marker knows a source by that alone.
            if source.table.name() != table.name() {
                let names = format!("`{}` and `{}`", source.table.name(), table.name());
                return Err(Error::unsupported(format!("a materialized view of {names}, which have the same id,")));
            }
            source.providers.push(provider.clone());
            source.used.push(columns.clone());
            source.places.push(place);
        }
        Ok(sources)
    }

    async fn new(table: &Followed) -> Result<Self> {
        let mut source = Self {
            table: table.clone(),
            providers: Vec::new(),
            used: Vec::new(),
            places: Vec::new(),
            bases: vec![table.base()],
        };
        let marker = if let Some(view) = source.view() { recall(view).await? } else { None };
        source.bases.extend(marker.iter().filter_map(view_checkpoint).flat_map(|own| own.bases.clone()));
        Ok(source)
    }

    /// The table, if it is a materialized view itself.
    pub fn view(&self) -> Option<&Table> {
        match &self.table {
            Followed::Iceberg(table) => Some(table).filter(|table| table.is_materialized_view()),
            Followed::Delta(_) => None,
        }
    }

    /// Which table it is, where the query names it, and which columns it reads there.
    pub fn usage(&self, uses_positions: bool) -> Result<Vec<String>> {
        let mut usage = vec![format!("{} {:?}", self.bases[0].id, self.places)];
        for numbers in &self.used {
            let mut columns = Vec::new();
            for number in numbers {
                let column = match &self.table {
                    Followed::Iceberg(table) => shape(&table.schema().as_struct().fields()[*number]),
                    Followed::Delta(table) => table.stored_form(*number)?,
                };
                columns.push(if uses_positions { format!("{number} {column}") } else { column });
            }
            columns.sort();
            usage.push(columns.join("\n"));
        }
        Ok(usage)
    }

    pub async fn unread(&self, marker: Option<&Marker>) -> Result<Unread> {
        let recorded = marker.map_or(&[][..], |marker| &marker.sources);
        match &self.table {
            Followed::Iceberg(table) => {
                unread_snapshots(table, recorded.iter().find_map(|own| own.in_table(table.metadata().uuid()))).await
            }
            Followed::Delta(table) => unread_versions(table, recorded).await,
        }
    }
}

fn other_table(name: &str) -> String {
    format!("`{name}` is not a table that the view has read before")
}

async fn unread_snapshots(table: &Table, checkpoint: Option<&IcebergCheckpoint>) -> Result<Unread> {
    let name = table.name().to_string();
    let from = checkpoint.and_then(|checkpoint| checkpoint.position);
    let mut history = table.ancestry(table.metadata().current_snapshot());
    let gap = match from.map(|from| from.snapshot_id) {
        _ if checkpoint.is_none() => Some(other_table(&name)),
        Some(id) if table.snapshot(id).is_none() => {
            Some(format!("snapshot {id} of `{name}`, the last one read, has expired"))
        }
        Some(id) if history.all(|snapshot| snapshot.id() != id) => Some(format!(
            "snapshot {id} of `{name}`, the last one read, is no longer in its history: it was rolled back or replaced"
        )),
        _ => None,
    };
    let interval = SnapshotInterval::after(table, MAIN_BRANCH, from)?;
    Ok(Unread {
        report: ViewSource { name, table: Some(table.name().clone()), progress: interval.progress(false) },
        changes_rows: gap.is_some() || interval.changes_rows().await?,
        gap,
        commits: Commits::Iceberg(interval.into()),
    })
}

async fn unread_versions(table: &DeltaTable, recorded: &[Checkpoint]) -> Result<Unread> {
    let name = table.location().to_string();
    let source = DeltaSource { table: table.clone(), reads: Reads::Changes, rewrites: Rewrites::Fail };
    let mut gap = Some(other_table(&name));
    let mut unread = None;
    if let Some(checkpoint @ Checkpoint::Delta(own)) = recorded.iter().find(|checkpoint| source.holds(checkpoint)) {
        match source.after(checkpoint).await {
            Ok(interval) => (gap, unread) = (None, Some((interval, own.version))),
            Err(error) if error.kind == ErrorKind::Progress => gap = Some(error.message.clone()),
            Err(error) => return Err(error),
        }
    }
    let (interval, last) = match unread {
        Some(unread) => unread,
        None => (source.starting_at(Start::All).await?, None),
    };
    let progress = interval.progress_before();
    Ok(Unread {
        report: ViewSource { name, table: None, progress },
        changes_rows: gap.is_some() || interval.changes_rows().await?,
        gap,
        commits: Commits::Delta(last),
    })
}
