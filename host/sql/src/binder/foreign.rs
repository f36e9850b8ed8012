//! Delta tables and files, which a statement names by their locations.

use serac_ingest::NewNames;
use serac_lake::changes::VersionRange;
use serac_source::delta::{DeltaTable, version_number};
use serac_source::files::{ArrowData, FileFormat, METADATA, read_files};
use serac_spark::ast::Version;
use serac_spark::{Constant, Error, Plan, Relation, Result};

use super::{Binder, Followed};

/// The location in ``delta.`LOCATION` ``. Without a slash, it is a table in a namespace of that name.
pub(super) fn delta_location(name: &[String]) -> Option<&str> {
    let [format, location] = name else { return None };
    (format.eq_ignore_ascii_case("delta") && location.contains('/')).then_some(location)
}

impl Binder {
    fn note_location(&mut self, location: &str) {
        self.reads_foreign = true;
        if !location.starts_with('/') && !location.contains(":/") {
            self.relative_path = Some(location.into());
        }
    }

    /// The table is opened once, so that a statement sees one version of it.
    async fn delta_table(&mut self, location: &str) -> Result<DeltaTable> {
        self.note_location(location);
        if let Some(table) = self.delta_tables.get(location) {
            return Ok(table.clone());
        }
        let table = DeltaTable::open(&self.scope.access(), location).await?;
        self.delta_tables.insert(location.into(), table.clone());
        Ok(table)
    }

    pub(super) async fn delta_rows(&mut self, location: &str, version: Option<&Version<Constant>>) -> Result<Plan> {
        let latest = self.delta_table(location).await?;
        let number = match version {
            None => latest.version(),
            Some(Version::Named(number)) => version_number(number.integer()?)?,
            Some(Version::Time(time)) => latest.version_at(time.time()?).await?,
        };
        let rows = latest.at(number).await?.rows(self.scope.case).await?;
        match version {
            None => self.followed.push((rows.clone(), Followed::Delta(latest))),
            Some(_) => self.unfollowed = Some("a version of a Delta table"),
        }
        Plan::scan(rows)
    }

    pub(super) async fn delta_changes(&mut self, location: &str, range: VersionRange) -> Result<Plan> {
        self.reads_feed = true;
        Plan::scan(self.delta_table(location).await?.changes(range, self.scope.case).await?)
    }

    pub(super) async fn data_rows(&mut self, data: &ArrowData) -> Result<Relation> {
        self.reads_foreign = true;
        self.reads_given_data = true;
        data.rows(&self.scope.access(), self.scope.case).await
    }

    pub(super) async fn read_files(
        &mut self,
        arguments: &[Constant],
        named: &[(String, Constant)],
    ) -> Result<Relation> {
        let [location] = arguments else {
            return Err(Error::invalid("write read_files('location', option => 'value', ...)"));
        };
        let is_schema = |name: &str| ["schema", "columns"].iter().any(|known| name.eq_ignore_ascii_case(known));
        let mut format = FileFormat::default();
        for (name, value) in named.iter().filter(|(name, _)| !is_schema(name)) {
            format.set(name, &value.text()?)?;
        }
        for (_, columns) in named.iter().filter(|(name, _)| is_schema(name)) {
            format.set_columns(&columns.text()?)?;
            format.options.new_names = NewNames::Ignore;
        }
        let location = location.text()?;
        self.note_location(&location);
        self.unfollowed = Some("a set of files");
        let rows = read_files(&self.scope.access(), &location, &format, self.scope.case).await?;
        Ok(Relation::from(Plan::scan(rows)?).with_metadata_column(METADATA))
    }
}
