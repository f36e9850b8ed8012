use crate::testing::{Action, Row, Setup, Table};
use crate::*;

/// Inserts each row, writing the source's `v` to the target's `V` as many times as the config says.
struct Echo {
    from: Input,
    to: Output,
    pushes: usize,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    pushes: Option<usize>,
}

impl Task for Echo {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let mut plan = Plan::new();
        let from = plan.read(context.source().column("v")?);
        let to = plan.write(context.target().column("V")?)?;
        Ok((Self { from, to, pushes: context.config::<Config>()?.pushes.unwrap_or(1) }, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let mut actions = Actions::new(batch);
        for row in batch.groups().map(|group| group.end - 1) {
            actions.insert(row, Fill::Write);
            (0..self.pushes).try_for_each(|_| actions.push(self.to, batch.column(self.from).value(row)))?;
        }
        Ok(actions)
    }
}

fn setup(data_type: Type) -> Setup {
    let fields = [Field::optional("v", data_type)];
    Setup::new(&fields, &fields)
}

fn open_error(setup: Setup) -> String {
    setup.open::<Echo>().err().unwrap().to_string()
}

fn point() -> Type {
    let tags = Type::List(Box::new(Field::required("element", Type::String)));
    Type::Struct(vec![Field::optional("tags", tags), Field::required("x", Type::Int)])
}

fn push_point(array: &mut ArrayBuf, tags: &[&str], x: Option<i32>) -> Result<()> {
    array.push_struct(|fields| {
        fields[0].push_list(|elements| tags.iter().try_for_each(|tag| elements.push(*tag)))?;
        fields[1].push(x)
    })
}

#[test]
fn a_value_of_every_type_comes_back_as_it_went_in() {
    let mut points = ArrayBuf::new(&Field::optional("value", point()));
    push_point(&mut points, &["a", "b"], Some(1)).unwrap();
    points.push(Value::Null).unwrap();
    let mut keys = ArrayBuf::new(&Field::required("key", Type::Long));
    [7i64, 8].into_iter().try_for_each(|key| keys.push(key)).unwrap();
    let (keys, points) = (keys.as_array(), points.as_array());

    for (data_type, value) in [
        (Type::Boolean, Value::Boolean(true)),
        (Type::Int, Value::Int(-1)),
        (Type::Long, Value::Long(i64::MIN)),
        (Type::Float, Value::Float(1.5)),
        (Type::Double, Value::Double(-2.5)),
        (Type::Decimal { precision: 5, scale: 2 }, Value::Decimal { unscaled: -99_999, scale: 2 }),
        (Type::Date, Value::Date(-3)),
        (Type::Time, Value::Time(4)),
        (Type::Timestamp, Value::Timestamp(5)),
        (Type::TimestampTz, Value::TimestampTz(6)),
        (Type::TimestampNs, Value::TimestampNs(7)),
        (Type::TimestampTzNs, Value::TimestampTzNs(8)),
        (Type::String, Value::String("né")),
        (Type::Uuid, Value::Uuid([9; 16])),
        (Type::Fixed(3), Value::Binary(b"abc")),
        (Type::Binary, Value::Binary(b"\xff")),
        (point(), points.value(0)),
        (Type::List(Box::new(points.field().clone())), Value::List(points)),
        (Type::Map(Box::new([keys.field().clone(), points.field().clone()])), Value::Map { keys, values: points }),
    ] {
        // The first NULL comes after a whole byte of validity bits.
        let values: Vec<_> = (0..20).map(|row| if row % 10 == 9 { Value::Null } else { value }).collect();
        let rows: Vec<_> = values.iter().map(|value| Row::unmatched(&[*value])).collect();
        let answer = setup(data_type).open::<Echo>().unwrap().apply(&rows).unwrap();
        assert_eq!(answer.written("v").unwrap().iter().collect::<Vec<_>>(), values);
    }
}

#[test]
fn a_value_that_does_not_fit_is_refused() {
    let decimal = Type::Decimal { precision: 3, scale: 1 };
    for (data_type, value, problem) in [
        (Type::Int, Value::Null, "is required"),
        (Type::Int, Value::Long(1), "is of type int, and cannot hold this long"),
        (Type::Timestamp, Value::TimestampTz(1), "cannot hold this timestamptz"),
        (Type::Time, Value::Time(86_400_000_000), "within a day"),
        (Type::Fixed(2), Value::Binary(b"abc"), "value of 3 bytes"),
        (decimal.clone(), Value::Decimal { unscaled: -1000, scale: 1 }, "-1000 at scale 1"),
        (decimal, Value::Decimal { unscaled: 1, scale: 2 }, "1 at scale 2"),
    ] {
        let error = ArrayBuf::new(&Field::required("v", data_type)).push(value).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn a_failed_nested_push_leaves_nothing_behind() {
    let field = Field::optional("v", point());
    let (mut array, mut expected) = (ArrayBuf::new(&field), ArrayBuf::new(&field));
    for x in 0..10 {
        push_point(&mut array, &["lost"], None).unwrap_err();
        array.push_struct(|fields| fields[0].push(Value::Null)).unwrap_err();
        push_point(&mut array, &["kept"], Some(x)).unwrap();
        push_point(&mut expected, &["kept"], Some(x)).unwrap();
    }
    assert_eq!(array.as_array(), expected.as_array());
}

#[test]
fn a_typed_view_checks_the_type_and_shows_nulls() {
    let mut array = ArrayBuf::new(&Field::optional("v", Type::Long));
    [Some(1), None].into_iter().try_for_each(|value| array.push(value)).unwrap();
    assert_eq!(array.as_array().typed::<i64>().unwrap().iter().collect::<Vec<_>>(), [Some(1), None]);
    let error = array.as_array().typed::<&str>().unwrap_err();
    assert_eq!(error.to_string(), "`v` is of type long, which cannot be read as &str");
}

#[test]
fn repeats_come_in_groups() {
    let row = Row::unmatched(&[Value::Int(1)]);
    let rows = [row.clone(), row.clone().repeat(), row.clone(), row.clone(), row.repeat()];
    let answer = setup(Type::Int).open::<Echo>().unwrap().apply(&rows).unwrap();
    assert_eq!(answer.actions(), [1, 2, 4].map(|row| Action::Insert(row, Fill::Write)));
}

#[test]
fn a_written_column_needs_one_value_for_each_write() {
    let mut task = setup(Type::Int).config(r#"{"pushes": 2}"#).open::<Echo>().unwrap();
    let error = task.apply(&[Row::unmatched(&[Value::Int(1)])]).unwrap_err();
    assert_eq!(error.to_string(), "1 actions write, but `v` was given 2 values");
}

#[test]
fn letter_case_counts_only_when_the_task_says_so() {
    assert_eq!(open_error(setup(Type::Int).case_sensitive()), "the target has no column `V`; its columns are: v");
    let both = [Field::optional("v", Type::Int), Field::optional("V", Type::Int)];
    assert!(open_error(Setup::new(&both, &both)).contains("could mean the source column `v` or `V`"));
    assert!(Setup::new(&both, &both).case_sensitive().open::<Echo>().is_ok());
}

#[test]
fn a_config_error_names_the_key() {
    let error = open_error(setup(Type::Int).config(r#"{"push": 1}"#));
    assert_eq!(error, "invalid config: unknown field `push`, expected `pushes`");
}

#[test]
fn a_type_from_a_later_host_matters_only_in_a_column_that_is_read() {
    let variant = Type::Other("variant".into());
    let fields = [Field::optional("v", Type::Int), Field::optional("later", variant.clone())];
    assert!(Setup::new(&fields, &fields).open::<Echo>().unwrap().apply(&[]).is_ok());
    let error = setup(variant).open::<Echo>().unwrap().apply(&[]).unwrap_err();
    assert_eq!(error.to_string(), "`v` is of type variant, which needs a newer SDK");
}

/// Does what its config says with each row, which is a target row whose `v` is 1.
struct Sweep(Deed);

#[derive(serde::Deserialize)]
enum Deed {
    Delete,
    Copy,
    Reject,
    Count(Vec<(String, u64)>),
}

impl Task for Sweep {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let mut plan = Plan::new();
        plan.take_unmatched_target();
        plan.filter_target(context.target().column("v")?, 1)?;
        Ok((Self(context.config()?), plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let mut actions = Actions::new(batch);
        for row in batch.rows() {
            assert!(batch.has_target(row) && !batch.has_source(row));
            match &self.0 {
                Deed::Delete => actions.delete(row),
                Deed::Copy => actions.update(row, Fill::Copy),
                Deed::Reject => actions.reject(row, "no"),
                Deed::Count(counts) => counts.iter().for_each(|(name, amount)| actions.count(name, *amount)),
            }
        }
        Ok(actions)
    }
}

fn sweep(deed: serde_json::Value) -> Result<Table> {
    let source = Table::new(&[Field::optional("v", Type::Int)]);
    let mut target = source.clone();
    [1, 2, 1].into_iter().try_for_each(|v| target.push(&[v.into()]))?;
    setup(Type::Int).on("v").config(&deed.to_string()).open::<Sweep>()?.merge(&source, &mut target)?;
    Ok(target)
}

#[test]
fn a_filter_keeps_target_rows_from_counting_as_unmatched() {
    assert_eq!(sweep("Delete".into()).unwrap().rows(), [[Value::Int(2)]]);
}

#[test]
fn a_row_without_a_source_can_be_neither_copied_nor_rejected() {
    for deed in ["Copy", "Reject"] {
        let error = sweep(deed.into()).unwrap_err();
        assert!(error.to_string().contains("copies or rejects"), "{error}");
    }
}

#[test]
fn the_harness_refuses_the_counters_that_a_run_refuses() {
    let count = |counts: Vec<(String, u64)>| sweep(serde_json::json!({ "Count": counts }));
    let numbered = |names| (0..names).map(|number| (format!("n_{number}"), 1)).collect();
    count(numbered(32)).unwrap();
    count(vec![("n".repeat(64), 0)]).unwrap();
    for (counts, problem) in [
        (numbered(33), "may have 32 counters"),
        (vec![("n".repeat(65), 1)], "cannot name a counter"),
        (vec![("camelCase".into(), 1)], "cannot name a counter"),
        (vec![("_n".into(), 1)], "cannot name a counter"),
        (vec![("n".into(), 1 << 62)], "above 2^63 - 1"),
        (vec![("n".into(), 1 << 63)], "above 2^63 - 1"),
    ] {
        let error = count(counts).unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}
