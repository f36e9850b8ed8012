//! Semantic versions for SQL, under Cargo's rules for requirements.

#[cfg(test)]
mod tests;

use semver::{Version, VersionReq};
use serac_sdk::{Error, Result};

fn is_requirement(text: &str) -> bool {
    VersionReq::parse(text).is_ok()
}

fn satisfies(version: &str, requirement: &str) -> Result<bool> {
    Ok(parse_requirement(requirement)?.matches(&parse_version(version)?))
}

/// NULL if no version satisfies the requirement.
fn newest(versions: Vec<String>, requirement: &str) -> Result<Option<String>> {
    let requirement = parse_requirement(requirement)?;
    let versions = versions.iter().map(|text| parse_version(text)).collect::<Result<Vec<_>>>()?;
    let newest = versions.into_iter().filter(|version| requirement.matches(version)).max();
    Ok(newest.map(|version| version.to_string()))
}

fn parse_version(text: &str) -> Result<Version> {
    Version::parse(text).map_err(|error| Error::new(format!("`{text}` is not a version: {error}")))
}

fn parse_requirement(text: &str) -> Result<VersionReq> {
    VersionReq::parse(text).map_err(|error| Error::new(format!("`{text}` is not a requirement: {error}")))
}

serac_sdk::export_functions!(is_requirement, satisfies, newest);
