//! A workload's file, with the SQL that it has in files of its own.

use serac_core::spec::{GivenValues, Spec};
use serac_core::{Error, Result};
use serac_lake::Lake;

use super::Location;

pub struct WrittenWorkload {
    /// With the values of its variables.
    pub spec: Spec,
    /// As it was written, but with each `sql_file` replaced by its text.
    pub keys: toml::Table,
}

impl WrittenWorkload {
    pub async fn read(location: &Location, lake: &Lake, given: &GivenValues) -> Result<Self> {
        let text = location.read_text(lake).await?;
        let read = async {
            let mut spec = Spec::from_toml(&text)?;
            let mut keys: toml::Table =
                text.parse().map_err(|error: toml::de::Error| Error::invalid(error.message()))?;
            let files = spec.sql_files(given)?;
            let written = keys.get_mut("task").and_then(toml::Value::as_array_mut).into_iter().flatten();
            for ((task, written), file) in
                spec.task.iter_mut().zip(written.filter_map(|it| it.as_table_mut())).zip(files)
            {
                let Some(file) = file else { continue };
                if task.sql.is_some() {
                    return Err(Error::invalid(format!(
                        "task `{}`: give it `sql` or `sql_file`, but not both",
                        task.name
                    )));
                }
                let sql = location.sibling(&file).read_text(lake).await?;
                written.remove("sql_file");
                written.insert("sql".into(), sql.clone().into());
                task.sql_file = None;
                task.sql = Some(sql);
            }
            Ok(Self { spec: spec.resolve(given)?, keys })
        };
        read.await.map_err(|error| error.context(location))
    }

    /// For a copy that is run elsewhere.
    pub fn set_variables<'a>(&mut self, values: impl IntoIterator<Item = (&'a String, &'a String)>) {
        for (name, value) in values {
            if let toml::Value::Table(vars) = self.keys.entry("vars").or_insert(toml::Table::new().into()) {
                vars.insert(name.clone(), value.clone().into());
            }
        }
    }
}
