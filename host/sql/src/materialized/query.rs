//! A view's query, bound to one state of each of its sources.

use serac_core::names::Case;
use serac_core::spec::RefreshPolicy;
use serac_core::{TableName, digest};
use serac_lake::{Materialization, Table};
use serac_spark::ast::CreateMaterializedView;
use serac_spark::{Error, Relation, Result, Settings, Sql};

use super::source::{Source, shape};
use crate::binder::{Binder, Pins};
use crate::incremental::{Maintained, RULES_VERSION};
use crate::scope::Scope;

pub(super) struct Query {
    pub definition: Materialization,
    /// It has the definition's settings, and none of the session's.
    pub scope: Scope,
    pub relation: Relation,
    pub maintained: Maintained,
    pub sources: Vec<Source>,
    /// Why its rows may differ though no source has changed.
    pub unrest: Option<String>,
    views: Vec<String>,
    uses_positions: bool,
}

/// What the statement defines, where the view is to have this name.
pub(super) async fn defined(
    scope: &Scope,
    name: &TableName,
    create: &CreateMaterializedView,
) -> Result<Materialization> {
    let settings = &scope.settings;
    let parsed = create.query.query()?;
    let mut uses_session = parsed.has_parameters;
    if scope.has_temporary_names() {
        let mut binder = Binder::new(scope);
        binder.bind(&parsed).await?;
        uses_session |= binder.analyzer.uses_temporary() || binder.reads_given_data;
    }
    if uses_session {
        let error = Error::invalid("a materialized view cannot use a parameter, or a temporary view or function");
        return Err(error.advise("any session may refresh it, so all that it uses must be stored"));
    }
    Ok(Materialization {
        query: with_plain_line_ends(&create.query),
        clauses: with_plain_line_ends(&create.clauses),
        columns: create.columns.iter().map(|(name, _)| name.clone()).collect(),
        policy: create.policy,
        catalog: Some(settings.catalog.clone()).filter(|catalog| *catalog != name.catalog),
        namespace: settings.namespace.clone(),
        zone: settings.zone_name().into(),
        case_sensitive: settings.case() == Case::Sensitive,
    })
}

/// Whether they differ in nothing but spacing and comments.
pub(super) fn are_alike(one: &Materialization, other: &Materialization) -> Result<bool> {
    let in_other_words = Materialization { query: other.query.clone(), clauses: other.clauses.clone(), ..one.clone() };
    Ok(in_other_words == *other
        && Sql::tokens_of(&one.query)? == Sql::tokens_of(&other.query)?
        && Sql::tokens_of(&one.clauses)? == Sql::tokens_of(&other.clauses)?)
}

fn with_plain_line_ends(sql: &Sql) -> String {
    sql.text().replace("\r\n", "\n")
}

impl Query {
    /// `sql` is the definition's query as the user wrote it, if that was just now.
    pub async fn bind(
        scope: &Scope,
        name: &TableName,
        definition: Materialization,
        sql: Option<&Sql>,
        pins: &Pins,
    ) -> Result<Self> {
        let catalog = definition.catalog.clone().unwrap_or(name.catalog.clone());
        let mut settings = Settings::starting_in(Some(catalog), Some(definition.namespace.clone()));
        settings.set_zone(&definition.zone)?;
        if definition.case_sensitive {
            settings.set_case_sensitive();
        }
        let mut binder = Binder::with_pins(&scope.with_only(settings), pins);
        binder.analyzer.refuse_undated_times();
        let relation = match sql.filter(|sql| sql.text() == definition.query) {
            Some(sql) => analyzed(&mut binder, sql).await?,
            None => {
                let sql = Sql::single(&definition.query)?;
                let in_view = |error| sql.point_at(error).context(format!("the query of `{name}`"));
                analyzed(&mut binder, &sql).await.map_err(in_view)?
            }
        };
        binder.share_pins(pins);
        if let Some(path) = &binder.relative_path {
            let error = Error::invalid(format!("a materialized view cannot read the relative path `{path}`"));
            return Err(error.advise("it may be refreshed from any folder, so give the whole path or a URL"));
        }

        let maintained = Maintained::new(&relation, definition.policy != RefreshPolicy::Full);
        let of_clock = binder.analyzer.reads_clock().then(|| "the query reads the present time".into());
        let of_unfollowed =
            binder.unfollowed.map(|what| format!("the query reads {what}, whose changes are not followed"));
        let of_chance = maintained.obstacle.clone().filter(|_| maintained.is_volatile);
        Ok(Self {
            sources: Source::all(&binder.followed, &maintained.used_columns()).await?,
            unrest: of_clock.or(of_unfollowed).or(of_chance),
            views: binder.view_definitions(),
            uses_positions: binder.analyzer.uses_positions(),
            scope: binder.scope,
            definition,
            relation,
            maintained,
        })
    }

    /// Why it can never follow a change, in words that follow "since".
    pub fn obstacle(&self) -> Option<&String> {
        self.unrest.as_ref().or(self.maintained.obstacle.as_ref())
    }

    /// Of all that the rows of `view` depend on, other than the rows of its sources.
    pub fn fingerprint(&self, view: &Table) -> Result<String> {
        let Materialization { query, zone, case_sensitive, policy, .. } = &self.definition;
        let functions = self.scope.functions.used().into_values();
        let functions: Vec<_> = functions.map(|own| (own.component.digest().to_string(), own.export)).collect();
        let read = self.sources.iter().map(|source| source.usage(self.uses_positions)).collect::<Result<Vec<_>>>()?;
        let own: Vec<_> = view.schema().as_struct().fields().iter().map(|field| shape(field)).collect();
        let query = Sql::tokens_of(query)?;
        let all = (RULES_VERSION, query, zone, case_sensitive, policy, &self.views, functions, read, own);
        Ok(digest(&serde_json::to_vec(&all).map_err(Error::internal)?))
    }
}

async fn analyzed(binder: &mut Binder, sql: &Sql) -> Result<Relation> {
    let parsed = sql.query()?;
    binder.bind(&parsed).await?;
    binder.analyzer.query(&parsed.tree)
}
