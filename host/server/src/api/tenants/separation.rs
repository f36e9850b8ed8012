//! Confinement keeps a tenant within its roots, which is worth nothing if another's files lie there too.

use std::path::{Path, PathBuf};

use serac_core::names::DEFAULT_CATALOG;
use serac_lake::Claim;

use crate::error::{ApiError, Result};
use crate::model::{Catalogs, Tenant, check_name};
use crate::server::Server;
use crate::store::{Db, Window};

pub(super) type Claims = Vec<(String, Claim)>;

pub(super) fn claims(catalogs: &Catalogs) -> Result<Claims> {
    catalogs.iter().map(|(name, keys)| Ok((name.clone(), Claim::new(name, keys)?))).collect()
}

pub(super) fn prefix_claims(prefixes: &Catalogs) -> Result<Claims> {
    prefixes.iter().map(|(name, keys)| Ok((name.clone(), Claim::of_prefix(name, keys)?))).collect()
}

fn overlaps(claim: &Claim, path: impl AsRef<Path>) -> bool {
    std::path::absolute(path).is_ok_and(|path| claim.overlaps(&path.to_string_lossy()))
}

pub(super) async fn check_catalogs(server: &Server, db: &mut Db, tenant: &Tenant) -> Result<()> {
    tenant.catalogs.keys().try_for_each(|name| check_name("catalog", name))?;
    let own = claims(&tenant.own_catalogs(&server.home))?;
    let is_own_folder = |name: &str| name == DEFAULT_CATALOG && tenant.has_own_folder_as_catalog();
    for (name, claim) in &own {
        if !is_own_folder(name)
            && [&server.home, &server.compiled, &server.key_file].iter().any(|path| overlaps(claim, path))
        {
            return Err(ApiError::conflict(format!("the root of catalog `{name}` overlaps the server's home")));
        }
        if own.iter().any(|(_, other)| claim.holds_catalog_of(other)) {
            return Err(ApiError::conflict(format!("the root of catalog `{name}` holds a catalog's own file")));
        }
    }
    for other in db.tenants(Window::ALL).await?.iter().filter(|other| other.name != tenant.name) {
        for (_, theirs) in claims(&other.own_catalogs(&server.home))? {
            if let Some((name, problem)) = own.iter().find_map(|(name, claim)| Some((name, clash(claim, &theirs)?))) {
                return Err(ApiError::conflict(format!("catalog `{name}` {problem} of the tenant `{}`", other.name)));
            }
        }
    }
    Ok(())
}

fn clash(ours: &Claim, theirs: &Claim) -> Option<&'static str> {
    Some(match () {
        () if ours.shares_files_with(theirs) => "has a root that overlaps one",
        () if ours.holds_catalog_of(theirs) => "has a root that holds the file of one",
        () if theirs.holds_catalog_of(ours) => "has its file in the root of one",
        () if ours.shares_tables_with(theirs) => "would share its tables with one",
        () => return None,
    })
}

/// Any number of tenants may read one place. The server's own files are for none of them.
pub(super) fn check_grants(server: &Server, tenant: &Tenant) -> Result<()> {
    let grants = &tenant.grants;
    let mut names = grants.connections.keys().chain(grants.prefixes.keys()).chain(grants.catalogs.keys());
    names.try_for_each(|name| check_name("grant", name))?;
    let own = tenant.own_catalogs(&server.home);
    if let Some(name) = grants.catalogs.keys().find(|name| own.contains_key(*name)) {
        return Err(ApiError::conflict(format!("the tenant has a catalog `{name}` of its own")));
    }
    // The operator's own warehouse lies in the home too, and may be shared.
    let in_home =
        ["serac.toml", "server.db", "tenants", "deleted", "components", "cache"].map(|name| server.home.join(name));
    let private: Vec<PathBuf> = in_home.into_iter().chain([server.compiled.clone(), server.key_file.clone()]).collect();
    for (name, claim) in claims(&grants.catalogs)?.into_iter().chain(prefix_claims(&grants.prefixes)?) {
        if private.iter().any(|path| overlaps(&claim, path)) {
            return Err(ApiError::conflict(format!("the root of the grant `{name}` overlaps the server's home")));
        }
    }
    Ok(())
}
