use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use reqwest::Method;
use serac_core::spec::toml_to_json;
use serac_core::{Error, Result, inputs_digest};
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
    for (name, resolved) in &written.spec.functions {
        let function = &mut spec["functions"][name];
        let component = if function.is_object() { &mut function["component"] } else { function };
        *component = resolved.keys().component.into();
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

/// Each place that names a component by a path, as a JSON pointer, with that path.
fn component_paths(spec: &Value) -> Vec<(String, String)> {
    let tasks = (0..spec["task"].as_array().map_or(0, Vec::len)).map(|index| format!("/task/{index}/component"));
    let names = spec["functions"].as_object().into_iter().flat_map(|functions| functions.keys());
    let functions = names.flat_map(|name| [format!("/functions/{name}"), format!("/functions/{name}/component")]);
    let with_path = |place: String| {
        let written = spec.pointer(&place)?.as_str().filter(|written| uploaded_name(written).is_some())?;
        Some((place, written.into()))
    };
    tasks.chain(functions).filter_map(with_path).collect()
}

async fn check_deployed(client: &Client, file: &Path, mut spec: Value, workload: &Value) -> Result<()> {
    let deployed = &workload["spec"];
    for (place, path) in component_paths(&spec) {
        let reference = deployed.pointer(&place).and_then(Value::as_str).unwrap_or_default();
        let Some((name, version)) = reference.split_once('@') else { continue };
        let own = serac_task::component(&path, file.parent().unwrap_or(Path::new("")))?;
        let inputs = inputs_digest(own.bytes());
        let uploaded: Value = client.get(&format!("/components/{}", escaped(name))).await?;
        let is_own = |each: &Value| {
            let has_same_source = inputs.as_ref().is_some_and(|inputs| each["inputs_digest"] == *inputs);
            version.parse().ok() == each["version"].as_u64() && (each["digest"] == own.digest() || has_same_source)
        };
        if uploaded["versions"].as_array().into_iter().flatten().any(is_own) {
            spec.pointer_mut(&place).into_iter().for_each(|component| *component = reference.into());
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
        let mut uploads = BTreeMap::new();
        for (place, written) in component_paths(&spec) {
            if !uploads.contains_key(&written) {
                let name = uploaded_name(&written).unwrap_or_default();
                let pinned = format!("{name}@{}", upload(&client, &name, &folder.join(&written)).await?["version"]);
                note(format_args!("{written} is {pinned}"));
                uploads.insert(written.clone(), pinned);
            }
            spec.pointer_mut(&place).into_iter().for_each(|component| *component = uploads[&written].clone().into());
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
