//! A table, as PostgreSQL's catalogs describe it.

use std::collections::HashMap;
use std::sync::Arc;

use serac_core::{ErrorKind, digest};
use serac_lake::progress::TableLayout;
use serac_lake::spec::{NestedField, NestedFieldRef};
use serac_spark::{Error, Result};
use sqlx::PgConnection;

use super::connection::{code, code_of, failure, lacks_right};
use super::types::{CatalogType, ValueType};
use crate::rows::table_fields;

const TABLE: &str = "
    SELECT c.oid::int8, format('%I.%I', n.nspname, c.relname), c.relkind = 'p',
           c.relkind IN ('r', 'p') AND c.relpersistence = 'p',
           has_table_privilege(c.oid, 'SELECT'), row_security_active(c.oid), c.relnatts,
           (SELECT indkey[0:indnkeyatts - 1] FROM pg_index WHERE indrelid = c.oid AND indimmediate AND indisvalid
               AND CASE WHEN c.relreplident = 'i' AND c.relkind = 'r' THEN indisreplident ELSE indisprimary END),
           (SELECT concat(r.oid, '/', p.xmin) FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
             WHERE r.prrelid = c.oid AND p.pubname = $2)
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = to_regclass($1)";

const PARTS: &str = "
    SELECT c.oid::int8, format('%I.%I', n.nspname, c.relname), c.relfilenode::int8, pg_table_size(c.oid),
           c.relkind IN ('r', 'p') AND c.relpersistence = 'p',
           c.relreplident IN ('d', 'f') OR (c.relreplident = 'i' AND NOT $2),
           coalesce((SELECT string_agg(xmin::text, ',') FROM pg_inherits WHERE inhrelid = c.oid), '')
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
     WHERE c.oid = $1::oid OR c.oid IN (SELECT relid FROM pg_partition_tree($1::oid)) ORDER BY c.oid";

/// Each row is a way in which publishing the table goes wrong, with the table or the partition that it is about.
const PITFALLS: &str = "
    SELECT CASE WHEN r.prrelid = $1::oid THEN 'filter' ELSE 'ancestor' END, r.prrelid::regclass::text
      FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid AND p.pubname = $2
     WHERE CASE WHEN r.prrelid = $1::oid THEN coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL
                ELSE r.prrelid IN (SELECT relid FROM pg_partition_ancestors($1::oid)) END
     UNION ALL
    SELECT 'generated', c.oid::regclass::text FROM pg_class c
     WHERE (c.oid = $1::oid OR c.oid IN (SELECT relid FROM pg_partition_tree($1::oid))) AND c.relreplident = 'f'
       AND current_setting('server_version_num')::int >= 180000
       AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '' AND NOT attisdropped)";

const COLUMNS: &str = "
    SELECT attnum, attname::text, atttypid::int8, atttypmod, xmin::text, atthasmissing, attgenerated <> ''
      FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

const TYPES: &str = "
    WITH RECURSIVE used(oid) AS (
        SELECT atttypid FROM pg_attribute WHERE attrelid = $1::oid AND attnum > 0
         UNION SELECT unnest(ARRAY[t.typbasetype, t.typelem]) FROM pg_type t JOIN used USING (oid))
    SELECT t.oid::int8, t.typbasetype::int8, t.typtypmod,
           CASE WHEN t.typinput = 'array_in'::regproc AND t.typdelim = ',' THEN t.typelem::int8 ELSE 0 END,
           (SELECT string_agg(quote_literal(enumlabel), ',' ORDER BY oid) FROM pg_enum WHERE enumtypid = t.oid)
      FROM pg_type t JOIN used USING (oid) ORDER BY t.oid";

#[derive(Debug)]
pub(super) struct SourceTable {
    pub oid: u32,
    /// With its schema, as a statement writes it.
    pub name: String,
    pub is_partitioned: bool,
    /// The table, and its partitions.
    pub part_oids: Vec<i64>,
    /// Those that the log has values for.
    pub columns: Vec<SourceColumn>,
    pub generated: Vec<String>,
    /// One for each of the columns. Its comment says which column of which table it is, whatever its name.
    pub fields: Vec<NestedFieldRef>,
    /// Places among the columns.
    pub key: Vec<usize>,
    pub bytes: u64,
    /// Its entry in the publication, and the transaction that last altered that publication.
    pub membership: Option<String>,
    /// The transactions that attached its partitions.
    attachments: String,
    last_column: i16,
    file_nodes: Vec<i64>,
}

#[derive(Debug)]
pub(super) struct SourceColumn {
    pub name: String,
    pub type_oid: u32,
    pub value_type: ValueType,
    number: i16,
    /// Its type in full, with the labels of an enum, whose renaming changes values.
    declared: String,
    /// The transaction that last altered it.
    altered_in: String,
    /// Whether rows that are older than the column have a value in it.
    fills_old_rows: bool,
}

