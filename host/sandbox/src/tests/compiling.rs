use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::*;

const COMPONENT_HEADER: &[u8] = b"\0asm\x0d\0\x01\0";

/// A component with one import: an instance that has nothing in it.
pub(super) fn importing(name: &str) -> Vec<u8> {
    let types = [7, 3, 1, 0x42, 0];
    let imports = [&[1, 0, name.len() as u8], name.as_bytes(), &[5, 0]].concat();
    [COMPONENT_HEADER, &types, &[10, imports.len() as u8], &imports].concat()
}

/// A component around one core module that defines a memory with these flags.
fn with_memory(flags: u8) -> Vec<u8> {
    let module = [b"\0asm\x01\0\0\0".as_slice(), &[5, 4, 1, flags, 1, 1]].concat();
    [COMPONENT_HEADER, &[1, module.len() as u8], &module].concat()
}

/// The same, with an export that lets it reach the compiler.
pub(super) fn claiming_to_be_a_task(flags: u8) -> Vec<u8> {
    let name = b"serac:task/logic@1.0.0";
    let exports = [&[1, 0, name.len() as u8], &name[..], &[0, 0x11, 0, 0]].concat();
    [&with_memory(flags), &[11, exports.len() as u8][..], &exports].concat()
}

/// The bytes of `builtin:upsert`, with every `from` replaced.
fn upsert_with(from: &[u8], to: &[u8]) -> Vec<u8> {
    let mut bytes = Component::builtin("upsert").unwrap().bytes().to_vec();
    while let Some(start) = bytes.windows(from.len()).position(|window| window == from) {
        bytes[start..start + to.len()].copy_from_slice(to);
    }
    bytes
}

#[tokio::test]
async fn a_file_that_is_no_task_is_refused_with_its_name_and_the_reason() {
    let precompiled = wasmtime::Engine::default().precompile_component(COMPONENT_HEADER).unwrap();
    let bounded = 1;
    let shared = 3;
    let wide = 5;
    for (bytes, reason) in [
        (Vec::new(), "the file is empty"),
        (b"some text".to_vec(), "it is not WebAssembly"),
        (b"\0asm\x01\0\0\0".to_vec(), "it is a core WebAssembly module"),
        (precompiled, "it is precompiled"),
        ([COMPONENT_HEADER, b"\x01\x7f"].concat(), "it is damaged"),
        (claiming_to_be_a_task(shared), "it does not compile"),
        (claiming_to_be_a_task(wide), "it does not compile"),
        (claiming_to_be_a_task(bounded), "it does not implement the world"),
        (with_memory(bounded), "it does not implement the world serac:task/task@1.0.0: it does not export `serac"),
        (importing("wasi:http/outgoing-handler@0.2.0"), "it imports `wasi:http/outgoing-handler@0.2.0`, which"),
        (importing("serac:task/types@2.0.0"), "it imports `serac:task/types@2.0.0`, which"),
    ] {
        let outcome = SANDBOX.compile(&Component::new("wrong.wasm", bytes), &Limits::default()).await;
        assert_fails(outcome, ErrorKind::InvalidComponent, &format!("component wrong.wasm: {reason}"));
    }
}

#[tokio::test]
async fn exports_of_the_right_names_and_other_types_are_refused() {
    let component = Component::new("other.wasm", upsert_with(b"reasons", b"seasons"));
    let limits = Limits::default();
    let outcome = open(&component, &context(id_and_name(), "{}"), &limits, &RunLog::new(&limits)).await;
    assert_fails(outcome, ErrorKind::InvalidComponent, "component other.wasm: it does not implement the world");
}

#[test]
fn the_digest_is_the_sha256_of_the_bytes() {
    let digest = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(Component::new("abc", b"abc".to_vec()).digest(), digest);
}

async fn open_upsert(sandbox: &Sandbox) {
    let limits = Limits::default();
    let task = sandbox.compile(&Component::builtin("upsert").unwrap(), &limits).await.unwrap();
    let instance = task.open(&context(id_and_name(), "{}"), &RunLog::new(&limits)).await.unwrap();
    assert_eq!(instance.plan().copied_columns, [(0, 0), (1, 1)]);
}

