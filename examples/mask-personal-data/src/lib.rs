//! Copies support tickets to a table for analysts, without the email addresses and card numbers in them.

mod find;

#[cfg(test)]
mod tests;

use hmac::{Hmac, Mac};
use serac_sdk::{Context, Error, Plan, Result, RowActions, RowTask, Rows};
use sha2::Sha256;

const SHORTEST_SECRET: usize = 16;

serac_sdk::row! {
    struct Ticket { email: Option<String>, consent: Option<bool>, body: Option<String> }
    struct Masked { customer: Option<String>, body: Option<String> }
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    secret: String,
}

struct Mask(Hmac<Sha256>);

impl RowTask for Mask {
    type Source = Ticket;
    type Target = ();
    type Written = Masked;

    fn open(context: &Context, plan: &mut Plan) -> Result<Self> {
        // Not `copy_by_name`, which would let through any column that both tables gain later.
        plan.copy(context.source().column("id")?, context.target().column("id")?)?;
        let Config { secret } = context.config()?;
        match Hmac::new_from_slice(secret.as_bytes()) {
            Ok(keyed) if secret.len() >= SHORTEST_SECRET => Ok(Self(keyed)),
            _ => Err(Error::new(format!("the secret must have {SHORTEST_SECRET} bytes or more"))),
        }
    }

    fn apply(&self, ticket: Ticket, _: Option<()>, row: RowActions<Masked>) -> Result<()> {
        if ticket.consent != Some(true) {
            return Ok(());
        }
        let customer = ticket.email.map(|email| self.pseudonym(&email));
        row.insert(Masked { customer, body: ticket.body.map(|body| self.scrub(&body)) })
    }
}

impl Mask {
    /// Keyed, since anyone could find an address from its plain hash by trying known ones.
    fn pseudonym(&self, email: &str) -> String {
        let digest = self.0.clone().chain_update(email.trim().to_lowercase()).finalize().into_bytes();
        digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect()
    }

    fn scrub(&self, text: &str) -> String {
        let mut clean = String::new();
        let mut rest = text;
        let mut previous = ' ';
        while let Some(next) = rest.chars().next() {
            let found = if let Some(email) = find::email(previous, rest) {
                clean += &format!("[email {}]", self.pseudonym(email));
                email
            } else if let Some(card) = find::card(previous, rest) {
                clean += "[card]";
                card
            } else {
                clean.push(next);
                &rest[..next.len_utf8()]
            };
            previous = found.chars().next_back().unwrap_or(next);
            rest = &rest[found.len()..];
        }
        clean
    }
}

serac_sdk::export!(Rows<Mask>);
