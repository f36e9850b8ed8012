use std::fmt::Debug;
use std::num::ParseIntError;

use crate::testing::{Table, call};
use crate::typed::tests::everything;
use crate::*;

const NO_ARGUMENTS: [Value<'_>; 0] = [];

fn pad(text: &str, width: Option<i32>) -> String {
    format!("{text:.>width$}", width = width.unwrap_or(3) as usize)
}

fn r#match(digits: &str) -> Result<i64, ParseIntError> {
    digits.parse()
}

mod clock {
    pub(super) fn noon() -> crate::Time {
        crate::Time(43_200_000_000)
    }
}

#[test]
fn a_signature_follows_from_the_rust_types() {
    let pad = function!(pad);
    assert_eq!(pad.parameters, [Field::required("arg1", Type::String), Field::optional("arg2", Type::Int)]);
    assert_eq!(pad.returns, Field::required("result", Type::String));
    assert_eq!(function!(r#match).returns, Field::required("result", Type::Long));
}

#[test]
fn a_function_has_its_rust_name_unless_it_is_given_another() {
    let functions = [function!(pad), function!(r#match), function!(clock::noon), function!(clock::noon as "midday")];
    assert_eq!(functions.each_ref().map(Function::name), ["pad", "match", "noon", "midday"]);
}

#[test]
fn a_null_gives_null_unless_its_parameter_is_an_option() {
    let rows = [["a".into(), Value::Int(2)], [Value::Null, Value::Int(2)], ["b".into(), Value::Null]];
    assert_eq!(call(&function!(pad), &rows), Ok(vec![Some(String::from(".a")), None, Some("..b".into())]));
}

#[test]
fn a_function_without_parameters_gives_a_value_for_each_row() {
    assert_eq!(call(&function!(clock::noon), &[NO_ARGUMENTS; 3]), Ok(vec![clock::noon(); 3]));
}

#[test]
fn an_error_fails_the_batch_with_its_message() {
    let outcome = call::<i64>(&function!(r#match), &[["1".into()], ["x".into()]]);
    assert_eq!(outcome, Err(Error::new("invalid digit found in string")));
}

#[test]
fn a_result_may_borrow_from_an_argument() {
    fn first_word(text: Option<&str>) -> Option<&str> {
        text?.split_whitespace().next()
    }
    fn tail(bytes: &[u8]) -> &[u8] {
        &bytes[1..]
    }
    let rows = [["é b".into()], [Value::Null], [" ".into()]];
    assert_eq!(call(&function!(first_word), &rows), Ok(vec![Some(String::from("é")), None, None]));
    assert_eq!(call(&function!(tail), &[[Value::Binary(b"abc")]]), Ok(vec![b"bc".to_vec()]));
}

#[test]
fn a_value_of_every_type_comes_back_as_it_went_in() {
    fn check<T: Cell + Debug + PartialEq + 'static>(make: impl Fn(i32) -> T) {
        // The first NULL comes after a whole byte of validity bits.
        let values: Vec<_> = (0..20).map(|n| (n % 10 != 8).then(|| make(n))).collect();
        let mut array = ArrayBuf::new(&<Option<T> as Cell>::field("value"));
        values.iter().for_each(|value| value.push_to(&mut array).unwrap());
        let rows: Vec<_> = array.as_array().iter().map(|value| [value]).collect();

        let required: fn(T) -> T = |value| value;
        let optional: fn(Option<T>) -> Option<T> = |value| value;
        for function in [plain(required), plain(optional)] {
            assert_eq!(call::<Option<T>>(&function, &rows).unwrap(), values);
        }
    }
    fn plain<T: Cell + 'static>(echo: fn(T) -> T) -> Function {
        let field = T::field("value");
        let call = move |arguments: &Arguments, results: &mut ArrayBuf| raw::Callable::call(&echo, arguments, results);
        Function::new("echo", vec![field.clone()], field, call)
    }
    macro_rules! check_members {
        ($($member:ident)*) => { $(check(|n| everything(n).$member);)* };
    }
    check_members!(boolean int float double decimal date time timestamp timestamptz timestamp_ns timestamptz_ns);
    check_members!(r#type uuid binary list map pairs);
    check(|n| i64::from(n) << 40);
    check(everything);
}

#[test]
fn a_result_outside_its_type_is_refused() {
    fn midnight() -> Time {
        Time(86_400_000_000)
    }
    fn vast() -> Decimal<0> {
        Decimal(i128::MAX)
    }
    let error = call::<Time>(&function!(midnight), &[NO_ARGUMENTS]).unwrap_err();
    assert_eq!(error.to_string(), "`result` needs a time within a day");
    let error = call::<Decimal<0>>(&function!(vast), &[NO_ARGUMENTS]).unwrap_err();
    assert!(error.to_string().starts_with("`result` is of type decimal(38,0), and cannot hold"), "{error}");
}

#[test]
fn nested_arguments_come_from_a_table() {
    row! {
        struct Point { x: i32, y: i32 }
        struct Path { points: Vec<Point> }
    }
    fn last(mut points: Vec<Point>) -> Option<Point> {
        points.pop()
    }
    let points = vec![Point { x: 1, y: 2 }, Point { x: 3, y: 4 }];
    let paths = Table::of(&[Path { points }, Path { points: Vec::new() }]).unwrap();
    assert_eq!(call(&function!(last), &paths.rows()), Ok(vec![Some(Point { x: 3, y: 4 }), None]));
}

#[test]
fn a_batch_function_must_give_a_value_for_each_row() {
    struct Positives;

    impl BatchFunction for Positives {
        fn parameters(&self) -> Vec<Field> {
            vec![Field::required("n", Type::Long)]
        }

        fn returns(&self) -> Field {
            Field::required("n", Type::Long)
        }

        fn call(&self, arguments: &Arguments, results: &mut ArrayBuf) -> Result<()> {
            arguments.column(0).typed::<i64>()?.iter().filter(|n| *n > Some(0)).try_for_each(|n| results.push(n))
        }
    }
    let positives = function!(Positives as "positives");
    assert_eq!(call(&positives, &[[Value::Null], [Value::Int(2)]]), Ok(vec![None, Some(2i64)]));
    let outcome = call::<i64>(&positives, &[[Value::Long(1)], [Value::Long(-1)]]);
    assert_eq!(outcome, Err(Error::new("`positives` gave 1 values for 2 rows")));
}
