use crate::error::{ApiError, Result};

/// Such a name can be a folder's on any file system, and has no other spelling.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    if name.len() <= 63 && name.starts_with(is_plain) && name.chars().all(|c| is_plain(c) || "-_".contains(c)) {
        return Ok(());
    }
    Err(ApiError::malformed(format!(
        "a {what}'s name has 1 to 63 small letters, digits, `-` and `_`, and begins with a letter or a digit"
    )))
}

/// It must be fit for one part of a URL's path.
pub fn check_workload_name(name: &str) -> Result<()> {
    let has_bad_character = name.chars().any(|c| c.is_control() || c == '/');
    if has_bad_character || name.chars().count() > 128 || name.trim() != name || ["", ".", ".."].contains(&name) {
        return Err(ApiError::malformed(
            "a workload's name has 1 to 128 characters, with no `/`, no control character and no space at either end",
        ));
    }
    Ok(())
}
