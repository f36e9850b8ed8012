use arrow::array::ArrayRef;
use arrow::datatypes::{Field, Schema};

use crate::columns::{children, decode_columns, field_type_name};
use crate::{Error, ErrorKind, Result, TaskContext, wire};

/// What an instance reads and writes. Every column number is in range. No list names a column twice, except that
/// one source column may be copied to several target columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub source_columns: Vec<usize>,
    pub target_columns: Vec<usize>,
    pub written_columns: Vec<usize>,
    /// Pairs of source and target column numbers. These values stay in the host, so they may be of any type.
    pub copied_columns: Vec<(usize, usize)>,
    pub takes_repeats: bool,
    /// Whether it is also given the target rows that no source row matches.
    pub takes_unmatched_target: bool,
    /// A target column, and an array of the one value that it must equal. A NULL selects the NULLs.
    pub target_filters: Vec<(usize, ArrayRef)>,
}

impl Plan {
    pub(crate) fn decode(mut plan: wire::Plan, context: &TaskContext) -> Result<Self> {
        let takes_unmatched_target = take_flag(&mut plan.options, wire::option::UNMATCHED_TARGET)?;
        wire::refuse_options(&plan.options)?;
        let source = Side { name: "source", schema: &context.source };
        let target = Side { name: "target", schema: &context.target };

        let (copied_from, copied_to): (Vec<_>, Vec<_>) = plan.copied_columns.into_iter().unzip();
        let copied_to = target.distinct_columns("copies to", &copied_to)?;
        let copied_from = copied_from.iter().map(|&number| source.column("copies", number));

        let filtered: Vec<_> = plan.target_filters.iter().map(|filter| filter.column).collect();
        let filtered = target.crossing_columns("filters on", &filtered)?;

        Ok(Self {
            source_columns: source.crossing_columns("reads", &plan.source_columns)?,
            target_columns: target.crossing_columns("reads", &plan.target_columns)?,
            written_columns: target.crossing_columns("writes", &plan.written_columns)?,
            copied_columns: copied_from.zip(copied_to).map(|(from, to)| Ok((from?, to))).collect::<Result<_>>()?,
            takes_repeats: plan.takes_repeats,
            takes_unmatched_target,
            target_filters: std::iter::zip(filtered, plan.target_filters)
                .map(|(column, filter)| Ok((column, filter_value(context.target.field(column), filter)?)))
                .collect::<Result<_>>()?,
        })
    }
}

fn take_flag(options: &mut Vec<(String, String)>, key: &str) -> Result<bool> {
    let values: Vec<_> = options.extract_if(.., |(own, _)| own == key).map(|(_, value)| value).collect();
    match &values[..] {
        [] => Ok(false),
        [value] if let Ok(flag) = value.parse() => Ok(flag),
        _ => Err(Error::invalid_output(format!("its plan must set `{key}` at most once, to `true` or `false`"))),
    }
}

struct Side<'a> {
    name: &'static str,
    schema: &'a Schema,
}

impl Side<'_> {
    fn column(&self, verb: &str, number: u32) -> Result<usize> {
        let side = self.name;
        let count = self.schema.fields().len();
        if number as usize >= count {
            return Err(Error::invalid_output(format!(
                "its plan {verb} {side} column number {number}, but the {side} has {count} columns"
            )));
        }
        Ok(number as usize)
    }

    /// Even a read may not repeat, or a short plan could make the host copy a column without bound.
    fn distinct_columns(&self, verb: &str, numbers: &[u32]) -> Result<Vec<usize>> {
        let mut seen = vec![false; self.schema.fields().len()];
        let check = |&number: &u32| {
            let column = self.column(verb, number)?;
            if std::mem::replace(&mut seen[column], true) {
                let name = self.schema.field(column).name();
                return Err(Error::invalid_output(format!("its plan {verb} {} column `{name}` twice", self.name)));
            }
            Ok(column)
        };
        numbers.iter().map(check).collect()
    }

    /// Columns whose values enter or leave the sandbox.
    fn crossing_columns(&self, verb: &str, numbers: &[u32]) -> Result<Vec<usize>> {
        let columns = self.distinct_columns(verb, numbers)?;
        match columns.iter().map(|&column| self.schema.field(column)).find(|field| !can_cross(field)) {
            None => Ok(columns),
            Some(field) => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "it {verb} {} column `{}`, whose type {} cannot enter the sandbox; cast it to an Iceberg type",
                    self.name,
                    field.name(),
                    field.data_type()
                ),
            )),
        }
    }
}

fn can_cross(field: &Field) -> bool {
    field_type_name(field).is_some() && children(field.data_type()).iter().all(|child| can_cross(child))
}

fn filter_value(field: &Field, filter: wire::TargetFilter) -> Result<ArrayRef> {
    if field.data_type().is_nested() {
        let name = field.name();
        return Err(Error::invalid_output(format!("its plan filters on `{name}`, which is not of a primitive type")));
    }
    let nullable = field.clone().with_nullable(true);
    let mut columns = decode_columns(vec![filter.value], &[nullable.into()], 1)?;
    columns.pop().ok_or_else(|| Error::host("a filter's value was lost"))
}
