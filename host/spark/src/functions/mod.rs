//! The scalar functions and operators. Each states its own signature, so nothing is converted that Spark would not.

mod arithmetic;
mod arrays;
mod bits;
mod call;
mod comparison;
mod conditional;
mod csv;
mod dates;
mod encodings;
mod hashes;
mod intervals;
mod json;
mod lambdas;
mod maps;
mod math;
mod number_format;
mod patterns;
mod printf;
mod rounding;
mod schemas;
mod session;
mod strings;
mod structs;
mod time_arithmetic;
mod time_formats;
mod timestamps;
mod urls;

use std::collections::HashMap;
use std::sync::LazyLock;

pub use self::arithmetic::{Operator, decimal_operation, divide_span};
pub use self::call::{Call, Clock, Environment};
pub use self::comparison::comparable;
pub use self::hashes::xxhash64;
pub use self::json::{json_members, json_path};
pub use self::lambdas::{HIGHER_ORDER, LambdaCall};
pub use self::structs::{member, structure, subscript};
use crate::expr::Expr;
use crate::{Error, Result};

/// Names with spaces between them, and what checks and builds a call of any of them.
type Definition = (&'static str, fn(Call<'_>) -> Result<Expr>);

/// Under the headings that the docs give them.
pub const GROUPS: &[(&str, &[&[Definition]])] = &[
    ("Comparison and logic", &[comparison::FUNCTIONS, conditional::FUNCTIONS]),
    ("Numbers", &[arithmetic::FUNCTIONS, math::FUNCTIONS, rounding::FUNCTIONS, bits::FUNCTIONS]),
    ("Text", &[strings::FUNCTIONS, patterns::FUNCTIONS, printf::FUNCTIONS, number_format::FUNCTIONS]),
    ("Encodings and hashes", &[encodings::FUNCTIONS, hashes::FUNCTIONS, urls::FUNCTIONS]),
    (
        "Dates and times",
        &[
            dates::FUNCTIONS,
            timestamps::FUNCTIONS,
            time_formats::FUNCTIONS,
            time_arithmetic::FUNCTIONS,
            intervals::FUNCTIONS,
        ],
    ),
    ("Arrays, maps and structs", &[arrays::FUNCTIONS, maps::FUNCTIONS, structs::FUNCTIONS]),
    ("JSON and CSV", &[json::FUNCTIONS, csv::FUNCTIONS]),
    ("Session and chance", &[session::FUNCTIONS]),
];

static BY_NAME: LazyLock<HashMap<&str, Definition>> = LazyLock::new(|| {
    let definitions = GROUPS.iter().flat_map(|(_, files)| files.iter().copied().flatten());
    definitions.flat_map(|(names, build)| names.split(' ').map(|name| (name, (name, *build)))).collect()
});

pub fn exists(name: &str) -> bool {
    BY_NAME.contains_key(name)
}

impl Environment {
    /// `name` is in lower case.
    pub fn call(&self, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
        let (name, build) = BY_NAME.get(name).ok_or_else(|| Error::unsupported(format!("the function `{name}`")))?;
        build(Call { name, arguments, environment: self })
    }
}
