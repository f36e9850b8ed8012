//! The server stores a report, and writes it again at each step of its run, so a tenant must not decide its size.

use serac_core::report::{Failure, TaskReport};
use serac_server::protocol::{MESSAGE_BYTES, REPORT_BYTES};
use serde_json::value::RawValue;

const NOTICES: usize = 10;
const NOTICE_BYTES: usize = 1 << 10;
const PREVIEW_ROW_BYTES: usize = 4 << 10;

/// Keeps the beginning and the end.
fn text(text: &mut String, most: usize) {
    if text.len() > most {
        text.replace_range(
            text.floor_char_boundary(most / 2)..text.ceil_char_boundary(text.len() - most / 2),
            " [...] ",
        );
    }
}

pub fn failure(failure: &mut Failure) {
    text(&mut failure.message, MESSAGE_BYTES);
}

/// For one of so many tasks.
pub fn report(report: &mut TaskReport, tasks: usize) {
    let share = REPORT_BYTES / tasks.max(1) / 2;
    report.error.iter_mut().for_each(failure);
    let logs: Vec<_> = report.component.iter_mut().chain(&mut report.functions).map(|it| &mut it.log).collect();
    let log_bytes = share / logs.len().max(1);
    logs.into_iter().for_each(|log| text(log, log_bytes));
    report.notices.truncate(NOTICES);
    report.notices.iter_mut().for_each(|notice| text(notice, NOTICE_BYTES));
    let differing = report.difference.iter_mut().flat_map(|difference| &mut difference.rows);
    let rows: Vec<_> = report.preview.iter_mut().chain(differing).collect();
    let most = PREVIEW_ROW_BYTES.min(share / rows.len().max(1));
    for shown in rows.into_iter().filter(|shown| shown.row.get().len() > most) {
        let note = format!(r#"{{"left_out":"a row of {} bytes"}}"#, shown.row.get().len());
        shown.row = RawValue::from_string(note).unwrap_or_default();
    }
}