/// What a table is read with.
#[derive(Clone, Copy)]
pub(super) struct Lookup<'a> {
    pub table: &'a str,
    pub publication: &'a str,
    pub role: &'a str,
    pub text_columns: &'a [String],
}

type TableRow = (i64, String, bool, bool, bool, bool, i16, Option<Vec<i16>>, Option<String>);
type PartRow = (i64, String, i64, i64, bool, bool, String);
type ColumnRow = (i16, String, i64, i32, String, bool, bool);

impl SourceTable {
    /// It fails, with the statement that cures it, unless the table's changes can be followed.
    pub async fn read(connection: &mut PgConnection, lookup: Lookup<'_>) -> Result<Arc<Self>> {
        let Lookup { table, publication, role, .. } = lookup;
        let found = sqlx::query_as::<_, TableRow>(TABLE).bind(table).bind(publication).fetch_optional(&mut *connection);
        let found = found.await.map_err(|error| match (code_of(&error).as_str(), table.rsplit_once('.')) {
            (code::NO_RIGHT, Some((schema, _))) => lacks_right(
                &format!("{role} may not use the schema {schema}"),
                &format!("GRANT USAGE ON SCHEMA {schema} TO {role}"),
            ),
            _ => failure(error),
        })?;
        let missing = || Error::new(ErrorKind::NotFound, format!("PostgreSQL has no table {table}"));
        let (oid, name, is_partitioned, is_logged, may_read, has_policies, last_column, key, membership) =
            found.ok_or_else(missing)?;
        if !is_logged {
            return Err(not_logged(&name));
        } else if !may_read {
            return Err(lacks_right(
                &format!("{role} may not read {name}"),
                &format!("GRANT SELECT ON {name} TO {role}"),
            ));
        } else if has_policies {
            return Err(lacks_right(
                &format!("{role} sees only some rows of {name}"),
                &format!("ALTER ROLE {role} BYPASSRLS"),
            ));
        }
        let key = key.ok_or_else(|| no_key(&name))?;

        let parts = sqlx::query_as::<_, PartRow>(PARTS).bind(oid).bind(is_partitioned).fetch_all(&mut *connection);
        let parts = parts.await.map_err(failure)?;
        parts.iter().try_for_each(check_part)?;
        check_publication(connection, oid, &name, publication).await?;
        let (columns, generated) = read_columns(connection, oid, lookup).await?;
        let place = |number: &i16| columns.iter().position(|column| column.number == *number);
        let generated_key = || Error::unsupported(format!("a generated column in the key of {name}"));
        Ok(Arc::new(Self {
            oid: oid as u32,
            key: key.iter().map(place).collect::<Option<_>>().ok_or_else(generated_key)?,
            fields: fields(oid, &columns)?,
            part_oids: parts.iter().map(|part| part.0).collect(),
            attachments: parts.iter().map(|part| part.6.as_str()).collect::<Vec<_>>().join(";"),
            file_nodes: parts.iter().map(|part| part.2).collect(),
            bytes: parts.iter().map(|part| part.3 as u64).sum(),
            name,
            is_partitioned,
            columns,
            generated,
            membership,
            last_column,
        }))
    }

    pub fn key_names(&self) -> Vec<String> {
        self.key.iter().map(|column| self.columns[*column].name.clone()).collect()
    }

    pub fn layout(&self) -> TableLayout {
        self.layout_up_to(self.last_column)
    }

    fn layout_up_to(&self, last_column: i16) -> TableLayout {
        let short = |text: String| digest(text.as_bytes())["sha256:".len()..][..16].to_string();
        let columns = || self.columns.iter().filter(move |column| column.number <= last_column);
        let definitions: Vec<_> =
            columns().map(|it| format!("{} {}:{} {}", it.number, it.name.len(), it.name, it.declared)).collect();
        let numbers = |numbers: &[i64]| numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
        let key: Vec<_> = self.key.iter().map(|column| *column as i64).collect();
        let membership = self.membership.as_deref().unwrap_or_default();
        TableLayout {
            oid: self.oid,
            last_column,
            shape: short(format!(
                "{};{};{};{};{membership}",
                self.attachments,
                definitions.join(","),
                numbers(&key),
                numbers(&self.part_oids)
            )),
            alterations: short(columns().map(|column| column.altered_in.as_str()).collect::<Vec<_>>().join(",")),
            storage: short(numbers(&self.file_nodes)),
        }
    }

