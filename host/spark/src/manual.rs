//! Keeps the manual's list of functions the same as the registry.

use std::path::Path;

use crate::function_groups;

const MARKER: &str = "<!-- generated -->\n";

#[test]
fn the_manual_lists_every_function() {
    let path = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../docs/reference/functions.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let mut expected = format!("{}{MARKER}", page.split_once(MARKER).unwrap().0);
    for (heading, names) in function_groups() {
        expected += &format!("\n## {heading}\n\n`{}`\n", names.join("`, `"));
    }
    if std::env::var_os("SERAC_RECORD").is_some() {
        return std::fs::write(path, expected).unwrap();
    }
    assert!(page == expected, "the list is out of date; run `SERAC_RECORD=1 scripts/test spark`");
}
