use serac_sdk::Rows;
use serac_sdk::testing::{Setup, Table};

use crate::Mask;

serac_sdk::row! {
    struct Source { id: i64, email: String, consent: Option<bool>, body: String }
    struct Target { id: i64, customer: String, body: String }
}

/// The start of the HMAC-SHA256 of `ines@example.com`, as Python's `hmac` gives it.
const INES: &str = "5418e68397d0133f";

fn masked(secret: &str, consent: Option<bool>, body: &str) -> serac_sdk::Result<Vec<Target>> {
    let source = Table::of(&[Source { id: 7, email: " Ines@Example.com".into(), consent, body: body.into() }])?;
    let mut target = Table::of::<Target>(&[])?;
    let setup = Setup::new(&source.fields(), &target.fields()).config(&format!(r#"{{"secret": "{secret}"}}"#));
    setup.open::<Rows<Mask>>()?.merge(&source, &mut target)?;
    target.read()
}

#[test]
fn an_address_has_one_pseudonym_in_its_column_and_in_text() {
    let rows = masked("for this example only", Some(true), "Write to <INES@example.com>, or ines@example.com.");
    let body = format!("Write to <[email {INES}]>, or [email {INES}].");
    assert_eq!(rows.unwrap(), [Target { id: 7, customer: INES.into(), body }]);
}

#[test]
fn only_numbers_that_could_be_cards_are_removed() {
    for (body, expected) in [
        ("née 4111 1111 1111 1111 123, 378282246310005", "née [card] 123, [card]"),
        ("no.4111-1111-1111-1111", "no.[card]"),
        ("order 4111111111111112 @ 10.50", "order 4111111111111112 @ 10.50"),
    ] {
        assert_eq!(masked("for this example only", Some(true), body).unwrap()[0].body, expected);
    }
}

#[test]
fn a_ticket_without_consent_is_left_out() {
    for consent in [Some(false), None] {
        assert_eq!(masked("for this example only", consent, "Hello").unwrap(), []);
    }
}

#[test]
fn a_short_secret_is_refused() {
    assert_eq!(masked("1234", None, "").unwrap_err().to_string(), "the secret must have 16 bytes or more");
}
