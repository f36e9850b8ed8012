mod building;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::project::Project;
use crate::{Kind, Language, build, create, embedded, sdk};

fn created(name: &str, language: Language) -> (TempDir, PathBuf) {
    created_as(name, language, Kind::Task)
}

fn created_as(name: &str, language: Language, kind: Kind) -> (TempDir, PathBuf) {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join(name);
    create(&folder, language, kind).unwrap();
    (parent, folder)
}

fn read_toml(path: &Path) -> toml::Table {
    fs::read_to_string(path).unwrap().parse().unwrap()
}

#[test]
fn a_new_project_has_its_sources_tests_and_sdk() {
    for (language, own) in [
        (Language::Rust, ["src/lib.rs", ".serac-sdk/rust/src/lib.rs", ".serac-sdk/rust/wit/task.wit"]),
        (Language::Python, ["task.py", "tests/test_task.py", ".serac-sdk/python/serac_sdk/py.typed"]),
    ] {
        let (_parent, folder) = created("deep/my-task", language);
        for file in own.into_iter().chain(["README.md", ".gitignore", "tests/upsert/case.toml"]) {
            assert!(!fs::read_to_string(folder.join(file)).unwrap().contains("{{package}}"), "{file}");
        }
        assert_eq!(Project::at(&folder).unwrap().language().unwrap().manifest(), language.manifest());
    }
}

#[test]
fn every_template_has_a_manifest_a_case_and_rows_for_its_workload() {
    for (kind, case) in [(Kind::Task, "tests/upsert/case.toml"), (Kind::Function, "tests/shout/case.toml")] {
        for language in Language::ALL {
            let (_parent, folder) = created_as("mine", language, kind);
            assert_eq!(Project::at(&folder).unwrap().language().unwrap(), language);
            for file in
                [language.manifest(), case, "README.md", ".gitignore", "workload.toml", "incoming/customers-1.csv"]
            {
                let text = fs::read_to_string(folder.join(file)).unwrap();
                assert!(!text.contains("{{"), "{file} of the {kind:?} in {language:?}");
            }
        }
    }
}

#[test]
fn any_folder_name_gives_a_valid_package_and_workload() {
    for (name, package) in [
        ("my-task", "my-task"),
        ("My \"odd\" task.v2", "my-odd-task-v2"),
        ("2024_orders", "task-2024-orders"),
        ("serde", "task-serde"),
        ("注文", "task"),
    ] {
        let (_parent, folder) = created(name, Language::Rust);
        assert_eq!(read_toml(&folder.join("Cargo.toml"))["package"]["name"].as_str(), Some(package));
        let workload = read_toml(&folder.join("workload.toml"));
        assert_eq!(workload["task"][0]["component"].as_str(), Some(format!("{name}.wasm").as_str()));

        let (_parent, folder) = created_as(name, Language::Rust, Kind::Function);
        let workload = read_toml(&folder.join("workload.toml"));
        assert_eq!(workload["functions"]["shout"].as_str(), Some(format!("{name}.wasm").as_str()));
    }
}

#[test]
fn a_path_that_ends_in_dots_is_named_after_the_real_folder() {
    let (_parent, folder) = created("orders", Language::Python);
    assert_eq!(Project::at(&folder.join("tests/..")).unwrap().component_name(), "orders.wasm");
}

#[test]
fn an_empty_folder_is_used_and_any_other_is_left_untouched() {
    let folder = tempfile::tempdir().unwrap();
    create(folder.path(), Language::Python, Kind::Task).unwrap();
    let error = create(folder.path(), Language::Rust, Kind::Task).unwrap_err();
    assert!(error.to_string().contains("is not empty"), "{error}");
    assert!(!folder.path().join("Cargo.toml").exists());
}

#[test]
fn building_what_is_not_one_task_is_refused() {
    let (parent, folder) = created("both", Language::Rust);
    fs::write(folder.join("pyproject.toml"), "").unwrap();
    for (path, problem) in [
        (parent.path().join("missing"), "cannot open"),
        (parent.path().to_owned(), "has no Cargo.toml, pyproject.toml or package.json"),
        (folder.join("README.md"), "is not a folder"),
        (folder.clone(), "has both Cargo.toml and pyproject.toml"),
    ] {
        let error = build(&path).unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}

#[test]
fn the_rust_sdks_copy_needs_nothing_from_the_repository() {
    fn check(folder: &Path) {
        let manifest = read_toml(&folder.join("Cargo.toml"));
        assert!(!manifest.to_string().contains("workspace"), "{manifest}");
        assert!(folder.join("src/lib.rs").is_file());
        let dependencies = manifest.get("dependencies").and_then(toml::Value::as_table);
        for path in dependencies.into_iter().flatten().filter_map(|(_, dependency)| dependency.get("path")) {
            check(&folder.join(path.as_str().unwrap()));
        }
    }
    let (_parent, folder) = created("task", Language::Rust);
    check(&folder.join(".serac-sdk/rust"));
}

#[test]
fn a_refresh_mends_the_sdk_and_leaves_current_files_alone() {
    let (_parent, folder) = created("task", Language::Rust);
    let source = |name: &str| folder.join(".serac-sdk/rust/src").join(name);
    let original = fs::read(source("lib.rs")).unwrap();
    fs::write(source("lib.rs"), "old").unwrap();
    embedded::write(&source("removed/mod.rs"), "old").unwrap();
    fs::File::open(source("plan.rs")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();

    sdk::refresh(&folder, Language::Rust).unwrap();

    assert_eq!(fs::read(source("lib.rs")).unwrap(), original);
    assert!(!source("removed").exists());
    assert_eq!(fs::metadata(source("plan.rs")).unwrap().modified().unwrap(), std::time::UNIX_EPOCH);
}

#[test]
fn a_missing_sdk_is_restored_only_if_the_manifest_refers_to_it() {
    let (_parent, folder) = created("task", Language::Python);
    let copy = folder.join(sdk::FOLDER);
    fs::remove_dir_all(&copy).unwrap();
    sdk::refresh(&folder, Language::Python).unwrap();
    assert!(copy.join("python/serac_sdk/__init__.py").is_file());

    fs::remove_dir_all(&copy).unwrap();
    fs::write(folder.join("pyproject.toml"), "tool.serac.task = 'task:merge'").unwrap();
    sdk::refresh(&folder, Language::Python).unwrap();
    assert!(!copy.exists());
}
