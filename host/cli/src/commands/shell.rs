//! The interactive `serac sql`.

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use serac_core::{Error, Result};
use serac_spark::{Variables, is_complete};

use crate::backend::{Backend, Script};
use crate::home;
use crate::output::{Format, note, printable};

pub async fn run(backend: &mut Backend, variables: &Variables, format: Format) -> Result<()> {
    let broken = |error: ReadlineError| Error::invalid(format!("cannot read the terminal: {error}"));
    let mut editor = DefaultEditor::new().map_err(broken)?;
    let history = home::folder().join("history");
    // A shell with no history file still works.
    _ = std::fs::create_dir_all(home::folder());
    _ = editor.load_history(&history);
    note("End a statement with `;`. Leave with Ctrl-D.");
    let mut text = String::new();
    loop {
        let prompt = format!("{}> ", printable(backend.prompt()));
        let prompt = if text.is_empty() { prompt } else { format!("{:>1$}", "...> ", prompt.len()) };
        match editor.readline(&prompt) {
            Ok(line) if text.is_empty() && matches!(line.trim().trim_end_matches(';'), "exit" | "quit") => {
                return Ok(());
            }
            Ok(line) => text += &(line + "\n"),
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(broken(error)),
        }
        if is_complete(&text) {
            let script = std::mem::take(&mut text);
            _ = editor.add_history_entry(script.trim_end()).and_then(|_| editor.append_history(&history));
            if let Err(error) = backend.run(Script::new(&script, variables, format)).await {
                note(format_args!("error: {error}"));
            }
        }
    }
}
