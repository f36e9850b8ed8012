use serac_sdk::testing::{Setup, Table};
use serac_sdk::{Decimal, Rows};

use crate::Validate;

serac_sdk::row! {
    struct Payment { id: i64, iban: Option<String>, amount: Option<Decimal<2>>, currency: Option<String> }
}

const IBAN: &str = "GB82WEST12345698765432";

fn payment(id: i64, iban: &str, cents: i128, currency: &str) -> Payment {
    Payment { id, iban: Some(iban.into()), amount: Some(Decimal(cents)), currency: Some(currency.into()) }
}

/// The target afterwards, and the reasons for rejects.
fn run(source: &[Payment], target: &[Payment]) -> (Vec<Payment>, Vec<String>) {
    let (source, mut target) = (Table::of(source).unwrap(), Table::of(target).unwrap());
    let setup = Setup::new(&source.fields(), &target.fields()).on("id").config(r#"{"currencies": ["GBP"]}"#);
    let rejects = setup.open::<Rows<Validate>>().unwrap().merge(&source, &mut target).unwrap();
    (target.read().unwrap(), rejects.into_iter().map(|(_, reason)| reason).collect())
}

#[test]
fn sound_payments_are_upserted_with_a_tidy_iban() {
    let source = [payment(1, "gb82 west 1234 5698 7654 32", 200, "GBP"), payment(2, IBAN, 1, "GBP")];
    let expected = vec![payment(1, IBAN, 200, "GBP"), source[1].clone()];
    assert_eq!(run(&source, &[payment(1, IBAN, 100, "GBP")]), (expected, vec![]));
}

#[test]
fn an_unsound_payment_changes_nothing_and_is_told_all_its_problems() {
    let stored = [payment(1, IBAN, 100, "GBP")];
    for (payment, reason) in [
        (payment(1, "GB82WEST12345698765423", 1, "GBP"), "the IBAN has wrong check digits"),
        (payment(1, "GB82WÉST12345698765432", 1, "GBP"), "the IBAN is malformed"),
        (payment(1, "GB82", 1, "GBP"), "the IBAN is malformed"),
        (payment(1, IBAN, 0, "USD"), "the amount is not positive; the currency is not accepted"),
        (
            Payment { id: 1, iban: None, amount: None, currency: None },
            "the IBAN is malformed; the amount is not positive; the currency is not accepted",
        ),
    ] {
        assert_eq!(run(&[payment], &stored), (stored.to_vec(), vec![reason.to_owned()]));
    }
}
