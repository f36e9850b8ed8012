//! Which events go with a target's erased rows.

use serac_lake::Table;
use serac_lake::progress::EventsForm;
use serac_lake::spec::NestedFieldRef;
use serac_lake::types::arrow_field;
use serac_spark::{Result, Sql, type_name};

use super::log::column_for;
use super::{DELETE, KIND, PUT, SEQUENCE};
use crate::own_sql::OwnSql;

/// Deletes from a log all events of the target's rows that meet the condition, and any event that meets it itself.
/// If such an event's key has been deleted since, only its tombstone stays.
///
/// A delete or a partial update says nothing of some columns. It meets the condition only if it does so both with NULL
/// there and with another row's value, so that `a IS NULL` does not take it.
pub(crate) async fn without_rows(
    own: &OwnSql,
    target: &Table,
    log: &Table,
    form: &EventsForm,
    condition: &str,
) -> Result<()> {
    let mut own = own.clone();
    let target_name = own.pin(target);
    let log_name = own.pin(log);
    let each = |part: &dyn Fn(&NestedFieldRef) -> Result<String>| {
        target.schema().as_struct().fields().iter().map(part).collect::<Result<Vec<_>>>().map(|parts| parts.join(", "))
    };
    let name = |field: &NestedFieldRef| Sql::quoted_name(&field.name);
    let samples = each(&|field| Ok(format!("first({}, true) AS s{}", name(field), field.id)))?;
    let as_rows = |takes_samples: bool| {
        each(&|field| {
            let column = column_for(field.id);
            let null = format!("CAST(NULL AS {})", type_name(&arrow_field(field)?));
            let unknown = if takes_samples { format!("s{}", field.id) } else { null };
            let value = match log.schema().field_by_name(&column) {
                None => unknown,
                Some(_) if form.ignores_nulls => format!("coalesce({column}, {unknown})"),
                Some(_) => format!("if({KIND} = {DELETE} AND {column} IS NULL, {unknown}, {column})"),
            };
            Ok(format!("{value} AS {}", name(field)))
        })
    };

    let same = |id: &i32| Ok(format!("erased.{} = log.{}", name(target.field(*id)?), column_for(*id)));
    let same_key = form.key.iter().map(same).collect::<Result<Vec<_>>>()?.join(" AND ");
    let is_among = |rows: &str, more: &str| {
        format!("EXISTS (SELECT 1 FROM (SELECT * FROM {rows} WHERE {condition}) erased WHERE {same_key}{more})")
    };
    let meets = |columns: String| {
        let alias = Sql::quoted_name(&target.name().name);
        let rows =
            format!("(SELECT {columns}, {SEQUENCE} FROM {log_name}, (SELECT {samples} FROM {target_name})) {alias}");
        is_among(&rows, &format!(" AND erased.{SEQUENCE} = log.{SEQUENCE}"))
    };
    let meets_itself = format!("{} AND {}", meets(as_rows(false)?), meets(as_rows(true)?));
    let pairs =
        form.key.iter().map(|id| format!("other.{0} = log.{0}", column_for(*id))).collect::<Vec<_>>().join(" AND ");
    let is_of_such_a_key =
        format!("EXISTS (SELECT 1 FROM (SELECT * FROM {log_name} log WHERE {meets_itself}) other WHERE {pairs})");
    let is_deleted = format!("NOT EXISTS (SELECT 1 FROM {target_name} erased WHERE {same_key})");
    let of_a_row = is_among(&target_name, "");
    let goes = format!("{of_a_row} OR {meets_itself} OR {KIND} = {PUT} AND {is_deleted} AND {is_of_such_a_key}");
    own.write(&format!("DELETE FROM {log_name} AS log WHERE {goes}")).await.map(drop)
}
