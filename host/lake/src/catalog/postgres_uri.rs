//! The parameters of a PostgreSQL address. sqlx passes over those that it does not know, which can mean an unverified
//! server or another schema, so each is translated or refused here.

use serac_core::{Error, ErrorKind, Result};
use url::form_urlencoded::{Serializer, parse};

use crate::error::Redacted;

/// Those that sqlx honours as they are.
const KEPT: &[&str] = &[
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslrootcert",
    "user",
];

/// `address` is what follows the scheme.
pub(crate) fn for_sqlx(address: &str, is_jdbc: bool) -> Result<String> {
    let (server, query) = address.split_once('?').unwrap_or((address, ""));
    let mut translated = Serializer::new(String::new());
    let mut mode = None;
    let mut wants_tls = false;
    let mut has_authority = false;
    for (name, value) in parse(query.as_bytes()) {
        has_authority |= name == "sslrootcert";
        match name.as_ref() {
            "sslmode" => mode = Some(value.to_lowercase()),
            "ssl" => wants_tls = flag(&value)?,
            "ApplicationName" => _ = translated.append_pair("application_name", &value),
            "currentSchema" => {
                // The server splits its options at spaces.
                let path = value.replace('\\', "\\\\").replace(' ', "\\ ");
                translated.append_pair("options", &format!("-c search_path={path}"));
            }
            name if KEPT.contains(&name) => _ = translated.append_pair(name, &value),
            name => return Err(unknown(name)),
        }
    }
    let mode = match mode.as_deref() {
        None if wants_tls => Some("verify-full"),
        // libpq verifies the certificate once it is given an authority. The JDBC driver does not.
        Some("require") if has_authority && !is_jdbc => Some("verify-ca"),
        given => given,
    };
    if let Some(mode) = mode {
        translated.append_pair("sslmode", mode);
    }
    Ok(format!("postgres://{server}?{}", translated.finish()))
}

fn flag(value: &str) -> Result<bool> {
    match value.to_lowercase().as_str() {
        "" | "true" => Ok(true),
        "false" => Ok(false),
        _ => Err(ErrorKind::InvalidInput.error("`ssl` in `uri` must be true or false")),
    }
}

fn unknown(name: &str) -> Error {
    // Anything else may be the rest of a password that was not encoded.
    let is_word = name.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
    let name = if is_word { format!("the parameter `{name}`") } else { "a parameter".into() };
    ErrorKind::Unsupported.error(format!(
        "`uri` has {name}, which Serac does not honour. It takes ssl, sslmode, currentSchema, ApplicationName, {}",
        KEPT.join(", ")
    ))
}
