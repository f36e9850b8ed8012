//! Functions of text. Positions count characters from 1, or bytes for binary values.

use super::{Call, Definition, arrays};
use crate::expr::Expr;
use crate::types::Type;
use crate::types::coercion::Want::{self, *};
use crate::value::{Value, check_bytes};
use crate::{Error, Result};

const TEXT_OR_BINARY: Want = OneOf(&[Text, Binary]);

pub const FUNCTIONS: &[Definition] = &[
    ("upper ucase", |call| of_text(call, |text| text.to_uppercase())),
    ("lower lcase", |call| of_text(call, |text| text.to_lowercase())),
    ("initcap", |call| of_text(call, capitalised)),
    ("soundex", |call| of_text(call.expecting(0, Text)?, soundex)),
    ("quote", |call| of_text(call, |text| format!("'{}'", text.replace('\'', "\\'")))),
    ("length len char_length character_length", |call| {
        call.takes(&[TEXT_OR_BINARY])?.gives(Type::Int, |row| Ok(length(&row[0]).into()))
    }),
    ("octet_length", |call| call.takes(&[TEXT_OR_BINARY])?.gives(Type::Int, |row| Ok(row[0].bytes().len().into()))),
    ("bit_length", |call| call.takes(&[TEXT_OR_BINARY])?.gives(Type::Int, |row| Ok((row[0].bytes().len() * 8).into()))),
    ("ascii", |call| {
        call.takes(&[Text])?.gives(Type::Int, |row| Ok(row[0].text().chars().next().map_or(0, |c| c as i64).into()))
    }),
    ("char chr", |call| {
        call.takes(&[BigInt])?.gives(Type::String, |row| {
            let code = row[0].integer();
            Ok(if code < 0 { String::new() } else { char::from(code as u8).into() }.into())
        })
    }),
    ("concat ||", concat),
    ("concat_ws", concat_with_separator),
    ("substring substr", |call| {
        let call = call.takes_some(2, &[TEXT_OR_BINARY, Int, Int])?.defaulting(2, Expr::int(i32::MAX.into()));
        same_type(call, |row| Ok(substring(&row[0], row[1].integer(), row[2].integer())))
    }),
    ("left", |call| same_type(call.takes(&[TEXT_OR_BINARY, Int])?, |row| Ok(substring(&row[0], 1, row[1].integer())))),
    ("right", |call| {
        let count = |row: &[Value<'_>]| row[1].integer().max(0);
        same_type(call.takes(&[Text, Int])?, move |row| {
            Ok(substring(&row[0], -count(row), if count(row) == 0 { 0 } else { i32::MAX.into() }))
        })
    }),
    ("overlay", overlay),
    ("substring_index", |call| {
        same_type(call.takes(&[Text, Text, Int])?, |row| {
            Ok(before_nth(row[0].text(), row[1].text(), row[2].integer()).into())
        })
    }),
    ("split_part", |call| same_type(call.takes(&[Text, Text, Int])?, split_part)),
    ("trim ltrim rtrim", |mut call| {
        // With two arguments, these take the characters first.
        call.arguments.reverse();
        trim(call)
    }),
    ("btrim", trim),
    ("lpad rpad", pad),
    ("repeat", |call| same_type(call.takes(&[Text, Int])?, |row| repeat(row[0].text(), row[1].integer()))),
    ("space", |call| call.takes(&[Int])?.gives(Type::String, |row| repeat(" ", row[0].integer()))),
    ("replace", |call| {
        same_type(call.takes_some(2, &[Text, Text, Text])?.defaulting(2, Expr::text("")), |row| {
            let [text, old, new] = [0, 1, 2].map(|index| row[index].text());
            if old.is_empty() {
                return Ok(text.into());
            }
            if new.len() > old.len() {
                check_bytes(text.matches(old).count() as i128 * new.len() as i128)?;
            }
            Ok(text.replace(old, new).into())
        })
    }),
    ("translate", |call| {
        same_type(call.takes(&[Text, Text, Text])?, |row| {
            let translated = |c: char| match row[1].text().chars().position(|from| from == c) {
                Some(index) => row[2].text().chars().nth(index).filter(|to| *to != '\0'),
                None => Some(c),
            };
            Ok(row[0].text().chars().filter_map(translated).collect::<String>().into())
        })
    }),
    ("mask", mask),
    ("instr", |call| {
        call.takes(&[Text, Text])?.gives(Type::Int, |row| Ok(position(row[0].text(), row[1].text(), 1).into()))
    }),
    ("locate position", |call| {
        call.takes_some(2, &[Text, Text, Int])?.defaulting(2, Expr::int(1)).gives_for_all(Type::Int, |row| match row {
            [_, _, Value::Null] => Ok(Value::Integer(0)),
            [Value::Null, ..] | [_, Value::Null, _] => Ok(Value::Null),
            _ => Ok(position(row[1].text(), row[0].text(), row[2].integer()).into()),
        })
    }),
    ("find_in_set", |call| {
        call.takes(&[Text, Text])?.gives(Type::Int, |row| {
            Ok(row[1].text().split(',').position(|item| item == row[0].text()).map_or(0, |index| index + 1).into())
        })
    }),
    ("contains", |call| {
        test(call, |row| match row {
            [Value::Text(text), part] => text.contains(part.text()),
            _ => {
                row[1].bytes().is_empty()
                    || row[0].bytes().windows(row[1].bytes().len()).any(|part| part == row[1].bytes())
            }
        })
    }),
    ("startswith", |call| test(call, |row| row[0].bytes().starts_with(row[1].bytes()))),
    ("endswith", |call| test(call, |row| row[0].bytes().ends_with(row[1].bytes()))),
    ("elt", elt),
    ("levenshtein", |call| {
        call.takes_some(2, &[Text, Text, Int])?.gives(Type::Int, |row| {
            let distance = strsim::levenshtein(row[0].text(), row[1].text()) as i64;
            Ok(if row.get(2).is_some_and(|most| distance > most.integer()) { -1 } else { distance }.into())
        })
    }),
    ("luhn_check", |call| {
        call.takes(&[Text])?.gives(Type::Boolean, |row| {
            let digits = row[0].text().chars().rev().map(|c| c.to_digit(10).map(u64::from)).enumerate();
            let weighed = digits.map(|(index, digit)| digit.map(|digit| digit << (index % 2)));
            let sum: Option<u64> = weighed.map(|number| number.map(|number| number / 10 + number % 10)).sum();
            Ok((!row[0].text().is_empty() && sum.is_some_and(|sum| sum % 10 == 0)).into())
        })
    }),
];

fn of_text(call: Call<'_>, change: fn(&str) -> String) -> Result<Expr> {
    call.takes(&[Text])?.gives(Type::String, move |row| Ok(change(row[0].text()).into()))
}

fn same_type(
    call: Call<'_>,
    kernel: impl for<'a> Fn(&'a [Value<'a>]) -> Result<Value<'a>> + Send + Sync + 'static,
) -> Result<Expr> {
    let result = call.type_of(0);
    call.gives(result, kernel)
}

/// Binary if all these arguments are, and otherwise text.
fn kind_of(call: &Call<'_>, indexes: impl IntoIterator<Item = usize>) -> Want {
    let mut types = indexes.into_iter().filter(|index| *index < call.len()).map(|index| call.type_of(index)).peekable();
    let has_some = types.peek().is_some();
    if has_some && types.all(|own| matches!(own, Type::Binary | Type::Fixed(_))) { Binary } else { Text }
}

fn test(call: Call<'_>, holds: fn(&[Value<'_>]) -> bool) -> Result<Expr> {
    let kind = kind_of(&call, 0..2);
    call.takes(&[kind, kind])?.gives(Type::Boolean, move |row| Ok(holds(row).into()))
}

