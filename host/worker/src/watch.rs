//! What goes on beside the work. Each has a thread, since the work may occupy every thread of the runtime.

use std::io::BufRead;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use serac_core::{Error, ErrorKind, lock};
use serac_server::protocol::{Instruction, Message, Used};
use walkdir::WalkDir;

use crate::worker::{Worker, send};

/// A process can touch some tens of megabytes in this time, so that is how far it can pass its limit.
const MEMORY_INTERVAL: Duration = Duration::from_millis(10);
/// The same holds for writing files.
const DISK_INTERVAL: Duration = Duration::from_millis(100);
const REPORT_INTERVAL: Duration = Duration::from_millis(250);
/// The unit of a file's blocks.
const BLOCK_BYTES: u64 = 512;

pub const WATCHES: [fn(&Worker); 4] =
    [Worker::watch_server, Worker::watch_memory, Worker::watch_disk, Worker::report_use];

impl Worker {
    fn watch_server(&self) {
        for line in std::io::stdin().lock().lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(Instruction::GoOn) => self.go_on.notify_one(),
                Ok(Instruction::Room(room)) => self.engine.lake().volume().set_room(room),
                Ok(Instruction::Component(file)) => _ = lock(&self.wanted).take().map(|asker| asker.send(file)),
                Ok(Instruction::Stop) | Err(_) => self.stop.cancel(),
            }
        }
        end_without_server();
    }

    fn watch_memory(&self) {
        while !serac_sandbox::peak_memory_bytes().is_ok_and(|bytes| bytes > self.memory_bytes) {
            std::thread::sleep(MEMORY_INTERVAL);
        }
        let limit = self.memory_bytes >> 20;
        self.cut_off(Error::new(ErrorKind::Limit, format!("the work was ended at its memory limit of {limit} MiB")));
        std::process::exit(1);
    }

    fn watch_disk(&self) {
        std::thread::sleep(DISK_INTERVAL);
        while temporary_bytes() <= self.temporary_bytes {
            std::thread::sleep(DISK_INTERVAL);
        }
        let message = format!("the work was ended at the tenant's quota `temporary_bytes` of {}", self.temporary_bytes);
        self.cut_off(Error::new(ErrorKind::Limit, message));
        std::process::exit(1);
    }

    fn report_use(&self) {
        let mut reported = Used::default();
        loop {
            std::thread::sleep(REPORT_INTERVAL);
            let used = self.used();
            if std::mem::replace(&mut reported, used) != used {
                send(&Message::Used(used));
            }
        }
    }
}

/// Some temporary files have no name, and show only among the open ones.
fn temporary_bytes() -> u64 {
    let named = WalkDir::new(std::env::temp_dir()).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    let open =
        std::fs::read_dir("/dev/fd").into_iter().flatten().flatten().filter_map(|entry| entry.path().metadata().ok());
    let files = named.chain(open.filter(|file| file.nlink() == 0)).filter(|file| file.is_file());
    let sizes: std::collections::HashMap<_, _> = files.map(|file| (file.ino(), file.blocks() * BLOCK_BYTES)).collect();
    sizes.values().sum()
}

/// The server made the folder and the process group for this worker alone, and can no longer remove them.
#[allow(unsafe_code)]
pub fn end_without_server() -> ! {
    if let Some(folder) = std::env::var_os("TMPDIR").filter(|path| path.to_string_lossy().contains("/serac-worker-")) {
        _ = std::fs::remove_dir_all(folder);
        // SAFETY: `killpg` takes only numbers. The group has this process's id only if this process leads it.
        unsafe { libc::killpg(std::process::id() as libc::pid_t, libc::SIGKILL) };
    }
    std::process::exit(1)
}
