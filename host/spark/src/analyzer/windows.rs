//! Calls with `OVER`.

use super::Analyzer;
use super::definitions::Definition;
use super::scope::Clause;
use crate::expr::{Column, Expr};
use crate::functions::comparable;
use crate::plan::{Bound, SortKey, WindowCall, WindowFunction};
use crate::syntax::ast::{self, Over};
use crate::types::Type;
use crate::{Error, Result};

pub(super) const NAMES: &str = "row_number rank dense_rank percent_rank cume_dist ntile lag lead nth_value";
const MAX_NAMED_WINDOWS: usize = 100;

impl Analyzer {
    pub(super) fn sort_keys(&mut self, items: &[ast::SortItem]) -> Result<Vec<SortKey>> {
        items.iter().map(|item| self.expression(&item.value).and_then(|value| sort_key(item, value))).collect()
    }

    pub(super) fn window(&mut self, call: &ast::Call, over: &Over) -> Result<Expr> {
        self.window_by_name(call, over, 0)
    }

    fn window_by_name(&mut self, call: &ast::Call, over: &Over, depth: usize) -> Result<Expr> {
        let window = match over {
            Over::Window(window) => window,
            Over::Named(name) => {
                let known = self
                    .scope
                    .windows
                    .iter()
                    .find(|(own, _)| self.environment.case.same(own, name) && depth < MAX_NAMED_WINDOWS);
                let (_, named) = known.ok_or_else(|| Error::invalid(format!("there is no window `{name}`")))?.clone();
                return self.window_by_name(call, &named, depth + 1);
            }
        };
        match self.scope.clause {
            Clause::Select => {}
            Clause::Having => return Err(Error::invalid("a window function cannot stand in HAVING; use QUALIFY")),
            Clause::Other(place) => return Err(Error::invalid(format!("a window function cannot stand {place}"))),
        }
        let partition = self.each(&window.partition)?;
        if let Some(key) = partition.iter().find(|key| !key.data_type().is_orderable()) {
            return Err(Error::invalid(format!(
                "a window cannot be partitioned by values of type {}",
                key.data_type()
            )));
        }
        let order = self.sort_keys(&window.order)?;
        let function = self.window_function(call)?;
        let has_frame = matches!(function, WindowFunction::Aggregate(_) | WindowFunction::Nth { .. });
        if order.is_empty() && NAMES.split(' ').any(|own| own == call.name) {
            return Err(Error::invalid(format!("`{}` needs a window with ORDER BY", call.name)));
        }
        let frame = match &window.frame {
            Some(frame) => self.frame(frame, &order)?,
            None if order.is_empty() => [Bound::Unbounded, Bound::Unbounded],
            None => [Bound::Unbounded, Bound::Peers],
        };
        let own_frame = if function == WindowFunction::CumeDist { Bound::Peers } else { Bound::Rows(0) };
        let is_shift = matches!(function, WindowFunction::Shift { .. });
        if !has_frame && window.frame.is_some() && (is_shift || frame != [Bound::Unbounded, own_frame]) {
            return Err(Error::invalid(format!("`{}` takes no frame", call.name)));
        }
        let own = if has_frame { WindowCall { function, frame } } else { WindowCall::new(function) };
        let column = Column::new(format!("{}()", call.name), own.data_type());
        self.scope.definitions.insert(column.clone(), Definition::Window { partition, order, call: own.into() });
        Ok(column.expr())
    }