fn length(value: &Value<'_>) -> usize {
    if let Value::Text(text) = value { text.chars().count() } else { value.bytes().len() }
}

/// The byte at which a character begins, or the end.
fn offset(value: &Value<'_>, start: usize, characters: usize) -> usize {
    let end = value.bytes().len();
    let Value::Text(text) = value else { return start.saturating_add(characters).min(end) };
    text[start..].char_indices().nth(characters).map_or(end, |(offset, _)| start + offset)
}

fn substring<'a>(value: &'a Value<'a>, position: i64, count: i64) -> Value<'a> {
    let first = if position < 0 { length(value) as i64 + position } else { (position - 1).max(0) };
    let start = offset(value, 0, first.max(0) as usize);
    let end = offset(value, start, (count + first.min(0)).max(0) as usize);
    if let Value::Text(text) = value { text[start..end].into() } else { value.bytes()[start..end].into() }
}

/// The builder takes bytes for text, and checks them.
fn joined<'a>(parts: &[Value<'_>]) -> Value<'a> {
    let mut bytes = Vec::with_capacity(parts.iter().map(|part| part.bytes().len()).sum());
    parts.iter().for_each(|part| bytes.extend_from_slice(part.bytes()));
    bytes.into()
}

fn concat(call: Call<'_>) -> Result<Expr> {
    if Array.accepts(&call.type_of(0)) {
        return arrays::concat(call);
    }
    let kind = kind_of(&call, 0..call.len());
    let result = if kind == Binary { Type::Binary } else { Type::String };
    call.takes_many(0, &[kind])?.gives(result, |row| Ok(joined(row)))
}

