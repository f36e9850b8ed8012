//! Makes a plan and an answer out of arbitrary bytes, and checks what the host lets through.
//!
//! The fuzz target in `fuzz/` includes this file, so it may use only the modules that the target includes too.

use std::sync::Arc;

use arrow::array::Array;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, TimeUnit};

use crate::actions::{Actions, Verb};
use crate::batch::PlannedColumns;
use crate::columns::{children, decode_columns, encode_columns};
use crate::wire::kind::{COPY, DELETE, INSERT, KEEP, REJECT, UPDATE, WRITE};
use crate::{ErrorKind, Plan, Result, TaskBatch, TaskContext, wire};

/// Panics if the host lets through what it should not. Returns how many values it accepted, or `None` for a refusal.
pub(crate) fn check(bytes: &[u8]) -> Option<usize> {
    let refused = |error: crate::Error| assert_eq!(error.kind(), ErrorKind::InvalidOutput, "{error}");
    decode(&mut Choices(bytes.iter())).map_err(refused).ok()
}

fn decode(choices: &mut Choices<'_>) -> Result<usize> {
    let schema = Arc::new(Schema::new([choices.field("a", 2), choices.field("b", 2)].to_vec()));
    let context = TaskContext {
        source: schema.clone(),
        target: schema.clone(),
        keys: Vec::new(),
        config: String::new(),
        run_id: String::new(),
        run_timestamp_micros: 0,
        case_sensitive: false,
        reads_changes: false,
    };
    let written = PlannedColumns::new(&Plan::decode(choices.plan(&schema), &context)?, &context)?.written;

    let rows = 1 + choices.below(12);
    let matched = (0..rows).map(|_| choices.below(8) != 7).collect();
    let batch = TaskBatch { has_source: true, matched, repeats: None, source: Vec::new(), target: Vec::new() };
    let Actions { actions, values, rejects, .. } = Actions::decode(choices.answer(rows, &written), &batch, &written)?;

    assert!(rejects.iter().all(|(row, _)| (*row as usize) < rows && actions.iter().all(|action| action.row != *row)));
    for action in &actions {
        assert!(batch.matched.value(action.row as usize) || action.verb == Verb::Insert);
    }
    let writes = actions.iter().filter(|action| action.value_row.is_some()).count();
    assert!(actions.iter().filter_map(|action| action.value_row).eq(0..writes as u32));
    assert_eq!(values.len(), written.len());
    for (array, field) in std::iter::zip(&values, &written) {
        assert_eq!((array.len(), array.data_type()), (writes, field.data_type()));
        assert!(field.is_nullable() || array.null_count() == 0);
        assert_eq!(array.to_data().validate_full().map_err(|error| error.to_string()), Ok(()));
    }
    // This reads every value, as the writers will.
    let again = encode_columns(&values, &written, writes, None).and_then(|flat| decode_columns(flat, &written, writes));
    assert_eq!(again.ok().as_ref(), Some(&values));
    Ok(writes * values.len())
}

