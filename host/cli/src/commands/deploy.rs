use std::path::{Path, PathBuf};

use reqwest::Method;
use serac_core::spec::toml_to_json;
use serac_core::{Error, Result};
use serac_task::{Location, WrittenWorkload};
use serde_json::Value;

use super::component::upload;
use crate::client::{Client, Remote, escaped};
use crate::home;
use crate::output::{line, note};
use crate::variables::Variables;

#[derive(clap::Args)]
pub struct Arguments {
    /// A workload. Each component that it names by a path is uploaded, and that version is pinned
    file: PathBuf,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    remote: Remote,
}

/// A workload file in its JSON form, with the values that its variables have here, and its route on a server.
pub async fn read_spec(file: &Path, variables: &Variables) -> Result<(Value, String)> {
    let mut written =
        WrittenWorkload::read(&Location::new(&file.to_string_lossy()), &home::lake()?, &variables.given()).await?;
    let name = written.spec.outline().map_err(|error| error.context(file.display()))?.name;
    written.set_variables(&written.spec.values.clone());
    let mut spec = toml_to_json(written.keys.into());
    // A component is uploaded under the name that its variables give.
    for (task, resolved) in spec["task"].as_array_mut().into_iter().flatten().zip(&written.spec.task) {
        task.get_mut("component").into_iter().for_each(|component| *component = resolved.component.clone().into());
    }
    Ok((spec, format!("/workloads/{}", escaped(&name))))
}

/// The route of a workload that is given by its name, or by its file, which must be what is deployed.
pub async fn route_of(client: &Client, name_or_file: &Path, variables: &Variables) -> Result<String> {
    if name_or_file.extension().is_some_and(|extension| extension == "toml") && name_or_file.is_file() {
        let (spec, route) = read_spec(name_or_file, variables).await?;
        check_deployed(client, name_or_file, spec, &client.get(&route).await?).await?;
        return Ok(route);
    }
    variables.check_unset()?;
    Ok(format!("/workloads/{}", escaped(&name_or_file.to_string_lossy())))
}

async fn check_deployed(client: &Client, file: &Path, mut spec: Value, workload: &Value) -> Result<()> {
    let deployed = &workload["spec"];
    for (index, task) in spec["task"].as_array_mut().into_iter().flatten().enumerate() {
        let reference = &deployed["task"][index]["component"];
        if let Some(path) = task["component"].as_str().filter(|written| uploaded_name(written).is_some())
            && let Some((name, version)) = reference.as_str().and_then(|reference| reference.split_once('@'))
        {
            let own = serac_task::component(path, file.parent().unwrap_or(Path::new("")))?;
            let uploaded: Value = client.get(&format!("/components/{}", escaped(name))).await?;
            let is_own =
                |each: &Value| each["digest"] == own.digest() && version.parse().ok() == each["version"].as_u64();
            if uploaded["versions"].as_array().into_iter().flatten().any(is_own) {
                task["component"] = reference.clone();
            }
        }
    }
    if spec == *deployed {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{} differs from revision {} on the server, in its text, its variables or a component. \
         Send it with `serac deploy`, or give the name {} for what is deployed",
        file.display(),
        workload["revision"],
        workload["name"]
    )))
}

/// The name under which a component's file is uploaded. No uploaded name has a dot or a slash, so these mark a path.
fn uploaded_name(written: &str) -> Option<String> {
    let place = Location::new(written);
    let stem =
        Path::new(place.path()).file_stem().filter(|_| written.contains(['.', '/']))?.to_string_lossy().to_lowercase();
    Some(stem.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-"))
}

impl Arguments {
    pub async fn run(self) -> Result<()> {
        let client = self.remote.required()?;
        let (mut spec, route) = read_spec(&self.file, &self.variables).await?;
        let folder = self.file.parent().unwrap_or(Path::new(""));
        for component in spec["task"].as_array_mut().into_iter().flatten().filter_map(|task| task.get_mut("component"))
        {
            let written = component.as_str().unwrap_or_default();
            let Some(name) = uploaded_name(written) else { continue };
            let pinned = format!("{name}@{}", upload(&client, &name, &folder.join(written)).await?["version"]);
            note(format_args!("{written} is {pinned}"));
            *component = pinned.into();
        }
        let workload: Value = client.send(Method::PUT, &route, None, spec.to_string().into()).await?;
        line(format_args!(
            "{}: deployed as revision {}",
            workload["name"].as_str().unwrap_or_default(),
            workload["revision"]
        ))
        .map(drop)
    }
}