fn concat_with_separator(call: Call<'_>) -> Result<Expr> {
    let mut call = call.counted(1..)?.converting(0, Text)?;
    for index in 1..call.len() {
        call = match call.type_of(index) {
            Type::Array(element) if !element.is_nested() => call.casting(index, &Type::array(Type::String)),
            _ => call.converting(index, Text)?,
        };
    }
    call.gives_for_all(Type::String, |row| {
        let parts = row[1..]
            .iter()
            .flat_map(|part| if let Value::List(items) = part { items } else { std::slice::from_ref(part) });
        let parts: Vec<_> = parts.filter_map(Value::present).map(Value::text).collect();
        check_bytes(parts.len() as i128 * row[0].text().len() as i128)?;
        Ok(row[0].present().map(|separator| parts.join(separator.text())).into())
    })
}

fn overlay(call: Call<'_>) -> Result<Expr> {
    let call = call.takes_some(3, &[TEXT_OR_BINARY, TEXT_OR_BINARY, Int, Int])?.defaulting(3, Expr::int(-1));
    if call.type_of(0) != call.type_of(1) {
        return Err(call.mismatch());
    }
    same_type(call, |row| {
        let position = row[2].integer();
        let count = if row[3].integer() < 0 { length(&row[1]) as i64 } else { row[3].integer() };
        let before = substring(&row[0], 1, Type::Int.wrapped(position - 1));
        let after = substring(&row[0], Type::Int.wrapped(position + count), i32::MAX.into());
        Ok(joined(&[before, row[1].clone(), after]))
    })
}

/// Delimiters may overlap.
fn before_nth<'a>(text: &'a str, delimiter: &str, count: i64) -> &'a str {
    if delimiter.is_empty() || count == 0 {
        return "";
    }
    let mut starts = text.char_indices().map(|(start, _)| start).filter(|start| text[*start..].starts_with(delimiter));
    match count.unsigned_abs() as usize - 1 {
        skipped if count > 0 => starts.nth(skipped).map_or(text, |start| &text[..start]),
        skipped => starts.nth_back(skipped).map_or(text, |start| &text[start + delimiter.len()..]),
    }
}

fn split_part<'a>(row: &'a [Value<'a>]) -> Result<Value<'a>> {
    let parts: Vec<_> = match row[1].text() {
        "" => vec![row[0].text()],
        delimiter => row[0].text().split(delimiter).collect(),
    };
    let index = arrays::index_of(row[2].integer(), parts.len())?;
    Ok(index.map_or("", |index| parts[index]).into())
}

fn trim(call: Call<'_>) -> Result<Expr> {
    let trims_start = call.name != "rtrim";
    let trims_end = call.name != "ltrim";
    same_type(call.takes_some(1, &[Text, Text])?.defaulting(1, Expr::text(" ")), move |row| {
        let is_trimmed = |c: char| row[1].text().contains(c);
        let text = if trims_start { row[0].text().trim_start_matches(is_trimmed) } else { row[0].text() };
        Ok(if trims_end { text.trim_end_matches(is_trimmed) } else { text }.into())
    })
}

fn pad(call: Call<'_>) -> Result<Expr> {
    let kind = kind_of(&call, [0, 2]);
    let filler = if kind == Binary { Expr::literal(vec![0], Type::Binary) } else { Expr::text(" ") };
    let is_left = call.name == "lpad";
    same_type(call.takes_some(2, &[kind, Int, kind])?.defaulting(2, filler), move |row| {
        let lacking = row[1].integer() - length(&row[0]) as i64;
        let width = length(&row[2]) as i64;
        if lacking <= 0 || width == 0 {
            return Ok(substring(&row[0], 1, row[1].integer()));
        }
        check_bytes(i128::from(lacking / width) * row[2].bytes().len() as i128)?;
        let whole = row[2].bytes().repeat((lacking / width) as usize).into();
        let mut parts = [row[0].clone(), whole, substring(&row[2], 1, lacking % width)];
        parts.rotate_left(usize::from(is_left));
        Ok(joined(&parts))
    })
}

fn repeat(text: &str, count: i64) -> Result<Value<'static>> {
    check_bytes(text.len() as i128 * i128::from(count))?;
    Ok(text.repeat(count.max(0) as usize).into())
}

