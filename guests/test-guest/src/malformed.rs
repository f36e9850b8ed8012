//! Each mode takes the sound plan or answer of `echo`, and breaks one rule in it.
//!
//! The modes expect a batch of one row or more. `bad-offsets`, `bad-utf8` and `bad-type` expect a string column
//! with some text in it, and `bad-null` a first column that is required.

use serac_sdk::raw::{self, kind, option};

pub(crate) fn spoil_plan(mode: &str, plan: &mut raw::Plan) {
    match mode {
        "bad-plan-column" => plan.source_columns.push(u32::MAX),
        "bad-plan-twice" => plan.written_columns.extend_from_within(..1),
        "bad-plan-option" => plan.options.push(("from-the-future".into(), "true".into())),
        "bad-plan-unmatched" => plan.options.push((option::UNMATCHED_TARGET.into(), "maybe".into())),
        _ => {}
    }
}

pub(crate) fn spoil_actions(mode: &str, actions: &mut raw::Actions) -> Result<(), String> {
    let count = actions.kinds.len() as u32;
    let row_numbers = |rows: &mut dyn Iterator<Item = u32>| rows.flat_map(u32::to_le_bytes).collect();
    match mode {
        "bad-length" => actions.values[0].length = u32::MAX,
        "bad-buffer" => _ = actions.values[0].values.pop(),
        "bad-offsets" => text_column(actions)?.offsets[4..8].copy_from_slice(&(-1i32).to_le_bytes()),
        "bad-utf8" => text_column(actions)?.values.fill(0xff),
        "bad-type" => actions.values[0] = text_column(actions)?.clone(),
        "bad-many-inserts" => {
            (actions.kinds, actions.rows) = (vec![kind::INSERT | kind::COPY; 1 << 16], vec![0; 4 << 16]);
            actions.values.clear();
        }
        "bad-null" => actions.values[0].validity = vec![0; count.div_ceil(8) as usize],
        "bad-index" => actions.rows = row_numbers(&mut (count..2 * count)),
        "bad-kind" => actions.kinds[0] = 9,
        "bad-option" => actions.options.push(("from-the-future".into(), "true".into())),
        "bad-delete-all" => {
            actions.kinds.fill(kind::DELETE);
            actions.values.clear();
        }
        "bad-two-actions" => {
            let row = actions.kinds.iter().position(|byte| *byte == kind::UPDATE | kind::WRITE);
            actions.rows = row_numbers(&mut (0..count).chain([row.ok_or("no row matched")? as u32]));
            actions.kinds.push(kind::DELETE);
        }
        _ if mode.starts_with("bad-") => return Err(format!("the test guest has no mode `{mode}`")),
        _ => {}
    }
    Ok(())
}

fn text_column(actions: &mut raw::Actions) -> Result<&mut raw::Array, &'static str> {
    let mut arrays = actions.values.iter_mut();
    arrays.find(|array| !array.offsets.is_empty() && !array.values.is_empty()).ok_or("no column has any text")
}
