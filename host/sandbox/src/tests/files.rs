use arrow::array::AsArray;

use super::*;

#[tokio::test]
async fn a_guest_reads_its_own_files_and_can_change_none() {
    let large = "x".repeat(3 << 20);
    let files = [("/a/one", "1"), ("/a/b/two", "Zoë"), ("/a/empty", ""), ("/large", large.as_str())];
    let mut instance = open_functions(&guest_with_files(&files), &Limits::default()).await.unwrap();
    let mut text = async |function, path| {
        let answer = call(&mut instance, function, &[strings([path])]).await.unwrap();
        answer.as_string::<i32>().value(0).to_string()
    };
    for (path, content) in files.into_iter().chain([("/a/b/../one", "1"), ("a/./one", "1"), ("/../../a/one", "1")]) {
        assert!(text("read_file", path).await == content, "{path}");
    }
    assert_eq!(text("list_files", "/a").await, "b,empty,one");
    for (function, path, problem) in [
        ("read_file", "/etc/passwd", "No such file"),
        ("read_file", "/../etc/passwd", "No such file"),
        ("read_file", "/a", "Is a directory"),
        ("read_file", "/a/one/x", "Not a directory"),
        ("list_files", "/a/one", "Not a directory"),
        ("write_file", "/a/one", "Read-only"),
        ("write_file", "/new", "Read-only"),
    ] {
        let answer = text(function, path).await;
        assert!(answer.contains(problem), "{function} {path}: {answer}");
    }
    assert_eq!(text("read_file", "/a/one").await, "1");
}

#[test]
fn files_that_make_no_tree_are_refused() {
    let long = "/x".repeat(513);
    for (paths, problem) in [
        (&["a"][..], "has no plain path"),
        (&["/"], "has no plain path"),
        (&["/a/../b"], "has no plain path"),
        (&["/a", "/a"], "has the path of another"),
        (&["/a/b", "/a"], "has the path of another"),
        (&["/a", "/a/b"], "is within another file"),
        (&[&long], "more than 1024 bytes"),
    ] {
        let files: Vec<_> = paths.iter().map(|path| (*path, "")).collect();
        assert_fails(guest_with_files(&files).inspect(), ErrorKind::InvalidComponent, problem);
    }
    let deep: Vec<_> = (0..200).map(|number| format!("/{number}{}", "/x".repeat(500))).collect();
    let files: Vec<_> = deep.iter().map(|path| (path.as_str(), "")).collect();
    assert_fails(guest_with_files(&files).inspect(), ErrorKind::InvalidComponent, "the limit of 65536 files");
}