    fn window_function(&mut self, call: &ast::Call) -> Result<WindowFunction> {
        let name = call.name.as_str();
        if !NAMES.split(' ').any(|own| own == name) {
            let aggregate = self.aggregate_as_written(call)?;
            let is_last = name.starts_with("last");
            let is_plain_pick =
                (is_last || name.starts_with("first")) && aggregate.filter.is_none() && !aggregate.is_distinct;
            return Ok(match &aggregate.arguments[..] {
                [value, ignores_nulls] if is_plain_pick => WindowFunction::Nth {
                    value: value.clone(),
                    position: if is_last { -1 } else { 1 },
                    ignores_nulls: ignores_nulls.constant()?.is_true(),
                },
                _ => WindowFunction::Aggregate(aggregate),
            });
        }
        let arguments = self.arguments(&call.arguments)?;
        let ignores_nulls = call.ignores_nulls.unwrap_or(false);
        let whole = |value: &Expr, least: i64| {
            let is_whole = value.is_constant() && value.data_type().is_integral();
            let number = is_whole
                .then(|| value.constant())
                .transpose()?
                .filter(|number| !number.is_null())
                .map(|number| number.integer());
            let unfit =
                || Error::invalid(format!("`{name}` needs a constant INT{}", if least > 0 { " above 0" } else { "" }));
            number.filter(|number| (least..=i32::MAX.into()).contains(number)).ok_or_else(unfit)
        };
        Ok(match (name, &arguments[..]) {
            _ if call.is_distinct || call.filter.is_some() || !call.within_group.is_empty() => {
                return Err(Error::invalid(format!(
                    "`{name}` is no aggregate, so it takes no DISTINCT, FILTER or the like"
                )));
            }
            ("lag" | "lead", [value, rest @ ..]) if rest.len() <= 2 => {
                let rows = rest.first().map_or(Ok(1), |rows| whole(rows, i32::MIN.into()))?;
                let default = self.cast(rest.get(1).unwrap_or(&Expr::null(Type::Null)), value.data_type())?;
                WindowFunction::Shift {
                    value: value.clone(),
                    default,
                    rows: if name == "lag" { -rows } else { rows },
                    ignores_nulls,
                }
            }
            ("nth_value", [value, position]) => {
                WindowFunction::Nth { value: value.clone(), position: whole(position, 1)?, ignores_nulls }
            }
            _ if ignores_nulls => return Err(Error::invalid(format!("`{name}` takes no IGNORE NULLS"))),
            ("row_number", []) => WindowFunction::RowNumber,
            ("rank", _) => WindowFunction::Rank,
            ("dense_rank", _) => WindowFunction::DenseRank,
            ("percent_rank", _) => WindowFunction::PercentRank,
            ("cume_dist", []) => WindowFunction::CumeDist,
            ("ntile", [] | [_]) => WindowFunction::Ntile(arguments.first().map_or(Ok(1), |tiles| whole(tiles, 1))?),
            _ => return Err(Error::invalid(format!("`{name}` cannot take {} arguments", arguments.len()))),
        })
    }

    fn frame(&mut self, frame: &ast::Frame, order: &[SortKey]) -> Result<[Bound; 2]> {
        let backward = || Error::invalid("a window's frame ends before it starts");
        if matches!(frame.start, ast::Bound::Following(None)) || matches!(frame.end, ast::Bound::Preceding(None)) {
            return Err(backward());
        }
        let (start, start_distance) = self.bound(&frame.start, frame.counts_rows, order)?;
        let (end, end_distance) = self.bound(&frame.end, frame.counts_rows, order)?;
        if let (Some(first), Some(last)) = (start_distance, end_distance)
            && self.call(">", vec![first, last])?.constant()?.is_true()
        {
            return Err(backward());
        }
        if !frame.counts_rows && order.is_empty() && [&start, &end] != [&Bound::Unbounded; 2] {
            return Err(Error::invalid("a RANGE needs a window with ORDER BY"));
        }
        Ok([start, end])
    }

    /// The bound, and its distance ahead if one is written.
    fn bound(&mut self, bound: &ast::Bound, counts_rows: bool, order: &[SortKey]) -> Result<(Bound, Option<Expr>)> {
        let (written, is_back) = match bound {
            ast::Bound::CurrentRow => return Ok((if counts_rows { Bound::Rows(0) } else { Bound::Peers }, None)),
            ast::Bound::Preceding(None) | ast::Bound::Following(None) => return Ok((Bound::Unbounded, None)),
            ast::Bound::Preceding(Some(written)) => (written, true),
            ast::Bound::Following(Some(written)) => (written, false),
        };
        let constant = self.argument(written)?;
        let distance = Expr::literal(constant.value.clone(), constant.data_type.clone());
        let ahead = if is_back { self.call("negative", vec![distance])? } else { distance };
        if counts_rows {
            let rows = ahead.constant()?.integer();
            if !constant.data_type.is_integral() || i32::try_from(rows).is_err() {
                return Err(Error::invalid("a window's bound must fit an INT"));
            }
            return Ok((Bound::Rows(rows), Some(ahead)));
        }
        let [key] = order else {
            return Err(Error::invalid("a RANGE with a distance needs a window that is ordered by one value"));
        };
        let own = key.value.data_type();
        let ahead = match own {
            _ if own.is_numeric() || own.is_span() => self.cast(&ahead, own)?,
            _ if own.is_timestamp() && constant.data_type.is_numeric() => {
                return Err(Error::invalid(format!("a RANGE of time needs an INTERVAL, not {}", constant.text()?)));
            }
            _ => ahead,
        };
        let limit = self.call(if key.descending { "-" } else { "+" }, vec![key.value.clone(), ahead.clone()])?;
        let pair = comparable(&key.value, &limit, self.environment.cast()).filter(|_| *own != Type::String);
        let [key, limit] =
            pair.ok_or_else(|| Error::invalid(format!("a RANGE cannot be over values of type {own}")))?;
        Ok((Bound::Value { key, limit }, Some(ahead)))
    }
}

pub(super) fn sort_key(item: &ast::SortItem, value: Expr) -> Result<SortKey> {
    if !value.data_type().is_orderable() {
        return Err(Error::invalid(format!("values of type {} have no order", value.data_type())).at(item.value.at));
    }
    Ok(SortKey { value, descending: item.descending, nulls_first: item.nulls_first })
}
