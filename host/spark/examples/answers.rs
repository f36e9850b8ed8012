//! Serac's side of `scripts/oracle`. It reads a JSON list of statements from each line, and prints its answer to the last.

#[path = "../tests/support/mod.rs"]
mod support;

use std::error::Error;

use serde_json::{Value, json};

async fn answer(script: Vec<String>) -> Value {
    let mut session = support::Session::default();
    let mut last = Value::Null;
    for statement in script {
        match session.answer(&statement).await {
            Ok((types, rows)) => last = json!({"types": types, "rows": rows}),
            Err(error) => return json!({"kind": error.kind, "error": error.message}),
        }
    }
    last
}

fn main() -> Result<(), Box<dyn Error>> {
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(32 << 20).enable_all().build()?;
    for line in std::io::stdin().lines() {
        let answered = runtime.block_on(runtime.spawn(answer(serde_json::from_str(&line?)?)));
        println!("{}", answered.unwrap_or_else(|panic| json!({"kind": "panic", "error": panic.to_string()})));
    }
    Ok(())
}
