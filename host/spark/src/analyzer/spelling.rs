use std::collections::HashMap;

use serac_core::names::Case;

/// One spelling for all names that differ only in case: the first that was met.
#[derive(Debug)]
pub struct Spelling {
    case: Case,
    by_lower_case: HashMap<String, String>,
}

impl Spelling {
    pub fn new(case: Case) -> Self {
        Self { case, by_lower_case: HashMap::new() }
    }

    pub fn case(&self) -> Case {
        self.case
    }

    pub fn spell(&mut self, name: &str) -> String {
        match self.case {
            Case::Sensitive => name.to_string(),
            Case::Insensitive => {
                self.by_lower_case.entry(name.to_lowercase()).or_insert_with(|| name.to_string()).clone()
            }
        }
    }
}
