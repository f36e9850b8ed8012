use serac_sdk::{Field, Function, Result, Type, function};

use crate::unruly::misbehave;

/// Each function's name, and the task's deed that it does without end.
const DEEDS: [(&str, &str); 9] = [
    ("error", "error"),
    ("panic", "panic"),
    ("trap", "trap"),
    ("exit", "exit"),
    ("endless_loop", "loop"),
    ("sleep", "sleep"),
    ("memory_hog", "allocate"),
    ("deep_recursion", "recurse"),
    ("flood_log", "flood-log"),
];

pub(super) fn all() -> Vec<Function> {
    let doing = |(name, deed): (&str, &'static str)| {
        let ignored = Field::required("ignored", Type::Long);
        Function::new(name, vec![ignored], Field::required("result", Type::Long), |_, _| misbehave(deed, None))
    };
    DEEDS.into_iter().map(doing).chain([function!(huge_answer)]).collect()
}

fn huge_answer(mebibytes: i64) -> Result<String> {
    Ok("x".repeat(usize::try_from(mebibytes)?.saturating_mul(1 << 20)))
}
