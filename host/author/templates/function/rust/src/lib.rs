//! Functions for SQL.

// A NULL argument gives NULL without a call. To take or give NULL, use an `Option`. To fail, give a `Result`.
fn shout(text: &str) -> String {
    text.to_uppercase()
}

// Name every function here.
serac_sdk::export_functions!(shout);

#[cfg(test)]
mod tests {
    use serac_sdk::{Value, function, testing};

    use super::*;

    #[test]
    fn text_comes_in_capitals_and_null_stays_null() {
        let results = testing::call(&function!(shout), &[[Value::String("Zoë")], [Value::Null]]);
        assert_eq!(results, Ok(vec![Some(String::from("ZOË")), None]));
    }
}