/// Most bytes choose what is sound, so that a flaw can lie deep in an answer. Past the end, all are 0.
struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn byte(&mut self) -> u8 {
        self.0.next().copied().unwrap_or(0)
    }

    fn below(&mut self, bound: usize) -> usize {
        usize::from(self.byte()) % bound
    }

    fn flaw(&mut self) -> bool {
        self.byte() >= 253
    }

    fn number(&mut self, sound: usize) -> u32 {
        match self.flaw().then(|| self.below(3)) {
            None => sound as u32,
            Some(0) => u32::from_le_bytes(std::array::from_fn(|_| self.byte())),
            Some(1) => (sound as u32).wrapping_sub(1),
            Some(_) => sound as u32 + 1,
        }
    }

    fn buffer(&mut self, mut sound: Vec<u8>) -> Vec<u8> {
        if self.flaw() {
            let start = self.below(sound.len() + 1);
            let removed = self.below(9);
            let added = self.below(9);
            let added: Vec<_> = (0..added).map(|_| self.byte()).collect();
            sound.splice(start..sound.len().min(start + removed), added);
        }
        sound
    }

    fn field(&mut self, name: &str, depth: usize) -> Field {
        let nullable = self.below(4) != 3;
        let data_type = match self.below(if depth == 0 { 8 } else { 12 }) {
            0 => DataType::Boolean,
            1 => DataType::Int32,
            2 => DataType::Float64,
            3 => DataType::Decimal128(3, 1),
            4 => DataType::Time64(TimeUnit::Microsecond),
            5 => DataType::FixedSizeBinary(3),
            6 => DataType::Binary,
            7 => DataType::Utf8,
            8 => DataType::List(self.field("element", depth - 1).into()),
            9 => {
                let key = self.field("key", depth - 1).with_nullable(false);
                let value = self.field("value", depth - 1);
                return Field::new_map(name, "key_value", key, value, false, nullable);
            }
            _ => DataType::Struct(vec![self.field("x", depth - 1), self.field("y", depth - 1)].into()),
        };
        Field::new(name, data_type, nullable)
    }

    fn plan(&mut self, schema: &Schema) -> wire::Plan {
        let mut filter = Vec::new();
        if self.below(8) == 7 {
            self.arrays(schema.field(0), 1, &mut filter);
        }
        let filter = filter.into_iter().next().map(|value| wire::TargetFilter { column: self.number(0), value });
        wire::Plan {
            source_columns: vec![self.number(0)],
            target_columns: vec![self.number(1)],
            written_columns: vec![self.number(0), self.number(1)],
            copied_columns: vec![(self.number(0), self.number(1))],
            takes_repeats: false,
            target_filters: filter.into_iter().collect(),
            options: Vec::new(),
        }
    }

    fn answer(&mut self, rows: usize, written: &[FieldRef]) -> wire::Actions {
        let sound = [INSERT | WRITE, INSERT | COPY | WRITE, UPDATE | WRITE, UPDATE | COPY, KEEP, DELETE, REJECT];
        let kinds = (0..rows).map(|_| sound[self.below(sound.len())]).collect();
        let kinds = self.buffer(kinds);
        let named = if self.below(2) == 0 { 0 } else { kinds.len() };
        let named = (0..named).flat_map(|row| self.number(row).to_le_bytes()).collect();
        let rejects = kinds.iter().filter(|kind| **kind == REJECT).count();
        let writes = kinds.iter().filter(|kind| **kind & WRITE != 0).count();
        let mut values = Vec::new();
        written.iter().for_each(|field| self.arrays(field, writes, &mut values));
        if self.flaw() {
            values.truncate(self.below(values.len() + 1));
        }
        let reasons = vec![String::new(); rejects + usize::from(self.flaw())];
        wire::Actions { kinds, rows: self.buffer(named), values, reasons, options: Vec::new() }
    }

    fn arrays(&mut self, field: &Field, rows: usize, flat: &mut Vec<wire::Array>) {
        let has_nulls = if field.is_nullable() { self.below(2) == 1 } else { self.flaw() };
        let validity = (0..if has_nulls { rows.div_ceil(8) } else { 0 }).map(|_| self.byte()).collect();
        let mut offsets = Vec::new();
        let mut inner = rows;
        if matches!(field.data_type(), DataType::Utf8 | DataType::Binary | DataType::List(_) | DataType::Map(..)) {
            inner = 0;
            for row in 0..=rows {
                inner += if row == 0 { 0 } else { self.below(3) };
                offsets.extend(self.number(inner).to_le_bytes());
            }
        }
        let (count, width) = match field.data_type() {
            DataType::Boolean => (rows.div_ceil(8), 1),
            DataType::Utf8 | DataType::Binary => (inner, 1),
            DataType::FixedSizeBinary(width) => (rows, *width as usize),
            other => other.primitive_width().map_or((0, 1), |width| (rows, width)),
        };
        let mut values = vec![0; count * width];
        for value in values.chunks_mut(width) {
            // A small number suits every type.
            if self.flaw() { value.fill_with(|| self.byte()) } else { value[0] = self.byte() % 128 }
        }
        flat.push(wire::Array {
            length: self.number(rows),
            validity: self.buffer(validity),
            offsets: self.buffer(offsets),
            values: self.buffer(values),
        });
        children(field.data_type()).iter().for_each(|child| self.arrays(child, inner, flat));
    }
}