    /// Why rows may have changed, since the table had this layout, in a way that the log does not show.
    pub fn unlogged_change(&self, earlier: &TableLayout) -> Option<&'static str> {
        let now = self.layout_up_to(earlier.last_column);
        let added: Vec<_> = self.columns.iter().filter(|column| column.number > earlier.last_column).collect();
        let has_grown = self.last_column > earlier.last_column;
        if now.oid != earlier.oid {
            Some("it was made anew")
        } else if now.shape != earlier.shape {
            Some("its columns, its key, its partitions or its place in the publication changed")
        } else if added.iter().any(|column| column.fills_old_rows) {
            Some("it got a column with a default")
        } else if has_grown && (self.is_partitioned || added.len() != (self.last_column - earlier.last_column) as usize)
        {
            Some("its columns changed")
        } else if now.storage != earlier.storage
            && (has_grown || self.is_partitioned || now.alterations != earlier.alterations)
        {
            // Alone, new files are the work of VACUUM FULL, or of a TRUNCATE. The log has no TRUNCATE of a partition.
            Some("its rows were rewritten")
        } else {
            None
        }
    }
}

async fn read_columns(
    connection: &mut PgConnection,
    oid: i64,
    lookup: Lookup<'_>,
) -> Result<(Vec<SourceColumn>, Vec<String>)> {
    let types = sqlx::query_as::<_, (i64, i64, i32, i64, Option<String>)>(TYPES).bind(oid).fetch_all(&mut *connection);
    let types = types.await.map_err(failure)?.into_iter();
    let types: HashMap<_, _> = types
        .map(|(oid, base, modifier, element, labels)| (oid, CatalogType { base, modifier, element, labels }))
        .collect();
    let rows = sqlx::query_as::<_, ColumnRow>(COLUMNS).bind(oid).fetch_all(connection).await.map_err(failure)?;
    if let Some(unknown) = lookup.text_columns.iter().find(|name| rows.iter().all(|row| row.1 != **name)) {
        return Err(Error::invalid(format!(
            "`text_columns` names `{unknown}`, and {} has no such column",
            lookup.table
        )));
    }
    let mut columns = Vec::new();
    let mut generated = Vec::new();
    for (number, name, type_oid, modifier, altered_in, fills_old_rows, is_generated) in rows {
        let is_text = lookup.text_columns.contains(&name);
        if is_generated {
            generated.push(name);
            continue;
        }
        let (value_type, labels) = ValueType::of(type_oid, modifier, &types);
        let value_type = if is_text { ValueType::Text } else { value_type };
        let declared = format!("{type_oid}({modifier}) {is_text} {labels}");
        columns.push(SourceColumn {
            name,
            type_oid: type_oid as u32,
            value_type,
            number,
            declared,
            altered_in,
            fills_old_rows,
        });
    }
    Ok((columns, generated))
}

fn fields(oid: i64, columns: &[SourceColumn]) -> Result<Vec<NestedFieldRef>> {
    let plain: Vec<_> = columns.iter().map(|column| column.value_type.field(&column.name)).collect();
    let marked = |(field, column): (NestedFieldRef, &SourceColumn)| {
        NestedField::clone(&field).with_doc(format!("column {} of table {oid}", column.number)).into()
    };
    Ok(table_fields(&plain)?.into_iter().zip(columns).map(marked).collect())
}

async fn check_publication(connection: &mut PgConnection, oid: i64, name: &str, publication: &str) -> Result<()> {
    let found = sqlx::query_as::<_, (String, String)>(PITFALLS).bind(oid).bind(publication).fetch_optional(connection);
    let Some((pitfall, other)) = found.await.map_err(failure)? else { return Ok(()) };
    Err(Error::invalid(match pitfall.as_str() {
        "filter" => format!(
            "the publication has only some rows or columns of {name}. \
             Run `ALTER PUBLICATION \"{publication}\" DROP TABLE {name}`, and the task adds it whole"
        ),
        "ancestor" => {
            format!("{name} is a partition of {other}, as whose changes the workload's publication has its own")
        }
        _ => format!(
            "{other} has a generated column and REPLICA IDENTITY FULL, so PostgreSQL would refuse its updates once it \
             is published. Run `ALTER TABLE {other} REPLICA IDENTITY DEFAULT`"
        ),
    }))
}

fn check_part((_, name, _, _, is_logged, logs_key, _): &PartRow) -> Result<()> {
    match (is_logged, logs_key) {
        (false, _) => Err(not_logged(name)),
        (_, false) => Err(Error::invalid(format!(
            "the log does not say which rows of {name} change. Run `ALTER TABLE {name} REPLICA IDENTITY DEFAULT`"
        ))),
        _ => Ok(()),
    }
}

fn not_logged(name: &str) -> Error {
    Error::invalid(format!(
        "{name} is a view, or a table that is foreign or unlogged, so the log has none of its changes"
    ))
}

pub(super) fn no_key(name: &str) -> Error {
    Error::invalid(format!(
        "{name} has no key that is checked at once, so the log cannot say which of its rows change. \
         Run `ALTER TABLE {name} ADD PRIMARY KEY (...)`, or with a unique index \
         `ALTER TABLE {name} REPLICA IDENTITY USING INDEX ...`"
    ))
}
