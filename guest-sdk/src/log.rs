/// Adds a line to the run's log.
///
/// On `wasm32-wasip2`, `eprintln!` does the same. This also works on `wasm32-unknown-unknown`.
pub fn log(line: impl std::fmt::Display) {
    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    eprintln!("{line}");
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    without_wasi::print(&format!("{line}\n"));
}

/// Has a panic's message printed on targets where the standard library would drop it.
pub(crate) fn log_panics() {
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    std::panic::set_hook(Box::new(|panic| log(panic)));
}

/// The standard library of this target has no output, so this imports just enough of WASI to print.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod without_wasi {
    wit_bindgen::generate!({
        generate_all,
        inline: "
            package serac:log;
            world log { import wasi:cli/stderr@0.2.0; }

            package wasi:io@0.2.0 {
                interface error { resource error; }
                interface streams {
                    use error.{error};
                    variant stream-error { last-operation-failed(error), closed }
                    resource output-stream {
                        blocking-write-and-flush: func(contents: list<u8>) -> result<_, stream-error>;
                    }
                }
            }
            package wasi:cli@0.2.0 {
                interface stderr {
                    use wasi:io/streams@0.2.0.{output-stream};
                    get-stderr: func() -> output-stream;
                }
            }
        ",
    });

    /// The most that WASI takes in one blocking write.
    const WRITE_BYTES: usize = 4096;

    pub(super) fn print(text: &str) {
        let stderr = wasi::cli::stderr::get_stderr();
        // A log that cannot be written is no reason to fail the task.
        let _ = text.as_bytes().chunks(WRITE_BYTES).try_for_each(|chunk| stderr.blocking_write_and_flush(chunk));
    }
}
