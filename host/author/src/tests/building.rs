//! Real builds. They install tools and take a minute, so they run only with `--ignored`.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::{created, created_as};
use crate::embedded::write;
use crate::{Kind, Language, build, tool};

const COMPONENT_HEADER: &[u8] = b"\0asm\x0d\0\x01\0";

fn built(folder: &Path) -> Vec<u8> {
    let path = build(folder).unwrap();
    assert_eq!(path, folder.join("my-task.wasm"));
    let component = fs::read(path).unwrap();
    assert!(component.starts_with(COMPONENT_HEADER));
    component
}

fn contains(component: &[u8], text: &str) -> bool {
    component.windows(text.len()).any(|window| window == text.as_bytes())
}

fn replace_in(file: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{text}");
    fs::write(file, text.replacen(old, new, 1)).unwrap();
}

/// Makes the project depend on a wheel beside it, named `extra`, that holds one file.
fn depend_on_wheel(project: &Path, file: &str, text: &str) {
    const WHEEL: &str = "extra-1.0-py3-none-any.whl";
    let folder = project.with_file_name("wheel");
    let info = folder.join("extra-1.0.dist-info");
    write(&folder.join(file), text).unwrap();
    write(&info.join("METADATA"), "Metadata-Version: 2.1\nName: extra\nVersion: 1.0\n").unwrap();
    write(&info.join("WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n").unwrap();
    write(&info.join("RECORD"), &format!("{file},,\n")).unwrap();
    let mut zip = Command::new("python3");
    assert!(tool::run(zip.current_dir(&folder).args(["-m", "zipfile", "-c", WHEEL, file]).arg(&info)).unwrap());
    let dependencies = format!("dependencies = ['extra @ file://{}']", folder.join(WHEEL).display());
    replace_in(&project.join("pyproject.toml"), "dependencies = []", &dependencies);
}

#[test]
#[ignore = "slow"]
fn two_rust_tasks_of_one_name_each_build_from_their_own_source() {
    const MARK: &str = "only in the second task";
    // Both exist before either is built, so that modification times cannot tell them apart.
    let (_first_parent, first) = created("my-task", Language::Rust);
    let (_second_parent, second) = created("my-task", Language::Rust);
    replace_in(&second.join("src/lib.rs"), "Ok(Self)", &format!("Err(serac_sdk::Error::new({MARK:?}))"));
    assert!(!contains(&built(&first), MARK));
    assert!(contains(&built(&second), MARK));
}

#[test]
#[ignore = "slow"]
fn a_rust_component_holds_only_its_own_world() {
    const LOGIC: &str = "serac:task/logic@";
    const FUNCTIONS: &str = "serac:task/functions@";
    for (kind, own, other) in [(Kind::Task, LOGIC, FUNCTIONS), (Kind::Function, FUNCTIONS, LOGIC)] {
        let (_parent, folder) = created_as("my-task", Language::Rust, kind);
        let component = built(&folder);
        assert!(contains(&component, own) && !contains(&component, other), "{kind:?}");
    }
}

#[test]
#[ignore = "slow"]
fn a_python_task_takes_in_its_dependency_and_is_not_built_twice() {
    let (_parent, folder) = created("my-task", Language::Python);
    depend_on_wheel(&folder, "extra.py", "WORDS = 'from the dependency'");
    replace_in(&folder.join("task.py"), "from serac_sdk", "import extra\nfrom serac_sdk");
    let component = built(&folder);
    assert!(contains(&component, "from the dependency") && contains(&component, "serac:task/logic@"));
    assert!(built(&folder) == component);
}

#[test]
#[ignore = "slow"]
fn a_dependency_with_native_code_is_refused_by_name() {
    let (_parent, folder) = created("my-task", Language::Python);
    depend_on_wheel(&folder, "extra.abi3.so", "");
    let error = build(&folder).unwrap_err();
    assert!(error.to_string().contains("native code in `extra` 1.0"), "{error}");
    assert!(!folder.join("my-task.wasm").exists());
}

#[test]
#[ignore = "slow"]
fn a_python_task_that_fails_to_import_shows_its_own_line_and_keeps_the_earlier_component() {
    let (_parent, folder) = created("my-task", Language::Python);
    fs::write(folder.join("task.py"), "import undeclared\n").unwrap();
    fs::write(folder.join("my-task.wasm"), "earlier").unwrap();
    let error = build(&folder).unwrap_err().to_string();
    assert!(error.contains("No module named 'undeclared'") && error.contains("File \"task.py\", line 1"), "{error}");
    assert!(!error.contains("_serac_entry"), "{error}");
    assert_eq!(fs::read(folder.join("my-task.wasm")).unwrap(), b"earlier");
}
