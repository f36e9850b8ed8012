//! A function with next to no work of its own, so that its time is the cost of a call.

fn add(left: i64, right: i64) -> i64 {
    left.wrapping_add(right)
}

serac_sdk::export_functions!(add);