fn only_entry(folder: &Path) -> PathBuf {
    let entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    <[_; 1]>::try_from(entries).map(|[entry]| entry).unwrap()
}

#[tokio::test]
async fn a_cached_component_is_reused_and_a_damaged_one_rebuilt() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("not/yet/made");
    let new_sandbox = || Sandbox::new(Some(folder.clone())).unwrap();
    let first = new_sandbox();
    open_upsert(&first).await;
    let entry = only_entry(&folder);
    let sound = fs::read(&entry).unwrap();

    // A rebuild would replace the file, and the date with it.
    fs::File::open(&entry).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    open_upsert(&new_sandbox()).await;
    assert_eq!(entry.metadata().unwrap().modified().unwrap(), std::time::UNIX_EPOCH);

    let mut damaged = sound.clone();
    damaged[sound.len() / 3] ^= 1;
    fs::write(&entry, &damaged).unwrap();
    open_upsert(&first).await;
    assert!(fs::read(&entry).unwrap() == damaged, "a sandbox that has the code in memory went to the disk");
    open_upsert(&new_sandbox()).await;
    assert!(fs::read(only_entry(&folder)).unwrap() == sound);
}

#[tokio::test]
async fn the_cache_is_made_private_and_not_trusted_if_others_can_write_it() {
    let scratch = tempfile::tempdir().unwrap();
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    set_mode(scratch.path(), 0o755);
    open_upsert(&Sandbox::new(Some(scratch.path().into())).unwrap()).await;
    assert_eq!(scratch.path().metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let is_hit = async || {
        let sandbox = Sandbox::new(Some(scratch.path().into())).unwrap().with_compiler("/no/compiler".into(), vec![]);
        sandbox.compile(&Component::builtin("upsert").unwrap(), &Limits::default()).await.is_ok()
    };
    for (folder_mode, entry_mode, trusted) in [(0o700, 0o600, true), (0o770, 0o600, false), (0o700, 0o602, false)] {
        set_mode(scratch.path(), folder_mode);
        set_mode(&only_entry(scratch.path()), entry_mode);
        assert_eq!(is_hit().await, trusted, "{folder_mode:o} and {entry_mode:o}");
    }
}

#[test]
fn inspecting_lists_the_outermost_imports_and_the_interface_version() {
    let inspection = TEST_GUEST.inspect().unwrap();
    assert_eq!((inspection.interface_version.as_deref(), inspection.size), (Some("1.0.0"), TEST_GUEST.bytes().len()));
    assert!(inspection.imports.iter().any(|name| name.starts_with("wasi:cli/stderr@0.2.")), "{inspection:?}");
    assert!(inspection.imports.iter().all(|name| name.contains('@')), "{inspection:?}");
    assert!(inspection.worlds.contains(&World::Function) && inspection.worlds.contains(&World::Task));

    let other = Component::new("other", importing("wasi:io/poll@0.2.0")).inspect().unwrap();
    assert_eq!((other.interface_version, other.imports), (None, vec!["wasi:io/poll@0.2.0".to_owned()]));
    let refused = Component::new("other", importing("a:b/c@1.0.0"));
    assert_fails(refused.inspect(), ErrorKind::InvalidComponent, "it imports `a:b/c@1.0.0`, which");
    let cut_short = Component::new("short", TEST_GUEST.bytes()[..1000].to_vec());
    assert_fails(cut_short.inspect(), ErrorKind::InvalidComponent, "component short: it is damaged");
}

#[tokio::test]
async fn a_cache_folder_that_cannot_be_made_is_no_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    open_upsert(&Sandbox::new(Some(file.path().join("cache"))).unwrap()).await;
}

#[tokio::test]
async fn equal_bytes_under_two_names_keep_their_names() {
    let upsert = Component::builtin("upsert").unwrap();
    for component in [Component::new("copy.wasm", upsert.bytes().to_vec()), upsert.clone()] {
        let task = SANDBOX.compile(&component, &Limits::default()).await.unwrap();
        assert_eq!((task.name(), task.digest()), (component.name(), upsert.digest()));
    }
}
