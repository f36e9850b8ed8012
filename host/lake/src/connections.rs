//! The databases that tasks read.

use std::collections::BTreeMap;

use serac_core::names::suggestion;
use serac_core::{ErrorKind, Result};

use crate::Config;
use crate::catalog::postgres_uri;
use crate::connect::Properties;
use crate::error::Redacted;

impl Config {
    /// The address for sqlx of a database that is named, or written as a URL. Its password is hidden from now on.
    pub fn database_address(&self, written: &str) -> Result<String> {
        let uri = match self.connections.get(written) {
            Some(connection) => &connection.uri,
            None if written.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter)) => {
                let near = suggestion(written, self.connections.keys());
                let message = format!("no connection `{written}` is configured{}{near}", self.origin());
                return Err(ErrorKind::NotFound.error(message));
            }
            None if self.is_confined => {
                return Err(
                    ErrorKind::Forbidden.error("a tenant names a connection that its operator grants, not a URL")
                );
            }
            None => written,
        };
        Properties::configured(BTreeMap::from([("uri".into(), uri.into())]));
        match uri.trim_start_matches("jdbc:").split_once("://") {
            Some((scheme, rest)) if matches!(scheme.split('+').next(), Some("postgres" | "postgresql")) => {
                postgres_uri::for_sqlx(rest, uri.starts_with("jdbc:"))
            }
            _ => Err(ErrorKind::InvalidInput.error("write the address as postgresql://USER:PASSWORD@HOST/DATABASE")),
        }
    }
}

/// A URL that can be shown and stored. Any other text stays as it is.
pub fn without_password(uri: &str) -> String {
    let Some((scheme, rest)) = uri.split_once("://") else { return uri.into() };
    let (user, place) = match rest.rsplit_once('@') {
        Some((user, place)) if !user.contains("password=") => (user.split(':').next(), place),
        _ => (None, rest),
    };
    let user = user.map(|user| format!("{user}@")).unwrap_or_default();
    let (server, query) = place.split_once('?').unwrap_or((place, ""));
    let kept: Vec<_> = query.split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("password=")).collect();
    let mark = if kept.is_empty() { "" } else { "?" };
    format!("{scheme}://{user}{server}{mark}{}", kept.join("&"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_taken_out_wherever_it_stands() {
        for (written, shown) in [
            ("postgresql://ann:p@ss/w?rd@host:5/db", "postgresql://ann@host:5/db"),
            ("postgres://host/db?password=p@ss&sslmode=require", "postgres://host/db?sslmode=require"),
            ("postgres://ann@host/db?password=x", "postgres://ann@host/db"),
            ("shop", "shop"),
        ] {
            assert_eq!(without_password(written), shown);
        }
    }
}
