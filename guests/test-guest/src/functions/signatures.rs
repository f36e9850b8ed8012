//! Each mode takes the sound signatures, whose first is that of `add`, and breaks one rule in them.

use serac_sdk::raw;

use crate::unruly::misbehave;

const VERY_DEEP: usize = 100_000;
const VERY_MANY: usize = 100_000;

pub(super) fn spoil(mode: &str, signatures: &mut Vec<raw::Signature>) -> Result<(), String> {
    let add = &mut signatures[0];
    let unknown_option = ("from-the-future".into(), "true".into());
    match mode {
        "duplicate-name" => signatures[1].name = "ADD".into(),
        "bad-name" => add.name = "add; --".into(),
        "empty-name" => add.name.clear(),
        "long-name" => add.name = "a".repeat(129),
        "unknown-type" => add.parameters[0].type_name = "quaternion".into(),
        "bad-decimal" => add.returns[0].type_name = "decimal(99,1)".into(),
        "huge-fixed" => add.returns[0].type_name = format!("fixed[{}]", u64::MAX),
        "missing-children" => add.returns = vec![field("struct", u32::MAX), field("long", 0)],
        "primitive-with-child" => add.returns = vec![field("long", 1), field("long", 0)],
        "list-of-two" => add.returns = vec![field("list", 2), field("long", 0), field("long", 0)],
        "map-of-one" => add.returns = vec![field("map", 1), field("long", 0)],
        "deep-nesting" => add.returns = [vec![field("list", 1); VERY_DEEP], vec![field("long", 0)]].concat(),
        "no-result" => add.returns.clear(),
        "two-results" => add.returns.push(field("long", 0)),
        "unknown-option" => add.options.push(unknown_option),
        "unknown-field-option" => add.parameters[0].options.push(unknown_option),
        "no-functions" => signatures.clear(),
        "many-functions" => {
            let renamed = |number| raw::Signature { name: format!("add_{number}"), ..add.clone() };
            *signatures = (0..VERY_MANY).map(renamed).collect();
        }
        deed => misbehave(deed, None).map_err(|error| error.to_string())?,
    }
    Ok(())
}

fn field(type_name: &str, children: u32) -> raw::Field {
    raw::Field { name: "result".into(), type_name: type_name.into(), required: false, children, options: Vec::new() }
}
