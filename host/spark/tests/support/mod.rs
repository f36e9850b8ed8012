//! A session with no catalog. Its queries read `VALUES`, `range` and temporary views.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::physical_plan::collect;
use serac_spark::ast::Statement;
use serac_spark::expr::Rows;
use serac_spark::{Analyzer, Column, Error, Relation, Result, Settings, Sql, Type, display, task_context};

#[derive(Default)]
pub struct Session {
    settings: Settings,
}

impl Session {
    /// The rows of a statement, if it is a query.
    async fn run(&mut self, sql: &Sql) -> Result<Option<(Relation, Vec<RecordBatch>)>> {
        let parsed = sql.parse()?;
        match &parsed.tree {
            Statement::Query(query) => {
                let rows = self.analyzer(|analyzer| analyzer.load(&parsed))?.query(query)?;
                let context = Arc::new(task_context(Arc::default(), 2));
                let batches = collect(rows.physical(&context)?, context).await?;
                return Ok(Some((rows, batches)));
            }
            Statement::Set { key, value: Some(value) } => _ = self.settings.set(key, value)?,
            Statement::CreateView(create) if create.is_temporary => {
                let query = create.query.query()?;
                let mut analyzer = self.analyzer(|analyzer| analyzer.load(&query))?;
                let rows = analyzer.query(&query.tree)?;
                self.settings.add_view(create, analyzer.define_view(create.name.clone(), create, &rows)?)?;
            }
            Statement::CreateFunction(create) => {
                self.settings.add_function(create, sql)?;
                self.analyzer(|analyzer| analyzer.load_function(&create.name))?.check_function(&create.name)?;
            }
            _ => return Err(Error::unsupported("this statement, with no catalog,")),
        }
        Ok(None)
    }

    fn analyzer(&self, load: impl FnOnce(&mut Analyzer) -> Result<()>) -> Result<Analyzer> {
        let mut analyzer = Analyzer::new(&self.settings, chrono::Utc::now());
        load(&mut analyzer)?;
        match analyzer.next_request()? {
            Some(request) => {
                Err(Error::unsupported(format!("the table `{}`, with no catalog,", request.name.join("."))))
            }
            None => Ok(analyzer),
        }
    }

    /// The types of a query's columns, and each value as Spark's cast to a string gives it. Bytes are in hexadecimal.
    pub async fn answer(&mut self, text: &str) -> Result<(Vec<String>, Vec<Vec<Option<String>>>)> {
        let sql = Sql::single(text)?;
        let Some((relation, batches)) = self.run(&sql).await.map_err(|error| sql.point_at(error))? else {
            return Ok(Default::default());
        };
        let types: Vec<_> = relation.columns().iter().map(|column| column.data_type().clone()).collect();
        let mut rows = Vec::new();
        for batch in batches {
            let texts = batch.columns().iter().zip(&types).map(|(values, own)| self.texts(values, own));
            let texts = texts.collect::<Result<Vec<_>>>()?;
            rows.extend((0..batch.num_rows()).map(|row| texts.iter().map(|column| column[row].clone()).collect()));
        }
        Ok((types.iter().map(ToString::to_string).collect(), rows))
    }

    fn texts(&self, values: &ArrayRef, data_type: &Type) -> Result<Vec<Option<String>>> {
        let column = Column::new("", data_type.clone());
        let texts: ArrayRef = match data_type {
            Type::Binary => Arc::new(display::text(values, &data_type.field(""))?),
            _ => column
                .expr()
                .cast(&Type::String, self.settings.zone())
                .evaluate(&Rows::new(values.len(), [(column, values.clone())]))?,
        };
        Ok(texts.as_string::<i32>().iter().map(|text| text.map(String::from)).collect())
    }
}