fn position(text: &str, part: &str, from: i64) -> usize {
    if from < 1 || part.is_empty() {
        return usize::from(from >= 1);
    }
    let start = offset(&text.into(), 0, from as usize - 1);
    text[start..].find(part).map_or(0, |found| text[..start + found].chars().count() + 1)
}

fn elt(call: Call<'_>) -> Result<Expr> {
    let kind = kind_of(&call, 1..call.len());
    let call = call.takes_many(2, &[Int, kind])?;
    let result = call.type_of(1);
    call.gives_for_all(result, |row| match row[0].present().map(Value::integer) {
        Some(number) if (1..row.len() as i64).contains(&number) => Ok(row[number as usize].clone()),
        Some(number) => Err(Error::bad_value(format!("`elt` has no choice {number}"))),
        None => Ok(Value::Null),
    })
}

fn mask(call: Call<'_>) -> Result<Expr> {
    let mut call = call.expects(1, &[Text; 5])?;
    for (index, default) in
        [(1, Expr::text("X")), (2, Expr::text("x")), (3, Expr::text("n")), (4, Expr::null(Type::String))]
    {
        call = call.defaulting(index, default);
        if call.constant(index)?.present().is_some_and(|mask| length(mask) != 1) {
            return Err(call.invalid(format!("needs argument {} to be one character", index + 1)));
        }
    }
    call.gives_for_all(Type::String, |row| {
        let masked = |c: char| {
            let class = [c.is_uppercase(), c.is_lowercase(), c.is_numeric()].into_iter().position(|is_in| is_in);
            let mask = row[1 + class.filter(|_| c.len_utf16() == 1).unwrap_or(3)].text().chars().next();
            // Java masks each half of a character that takes two.
            std::iter::repeat_n(mask.unwrap_or(c), mask.map_or(1, |_| c.len_utf16()))
        };
        Ok(row[0].present().map(|text| text.text().chars().flat_map(masked).collect::<String>()).into())
    })
}

fn capitalised(text: &str) -> String {
    let word = |word: &str| {
        let Some(first) = word.chars().next() else { return String::new() };
        // A final sigma depends on the letters before it, so the word is lowered as a whole.
        let rest: String = word.to_lowercase().chars().skip(first.to_lowercase().len()).collect();
        title_case(first) + &rest
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn title_case(letter: char) -> String {
    match letter {
        // Each of these is two letters in one, and has a form with only the first in upper case.
        'Ǆ'..='ǆ' => "ǅ".into(),
        'Ǉ'..='ǉ' => "ǈ".into(),
        'Ǌ'..='ǌ' => "ǋ".into(),
        'Ǳ'..='ǳ' => "ǲ".into(),
        // Georgian has capitals, but begins no word with one.
        'ა'..='ჿ' => letter.into(),
        _ => {
            let mut upper = letter.to_uppercase();
            upper.next().into_iter().chain(upper.flat_map(char::to_lowercase)).collect()
        }
    }
}

fn soundex(text: &str) -> String {
    // A vowel is 0, and parts equal codes. `H` and `W` are 7, and do not.
    const CODES: &[u8; 26] = b"01230127022455012623017202";
    let code =
        |byte: u8| if byte.is_ascii_alphabetic() { CODES[usize::from(byte.to_ascii_uppercase() - b'A')] } else { b'0' };
    let Some(first) = text.bytes().next().filter(u8::is_ascii_alphabetic) else { return text.into() };
    let mut codes: Vec<_> =
        [code(first)].into_iter().chain(text.bytes().skip(1).map(code).filter(|code| *code != b'7')).collect();
    codes.dedup();
    let digits = codes.into_iter().skip(1).filter(|code| *code != b'0').chain([b'0'; 3]);
    [first.to_ascii_uppercase()].into_iter().chain(digits).take(4).map(char::from).collect()
}
