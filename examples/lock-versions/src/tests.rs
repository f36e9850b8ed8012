use serac_sdk::{Value, function, testing};

use super::*;

fn newest_of(versions: &[&str], requirement: &str) -> Option<String> {
    newest(versions.iter().map(|version| version.to_string()).collect(), requirement).unwrap()
}

#[test]
fn versions_are_ordered_by_their_numbers_and_not_as_text() {
    assert_eq!(newest_of(&["1.10.0", "1.9.0", "2.0.0"], "^1.2").as_deref(), Some("1.10.0"));
}

#[test]
fn a_pre_release_counts_only_if_the_requirement_names_one() {
    let versions = ["2.0.0-rc.2", "2.0.0-rc.10"];
    assert_eq!(newest_of(&versions, ">=1"), None);
    assert_eq!(newest_of(&versions, ">=2.0.0-rc.1").as_deref(), Some("2.0.0-rc.10"));
}

#[test]
fn a_null_version_gives_null() {
    let rows = [["0.3.9".into(), "^0.3".into()], ["0.4.0".into(), "^0.3".into()], [Value::Null, "^0.3".into()]];
    assert_eq!(testing::call(&function!(satisfies), &rows), Ok(vec![Some(true), Some(false), None]));
}

#[test]
fn an_error_quotes_the_bad_text() {
    let error = satisfies("1.2", "*").unwrap_err();
    assert!(error.to_string().starts_with("`1.2` is not a version"), "{error}");
}
