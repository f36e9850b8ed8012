//! Upserts the payments that are sound, and rejects each of the others with all that is wrong with it.

#[cfg(test)]
mod tests;

use serac_sdk::{Context, Decimal, Plan, Result, RowActions, RowTask, Rows};

serac_sdk::row! {
    struct Payment { iban: Option<String>, amount: Option<Decimal<2>>, currency: Option<String> }
    struct Tidied { iban: String }
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Validate {
    currencies: Vec<String>,
}

impl RowTask for Validate {
    type Source = Payment;
    type Target = ();
    type Written = Tidied;

    fn open(context: &Context, plan: &mut Plan) -> Result<Self> {
        plan.copy_by_name(context)?;
        context.config()
    }

    fn apply(&self, payment: Payment, stored: Option<()>, row: RowActions<Tidied>) -> Result<()> {
        let iban = payment.iban.unwrap_or_default().replace(' ', "").to_ascii_uppercase();
        let mut problems = Vec::from_iter(iban_problem(&iban));
        if payment.amount.is_none_or(|amount| amount <= Decimal(0)) {
            problems.push("the amount is not positive");
        }
        if payment.currency.is_none_or(|currency| !self.currencies.contains(&currency)) {
            problems.push("the currency is not accepted");
        }
        match stored {
            _ if !problems.is_empty() => row.reject(problems.join("; ")),
            Some(()) => row.update(Tidied { iban }),
            None => row.insert(Tidied { iban }),
        }
    }
}

/// With its first four characters moved to the end and letters read as 10 to 35, an IBAN is 1 modulo 97.
fn iban_problem(iban: &str) -> Option<&'static str> {
    let digits: Option<Vec<u32>> = iban.chars().map(|char| char.to_digit(36)).collect();
    let (head, account) = match digits.as_deref().and_then(|digits| digits.split_first_chunk()) {
        Some((head @ [10..36, 10..36, 0..10, 0..10], account)) if (11..=30).contains(&account.len()) => (head, account),
        _ => return Some("the IBAN is malformed"),
    };
    let append = |remainder: u32, &digit: &u32| (remainder * if digit < 10 { 10 } else { 100 } + digit) % 97;
    (account.iter().chain(head).fold(0, append) != 1).then_some("the IBAN has wrong check digits")
}

serac_sdk::export!(Rows<Validate>);
