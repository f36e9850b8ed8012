//! The component's own files, on either target that guests are built for.

pub(crate) use target::{list, read, write};

#[cfg(not(target_os = "unknown"))]
mod target {
    use std::{fs, io};

    pub(crate) fn read(path: &str) -> io::Result<String> {
        fs::read_to_string(path)
    }

    pub(crate) fn list(path: &str) -> io::Result<Vec<String>> {
        fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    pub(crate) fn write(path: &str, text: &str) -> io::Result<()> {
        fs::write(path, text)
    }
}

/// The standard library of `wasm32-unknown-unknown` has no files, so this calls WASI itself.
#[cfg(target_os = "unknown")]
mod target {
    use std::io;

    use wasip2::filesystem::preopens;
    use wasip2::filesystem::types::{Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags};

    pub(crate) fn read(path: &str) -> io::Result<String> {
        let file = open(path, OpenFlags::empty(), DescriptorFlags::READ)?;
        let mut text = String::new();
        io::Read::read_to_string(&mut file.read_via_stream(0).map_err(worded)?, &mut text)?;
        Ok(text)
    }

    pub(crate) fn list(path: &str) -> io::Result<Vec<String>> {
        let folder = open(path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
        let entries = folder.read_directory().map_err(worded)?;
        let mut names = Vec::new();
        while let Some(entry) = entries.read_directory_entry().map_err(worded)? {
            names.push(entry.name);
        }
        Ok(names)
    }

    pub(crate) fn write(path: &str, text: &str) -> io::Result<()> {
        let file = open(path, OpenFlags::CREATE | OpenFlags::TRUNCATE, DescriptorFlags::WRITE)?;
        file.write(text.as_bytes(), 0).map(drop).map_err(worded)
    }

    fn open(path: &str, how: OpenFlags, access: DescriptorFlags) -> io::Result<Descriptor> {
        let (root, _) = preopens::get_directories().pop().ok_or_else(|| worded(ErrorCode::NoEntry))?;
        let within = format!("./{}", path.trim_start_matches('/'));
        root.open_at(PathFlags::SYMLINK_FOLLOW, &within, how, access).map_err(worded)
    }

    /// As the C library words it on the other target.
    fn worded(code: ErrorCode) -> io::Error {
        io::Error::other(match code {
            ErrorCode::NoEntry => "No such file or directory",
            ErrorCode::IsDirectory => "Is a directory",
            ErrorCode::NotDirectory => "Not a directory",
            ErrorCode::ReadOnly => "Read-only file system",
            other => other.name(),
        })
    }
}
