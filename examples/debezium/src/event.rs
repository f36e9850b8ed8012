use serac_sdk::{Batch, Context, Error, Input, Plan, Record, Result, Type, Value};

/// The source columns that make an event. `before` only gives a delete its key, which the source query takes out.
pub(crate) struct Envelope {
    op: Input,
    lsn: Input,
    after: Input,
}

pub(crate) struct Event<'a> {
    pub(crate) row: usize,
    pub(crate) lsn: i64,
    /// `None` for a delete.
    after: Option<Record<'a>>,
}

impl Envelope {
    pub(crate) fn new(context: &Context, plan: &mut Plan) -> Result<Self> {
        let source = context.source();
        let [op, lsn, after] = [source.column("op")?, source.column("lsn")?, source.column("after")?];
        match [op, lsn, after].map(|column| column.data_type()) {
            [Type::String, Type::Long, Type::Struct(_)] => {
                Ok(Self { op: plan.read(op), lsn: plan.read(lsn), after: plan.read(after) })
            }
            _ => Err(Error::new("`op` must be a string, `lsn` a long and `after` a struct")),
        }
    }

    /// The error is the reason to reject the row.
    pub(crate) fn event<'a>(&self, batch: &'a Batch, row: usize) -> Result<Event<'a>, &'static str> {
        let value = |input| batch.column(input).value(row);
        let Value::Long(lsn) = value(self.lsn) else { return Err("the event has no lsn") };
        match (value(self.op), value(self.after)) {
            (Value::String("d"), _) => Ok(Event { row, lsn, after: None }),
            (Value::String("c" | "r" | "u"), Value::Struct(after)) => Ok(Event { row, lsn, after: Some(after) }),
            (Value::String("c" | "r" | "u"), _) => Err("the event has no `after`"),
            _ => Err("the event's op is not c, r, u or d"),
        }
    }
}

impl<'a> Event<'a> {
    pub(crate) fn is_delete(&self) -> bool {
        self.after.is_none()
    }

    /// `None` if the event does not say. A delete says NULL for every column, so that a tombstone keeps no data.
    pub(crate) fn value(&self, column: &str, placeholder: &str) -> Option<Value<'a>> {
        let Some(after) = self.after else { return Some(Value::Null) };
        after.get(column).filter(|value| *value != placeholder.into() && *value != placeholder.as_bytes().into())
    }
}
