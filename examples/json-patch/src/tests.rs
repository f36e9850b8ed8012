use serac_sdk::Groups;
use serac_sdk::testing::{Setup, Table};

use crate::JsonPatch;

serac_sdk::row! {
    struct Source { id: i64, patch: String }
    struct Target { id: i64, document: String }
}

/// One key's document afterwards, and the numbers of the rejected patches.
fn patched(document: Option<&str>, patches: &[&str]) -> (Option<String>, Vec<usize>) {
    let patches: Vec<_> = patches.iter().map(|&patch| Source { id: 1, patch: patch.into() }).collect();
    let stored = document.map(|document| Target { id: 1, document: document.into() });
    let (source, mut target) = (Table::of(&patches).unwrap(), Table::of(stored.as_slice()).unwrap());
    let mut task = Setup::new(&source.fields(), &target.fields()).on("id").open::<Groups<JsonPatch>>().unwrap();
    let rejects = task.merge(&source, &mut target).unwrap();
    let document = target.read::<Target>().unwrap().pop().map(|row| row.document);
    (document, rejects.into_iter().map(|(row, _)| row).collect())
}

#[test]
fn objects_merge_and_other_values_replace() {
    for (document, patch, expected) in [
        (r#"{"a":{"b":1,"c":2}}"#, r#"{"a":{"b":null,"d":3}}"#, r#"{"a":{"c":2,"d":3}}"#),
        (r#"{"a":[1,2]}"#, r#"{"a":[3]}"#, r#"{"a":[3]}"#),
        (r#"{"a":1}"#, r#"{"a":{"b":{"c":null}}}"#, r#"{"a":{"b":{}}}"#),
        (r#"{"n":0.10000000000000000001}"#, r#"{"a":1}"#, r#"{"a":1,"n":0.10000000000000000001}"#),
    ] {
        assert_eq!(patched(Some(document), &[patch]).0.unwrap(), expected);
    }
}

#[test]
fn null_deletes_a_document_and_a_later_patch_starts_afresh() {
    assert_eq!(patched(Some(r#"{"a":1}"#), &["null"]).0, None);
    assert_eq!(patched(None, &[r#"{"a":1}"#, "null"]).0, None);
    assert_eq!(patched(Some(r#"{"a":1}"#), &["null", r#"{"b":2}"#]).0.unwrap(), r#"{"b":2}"#);
}

#[test]
fn a_broken_patch_is_rejected_and_the_others_apply() {
    assert_eq!(patched(None, &["{", r#"{"a":1}"#, ""]), (Some(r#"{"a":1}"#.into()), vec![0, 2]));
}
