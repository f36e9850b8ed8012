//! The secrets in tasks' configs: where they stand, and keeping them out of all that is shown.

use std::collections::BTreeSet;
use std::sync::Mutex;

use serde_json::Value;

use crate::lock;

/// Hiding anything shorter would garble every message, and show the secret by doing so.
pub const LEAST_BYTES: usize = 4;
const MASK: &str = "***";

/// Each way in which a secret of this process may be spelt.
static SPELLINGS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// The name in `{ secret = "name" }`.
pub fn name_in(value: &Value) -> Option<&str> {
    value.as_object().filter(|keys| keys.len() == 1)?.get("secret")?.as_str()
}

/// Those that a config names in its values, at any depth. The config itself is no reference, whatever its keys.
pub fn names_in(config: &Value) -> BTreeSet<&str> {
    let values =
        config.as_object().into_iter().flat_map(|keys| keys.values()).chain(config.as_array().into_iter().flatten());
    values.flat_map(|value| name_in(value).map_or_else(|| names_in(value), |name| [name].into())).collect()
}

/// Puts each secret in the place of its name, and hides it from now on. Fails with the first name that has no value.
pub fn fill_in(config: &mut Value, find: &dyn Fn(&str) -> Option<String>) -> Result<(), String> {
    let fill = |value: &mut Value| {
        let Some(name) = name_in(value) else { return fill_in(value, find) };
        let secret = find(name).ok_or(name)?;
        remember(&secret);
        *value = secret.into();
        Ok(())
    };
    match config {
        Value::Array(items) => items.iter_mut().try_for_each(fill),
        Value::Object(keys) => keys.values_mut().try_for_each(fill),
        _ => Ok(()),
    }
}

fn remember(secret: &str) {
    let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_string();
    let spellings = [
        secret.to_string(),
        secret.trim().to_string(),
        unquoted(Value::from(secret).to_string()),
        unquoted(format!("{secret:?}")),
    ];
    lock(&SPELLINGS).extend(spellings);
}

pub fn hidden(text: String) -> String {
    masked(text, lock(&SPELLINGS).iter())
}

/// For text that may have been cut in the middle of a secret, at either end.
pub fn hidden_in_excerpt(text: String) -> String {
    let mut text = hidden(text);
    for secret in lock(&SPELLINGS).iter() {
        let cuts = || (0..secret.len()).filter_map(|at| secret.split_at_checked(at));
        let is_telling = |part: &str| part.len() >= LEAST_BYTES;
        if let Some((head, _)) = cuts().rev().find(|(head, _)| is_telling(head) && text.ends_with(head)) {
            text.replace_range(text.len() - head.len().., MASK);
        }
        if let Some((_, tail)) = cuts().find(|(_, tail)| is_telling(tail) && text.starts_with(tail)) {
            text.replace_range(..tail.len(), MASK);
        }
    }
    text
}

/// The longest goes first, since it may hold another.
pub fn masked<S: AsRef<str>>(text: String, secrets: impl IntoIterator<Item = S>) -> String {
    let mut secrets: Vec<_> = secrets.into_iter().filter(|secret| secret.as_ref().len() >= LEAST_BYTES).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.as_ref().len()));
    secrets.iter().fold(text, |text, secret| text.replace(secret.as_ref(), MASK))
}

/// The same JSON, with the secrets in its texts hidden.
pub fn hidden_in_json(json: &str) -> String {
    fn hide(value: &mut Value) {
        match value {
            Value::String(text) => *text = hidden(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(hide),
            Value::Object(keys) => keys.values_mut().for_each(hide),
            _ => {}
        }
    }
    // Parsing would round long numbers, so it is left for JSON that needs it.
    if hidden(json.into()) == json {
        return json.into();
    }
    let mut value = serde_json::from_str(json).unwrap_or_default();
    hide(&mut value);
    value.to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_filled_in_at_any_depth_and_then_hidden_in_each_spelling() {
        let mut config = json!({"keys": [{"secret": "key"}], "other": {"secret": "x", "more": 1}});
        assert_eq!(names_in(&config), ["key"].into());
        assert!(names_in(&json!({"secret": "plain"})).is_empty());
        assert_eq!(fill_in(&mut config, &|_| None), Err("key".into()));
        fill_in(&mut config, &|_| Some("tr\"ue-7731".into())).unwrap();
        assert_eq!(config["keys"][0], "tr\"ue-7731");
        assert_eq!(hidden(format!("tr\"ue-7731 in {}", config["keys"])), "*** in [\"***\"]");
        assert_eq!(hidden_in_json(&config["keys"].to_string()), "[\"***\"]");
        assert_eq!(hidden_in_excerpt("-7731 and tr\"ue".into()), "*** and ***");
    }
}
