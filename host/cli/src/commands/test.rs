use std::path::{Path, PathBuf};

use serac_core::units::counted;
use serac_core::{Error, Result};

use crate::cases::{self, Verdict};
use crate::home;
use crate::output::line;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    task: super::build::Arguments,
    /// Test this component, from any language, and build nothing
    #[arg(long, value_name = "FILE")]
    component: Option<PathBuf>,
}

impl Arguments {
    pub async fn run(self) -> Result<bool> {
        let component = match self.component {
            Some(file) => super::build::inspected(file)?,
            None => self.task.build()?,
        };
        let folder = self.task.dir.join("tests");
        let cases = cases_in(&folder);
        let (engine, _scratch) = home::scratch()?;
        if cases.is_empty() {
            return Err(Error::invalid(format!("{} holds no NAME/case.toml and no NAME.batch", folder.display())));
        }
        let mut failed = 0;
        for (number, case) in cases.iter().enumerate() {
            let outcome = match case.is_dir() {
                true => cases::run(&engine, &component, case, &format!("case_{number}")).await,
                false => cases::replay(&engine, &component, case).await,
            };
            let Verdict { problems, remarks } =
                outcome.unwrap_or_else(|error| Verdict { problems: vec![error.to_string()], remarks: Vec::new() });
            failed += usize::from(!problems.is_empty());
            line(format_args!(
                "{} {}",
                if problems.is_empty() { "ok    " } else { "FAILED" },
                case.file_name().unwrap_or_default().display()
            ))?;
            for text in problems.iter().chain(&remarks).flat_map(|text| text.lines()) {
                line(format_args!("       {text}"))?;
            }
        }
        line(format_args!("{}, {failed} failed", counted(cases.len(), "case")))?;
        Ok(failed == 0)
    }
}

fn cases_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_case =
        |path: &PathBuf| path.join("case.toml").is_file() || path.extension().is_some_and(|ending| ending == "batch");
    let mut cases: Vec<_> = paths.filter(is_case).collect();
    cases.sort();
    cases
}
