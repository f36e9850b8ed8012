//! Each example, run as its README says.

use crate::support::{Lake, repository};

fn check(name: &str) {
    let lake = Lake::new();
    let folder = repository().join("examples").join(name);
    let path = |file: &str| folder.join(file).display().to_string();
    if folder.join("tests").exists() {
        lake.serac(&["test", &path("")], 0);
    }
    for script in ["setup.sql", "setup-2.sql"].into_iter().filter(|script| folder.join(script).exists()) {
        lake.serac(&["sql", "-f", &path(script)], 0);
        lake.serac(&["run", &path("workload.toml")], 0);
    }
    let rows = lake.serac(&["sql", "--format", "csv", "-f", &path("check.sql")], 0).out;
    assert_eq!(rows, std::fs::read_to_string(path("expected.csv")).unwrap(), "{name}");
}

#[test]
fn every_example_gives_its_expected_rows() {
    let entries = std::fs::read_dir(repository().join("examples")).unwrap().map(Result::unwrap);
    // Those of other sources have no tables to set up, and are run by tests/python/test_docs.py.
    let names: Vec<_> =
        entries.filter(|entry| entry.path().join("setup.sql").exists()).map(|it| it.file_name()).collect();
    assert!(!names.is_empty());
    names.iter().for_each(|name| check(name.to_str().unwrap()));
}
