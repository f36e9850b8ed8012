//! Reports, in words.

use serac_core::report::{Difference, Refresh, RowCounts, SourceKind, SourceProgress, Status, TaskReport, WriteState};
use serac_core::units::counted;
use serac_core::{SnapshotId, lsn_text};

pub fn changes(rows: &RowCounts) -> String {
    let rejected = if rows.rejected > 0 { format!(", {} rejected", rows.rejected) } else { String::new() };
    format!("{} inserted, {} updated, {} deleted{rejected}", rows.inserted, rows.updated, rows.deleted)
}

pub fn position(kind: SourceKind, snapshot: Option<SnapshotId>) -> String {
    match (kind, snapshot) {
        (_, None) => "the beginning".into(),
        (SourceKind::Postgres, Some(lsn)) => format!("LSN {}", lsn_text(lsn.0)),
        (_, Some(id)) => format!("{} {id}", unit(kind)),
    }
}

fn unit(kind: SourceKind) -> &'static str {
    match kind {
        SourceKind::Iceberg => "snapshot",
        SourceKind::Files => "file",
        SourceKind::Delta => "version",
        SourceKind::Postgres => "commit",
    }
}

pub fn backlog(source: &SourceProgress) -> String {
    let unit = unit(source.kind);
    let partial = source
        .partial
        .map(|part| format!("{} of {} rows of {unit} {} applied; ", part.rows, part.of_rows, part.snapshot));
    match source.pending_snapshots {
        0 => "nothing pending".into(),
        count => format!(
            "{}{} pending, the oldest for {} s",
            partial.unwrap_or_default(),
            counted(count, unit),
            source.lag_seconds
        ),
    }
}

fn interval(source: &SourceProgress) -> String {
    let from = position(source.kind, source.from_snapshot);
    match source.from_snapshot == source.to_snapshot {
        true if source.pending_snapshots > 0 => backlog(source),
        true => format!("nothing new after {from}"),
        false => format!("from {from} to {}; {}", position(source.kind, source.to_snapshot), backlog(source)),
    }
}

/// Source progress and write state are told apart, since either can move without the other.
pub fn task(report: &TaskReport, is_dry: bool) -> String {
    let mut lines = vec![match report.status {
        Status::Succeeded => format!("{}: succeeded in {} ms", report.name, report.milliseconds.values().sum::<u64>()),
        Status::Skipped => {
            let reason = report.notices.last().map_or("a task before it did not succeed", String::as_str);
            return format!("{}: skipped, since {reason}", report.name);
        }
        other => format!("{}: {}", report.name, other.name()),
    }];
    match &report.refresh {
        Some(Refresh { strategy, reason, sources }) => {
            lines.extend(sources.iter().map(|own| format!("  source  {}: {}", own.name, interval(&own.progress))));
            lines.push(format!("  refresh {}, since {reason}", strategy.name()));
        }
        None => lines.extend(report.source.map(|source| format!("  source  {}", interval(&source)))),
    }
    let rows = format!("{} read, {}", report.rows.read, changes(&report.rows));
    lines.push(match report.write_state {
        WriteState::Published => format!("  target  published: {rows}"),
        WriteState::Unchanged => "  target  unchanged".into(),
        WriteState::NotPublished if is_dry && report.error.is_none() => {
            format!("  target  not published, in a dry run: {rows}")
        }
        WriteState::NotPublished => "  target  not published: neither rows nor progress moved".into(),
        WriteState::Unknown => "  target  unknown: the commit may have landed".into(),
    });
    let counters = report.component.iter().flat_map(|component| &component.counters.0);
    lines.extend(counters.map(|(name, count)| format!("  count   {name}: {count}")));
    let unmet = report.expectations.iter().filter(|(_, rows)| **rows > 0);
    lines.extend(unmet.map(|(name, rows)| format!("  expect  {name}: failed by {}", counted(*rows as usize, "row"))));
    lines.extend(report.cluster.map(|used| {
        let pieces = counted(used.pieces, "piece");
        let executors = counted(used.executors, "executor");
        format!("  cluster {pieces} on {executors}; {:.1} MB shuffled", used.bytes_shuffled as f64 / 1e6)
    }));
    lines.extend(report.preview.iter().map(|shown| format!("  {:7} {}", shown.action, shown.row)));
    if let Some(Difference { before, after, rows }) = &report.difference {
        lines.push(match before + after {
            0 => "  differs in no row from the workload's own version".into(),
            _ => format!(
                "  differs in {} before and {} after",
                counted(*before as usize, "row"),
                counted(*after as usize, "row")
            ),
        });
        lines.extend(rows.iter().map(|shown| format!("  {:7} {}", shown.action, shown.row)));
    }
    lines.extend(report.notices.iter().map(|notice| format!("  note    {notice}")));
    let log = report
        .component
        .iter()
        .chain(&report.functions)
        .filter(|_| report.error.is_none())
        .flat_map(|component| component.log.lines());
    lines.extend(log.map(|line| format!("  log     {line}")));
    lines.join("\n")
}
