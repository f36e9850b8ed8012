//! The columns that are copied, and those among them whose change starts a new version.

use std::iter::zip;

use serac_sdk::{Batch, Column, Context, Error, Input, Plan, Result, Type};

use crate::changes::Feed;

pub(crate) struct Tracked {
    /// Each in the source and in the target.
    columns: Vec<(Input, Input)>,
    leaves_columns_out: bool,
}

impl Tracked {
    /// `own` has the target columns that the task writes itself.
    pub(crate) fn new(
        names: Option<&[String]>,
        time: &Column,
        own: &[&Column],
        context: &Context,
        plan: &mut Plan,
    ) -> Result<Self> {
        let copied = copy_columns(own, context, plan)?;
        let tracked = match names {
            Some(names) => names.iter().map(|name| find(name, &copied, context)).collect::<Result<_>>()?,
            // These differ in every change, so tracking them would hide whether anything else does.
            None => {
                let is_data = |source: &Column| source != time && !Feed::COLUMNS.contains(&source.name());
                copied.iter().copied().filter(|(source, _)| is_data(source)).collect::<Vec<_>>()
            }
        };
        let leaves_columns_out = copied.iter().any(|pair| !tracked.contains(pair));
        let columns = tracked.into_iter().map(|(source, target)| {
            let (name, from, to) = (source.name(), source.data_type(), target.data_type());
            if !comparable(from, to) {
                return Err(Error::new(format!(
                    "the tracked column `{name}` is of type {from} in the source and {to} in the target, which cannot \
                     be compared exactly; cast it in the task's source query, or leave it out of `tracked`"
                )));
            }
            Ok((plan.read(source), plan.read(target)))
        });
        Ok(Self { columns: columns.collect::<Result<_>>()?, leaves_columns_out })
    }

    /// Whether a column is copied but not tracked.
    pub(crate) fn leaves_columns_out(&self) -> bool {
        self.leaves_columns_out
    }

    /// Compares a source row with an `earlier` one, or else with its target row.
    pub(crate) fn are_unchanged(&self, batch: &Batch, row: usize, earlier: Option<usize>) -> bool {
        self.columns.iter().all(|&(source, target)| {
            let before = match earlier {
                Some(earlier) => batch.column(source).value(earlier),
                None => batch.column(target).value(row),
            };
            batch.column(source).value(row).is_same(before)
        })
    }
}

type Pair<'a> = (&'a Column, &'a Column);

/// Returns the pairs other than the keys.
fn copy_columns<'a>(own: &[&Column], context: &'a Context, plan: &mut Plan) -> Result<Vec<Pair<'a>>> {
    for (source, target) in context.keys() {
        if own.contains(&target) {
            return Err(Error::new(format!("`{}` describes a version, so it cannot be in `on`", target.name())));
        }
        plan.copy(source, target)?;
    }
    let mut copied = Vec::new();
    for source in context.source().columns() {
        let Some(target) = context.target().find(source.name())? else { continue };
        if !own.contains(&target) && context.keys().all(|(_, key)| key != target) {
            plan.copy(source, target)?;
            copied.push((source, target));
        }
    }
    Ok(copied)
}

fn find<'a>(name: &str, copied: &[Pair<'a>], context: &'a Context) -> Result<Pair<'a>> {
    let pair = (context.source().column(name)?, context.target().column(name)?);
    if !copied.contains(&pair) {
        return Err(Error::new(format!("`{name}` is a key or describes a version, so it cannot be tracked")));
    }
    Ok(pair)
}

/// Whether a copied value still equals the one that it came from.
fn comparable(source: &Type, target: &Type) -> bool {
    let children = || zip(source.children(), target.children());
    let children_are = || children().all(|(from, to)| comparable(from.data_type(), to.data_type()));
    match (source, target) {
        (Type::Int | Type::Long, Type::Int | Type::Long) | (Type::Float, Type::Double) => true,
        (Type::Decimal { scale: from, .. }, Type::Decimal { scale: to, .. }) => from == to,
        (Type::List(_), Type::List(_)) | (Type::Map(_), Type::Map(_)) => children_are(),
        (Type::Struct(from), Type::Struct(to)) => {
            let same_names = children().all(|(from, to)| from.name().eq_ignore_ascii_case(to.name()));
            from.len() == to.len() && same_names && children_are()
        }
        (Type::Other(_), _) => false,
        _ => source == target,
    }
}
