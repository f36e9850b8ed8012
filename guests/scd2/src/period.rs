//! The start, end and current columns, and the source column that gives their times.

use serac_sdk::{Actions, Batch, Column, Error, Input, Output, Plan, Result, Type, Value};

pub(crate) struct Period {
    time: Input,
    stored_start: Input,
    start: Output,
    end: Output,
    current: Output,
    to_value: fn(i64) -> Value<'static>,
}

impl Period {
    pub(crate) fn new(time: &Column, [start, end, current]: [&Column; 3], plan: &mut Plan) -> Result<Self> {
        let refuse = |key: &str, column: &Column, need: &str| {
            Err(Error::new(format!("the {key} `{}`, of type {}, must {need}", column.name(), column.data_type())))
        };
        let to_value: fn(i64) -> Value<'static> = match (time.data_type(), start.data_type()) {
            // Numbers that were read from 32 bits fit in them again.
            (Type::Int, Type::Int) => |number| Value::Int(number as i32),
            (Type::Date, Type::Date) => |days| Value::Date(days as i32),
            (Type::Int | Type::Long, Type::Long) => Value::Long,
            (Type::Timestamp | Type::TimestampTz, Type::Timestamp) => Value::Timestamp,
            (Type::Timestamp | Type::TimestampTz, Type::TimestampTz) => Value::TimestampTz,
            (Type::TimestampNs | Type::TimestampTzNs, Type::TimestampNs) => Value::TimestampNs,
            (Type::TimestampNs | Type::TimestampTzNs, Type::TimestampTzNs) => Value::TimestampTzNs,
            (_, wanted) => {
                let need = format!(
                    "be a timestamp, a date or an integer, and fit the start_column's type, which is {wanted}; cast \
                     it in the task's source query"
                );
                return refuse("time_column", time, &need);
            }
        };
        if end == start || end.data_type() != start.data_type() {
            return refuse("end_column", end, "be another column of the start_column's type");
        }
        if end.field().is_required() {
            return refuse("end_column", end, "allow NULL, which is the end of a current version");
        }
        if *current.data_type() != Type::Boolean {
            return refuse("current_column", current, "be a boolean");
        }
        plan.filter_target(current, true)?;
        Ok(Self {
            time: plan.read(time),
            stored_start: plan.read(start),
            start: plan.write(start)?,
            end: plan.write(end)?,
            current: plan.write(current)?,
            to_value,
        })
    }

    pub(crate) fn time(&self, batch: &Batch, row: usize) -> Option<i64> {
        number(batch.column(self.time).value(row))
    }

    pub(crate) fn stored_start(&self, batch: &Batch, row: usize) -> Option<i64> {
        number(batch.column(self.stored_start).value(row))
    }

    /// A version with no end is the current one.
    pub(crate) fn push(&self, start: Option<i64>, end: Option<i64>, actions: &mut Actions) -> Result<()> {
        actions.push(self.start, start.map(self.to_value))?;
        actions.push(self.end, end.map(self.to_value))?;
        actions.push(self.current, end.is_none())
    }
}

fn number(value: Value<'_>) -> Option<i64> {
    match value {
        Value::Int(number) | Value::Date(number) => Some(number.into()),
        Value::Long(number) | Value::Timestamp(number) | Value::TimestampTz(number) => Some(number),
        Value::TimestampNs(number) | Value::TimestampTzNs(number) => Some(number),
        _ => None,
    }
}
