//! What `*` stands for.

use serac_core::ErrorKind;

use super::Analyzer;
use super::scope::find;
use crate::expr::{Column, Expr};
use crate::functions::{member, structure};
use crate::relation::Output;
use crate::syntax::ast::Name;
use crate::types::Type;
use crate::{Error, Result};

impl Analyzer {
    /// Each value, with the output that gives it its name.
    pub(super) fn star(&self, of: &[String], except: &[Name]) -> Result<Vec<(Output, Expr)>> {
        self.note_use_of_positions();
        let mut all = self.columns_of(of)?;
        let outputs: Vec<_> = all.iter().map(|(output, _)| output.clone()).collect();
        for name in except {
            let missing =
                || Error::new(ErrorKind::NotFound, format!("`*` has no column `{}` to leave out", name.join(".")));
            let (found, length) = find(&outputs, name, self.environment.case)?.ok_or_else(missing)?;
            let index = all.iter().position(|(own, _)| own.column == found.column).ok_or_else(missing)?;
            match &name[length..] {
                [] => _ = all.remove(index),
                path => all[index].1 = self.without(&all[index].1, path)?,
            }
        }
        Ok(all)
    }

    fn columns_of(&self, qualifier: &[String]) -> Result<Vec<(Output, Expr)>> {
        let case = self.environment.case;
        // The select list's own aliases are no part of it.
        let scopes = [&self.scope].into_iter().chain(self.outer_scopes.iter().rev());
        // Only a star that names its table can be of an outer query.
        let scopes = scopes.take(if qualifier.is_empty() { 1 } else { usize::MAX });
        for layer in scopes.filter_map(|scope| scope.layers.first()) {
            let is_wanted =
                |output: &&Output| output.is_of(qualifier, case) && !(output.is_hidden && qualifier.is_empty());
            let mut found: Vec<_> = layer.iter().filter(|output| !output.is_metadata).filter(is_wanted).collect();
            found.sort_by_key(|output| !output.is_hidden);
            if !found.is_empty() {
                return Ok(found
                    .into_iter()
                    .map(|output| (Output { is_hidden: false, ..output.clone() }, output.expr()))
                    .collect());
            }
        }
        if qualifier.is_empty() {
            return Ok(Vec::new());
        }
        let whole = self.name(qualifier)?;
        let Type::Struct(members) = whole.data_type() else {
            return Err(Error::invalid(format!("`{}` is neither a table nor a struct", qualifier.join("."))));
        };
        let named = |(index, own): (usize, &crate::types::Member)| {
            (Output::of(&Column::new(&own.name, own.data_type.clone())), member(&whole, index))
        };
        Ok(members.iter().enumerate().map(named).collect())
    }

    /// A struct, less the member at a path.
    fn without(&self, whole: &Expr, path: &[String]) -> Result<Expr> {
        let members = whole.data_type().members();
        let missing = || Error::new(ErrorKind::NotFound, format!("{} has no member `{}`", whole.data_type(), path[0]));
        let index =
            self.environment.case.position(&path[0], members.iter().map(|own| &own.name)).ok_or_else(missing)?;
        whole.bound(|whole| {
            let mut kept: Vec<_> =
                members.iter().enumerate().map(|(index, own)| (own.name.clone(), member(whole, index))).collect();
            match &path[1..] {
                [] => _ = kept.remove(index),
                deeper => kept[index].1 = self.without(&kept[index].1, deeper)?,
            }
            Ok(structure(kept))
        })
    }
}
