use std::collections::BTreeMap;
use std::marker::PhantomData;

use crate::testing::{Row, Setup, Table};
use crate::*;

row! {
    pub(crate) struct Everything {
        pub boolean: bool,
        pub int: i32,
        pub long: Option<i64>,
        pub float: f32,
        pub double: f64,
        pub decimal: Decimal<2>,
        pub date: Date,
        pub time: Time,
        pub timestamp: Timestamp,
        pub timestamptz: TimestampTz,
        pub timestamp_ns: TimestampNs,
        pub timestamptz_ns: TimestampTzNs,
        pub r#type: String,
        pub uuid: Uuid,
        pub binary as "Some Bytes": Vec<u8>,
        pub list: Vec<Option<Stock>>,
        pub map: BTreeMap<String, Vec<i32>>,
        pub pairs: Vec<(f64, Option<bool>)>,
    }
    pub(crate) struct Stock { id: i64, count: i64 }
    struct Count { count: i64 }
    struct Nested { stock: Stock }
}

pub(crate) fn everything(n: i32) -> Everything {
    let long = i64::from(n);
    Everything {
        boolean: n % 2 == 0,
        int: n,
        long: (n % 3 != 0).then_some(long << 40),
        float: n as f32 / 2.0,
        double: f64::from(n) / 3.0,
        decimal: Decimal(-i128::from(n)),
        date: Date(-n),
        time: Time(long),
        timestamp: Timestamp(long + 1),
        timestamptz: TimestampTz(long + 2),
        timestamp_ns: TimestampNs(long + 3),
        timestamptz_ns: TimestampTzNs(long + 4),
        r#type: "é".repeat(n as usize % 3),
        uuid: Uuid([n as u8; 16]),
        binary: vec![n as u8; n as usize % 4],
        list: (0..long % 4).map(|id| (id != 1).then_some(Stock { id, count: long })).collect(),
        map: (0..n % 3).map(|key| (key.to_string(), vec![key, n])).collect(),
        pairs: vec![(0.5, None), (f64::from(n), Some(true))],
    }
}

struct Echo<R>(PhantomData<R>);

impl<R: TypedRow + 'static> RowTask for Echo<R> {
    type Source = R;
    type Target = ();
    type Written = R;

    fn open(_: &Context, _: &mut Plan) -> Result<Self> {
        Ok(Self(PhantomData))
    }

    fn apply(&self, source: R, _: Option<()>, row: RowActions<R>) -> Result<()> {
        row.insert(source).or_else(|error| row.reject(error.to_string()))
    }
}

fn setup(source: &Table, target: &Table) -> Setup {
    Setup::new(&source.fields(), &target.fields())
}

fn stock(rows: &[(i64, i64)]) -> Table {
    Table::of(&rows.iter().map(|&(id, count)| Stock { id, count }).collect::<Vec<_>>()).unwrap()
}

#[test]
fn structs_of_every_type_come_back_as_they_went_in() {
    let rows: Vec<_> = (0..12).map(everything).collect();
    let (source, mut target) = (Table::of(&rows).unwrap(), Table::of::<Everything>(&[]).unwrap());
    assert_eq!([12, 14].map(|column| source.fields()[column].name().to_owned()), ["type", "Some Bytes"]);
    assert_eq!(
        setup(&source, &target).open::<Rows<Echo<Everything>>>().unwrap().merge(&source, &mut target),
        Ok(vec![])
    );
    assert_eq!(target.read::<Everything>().unwrap(), rows);
}

#[test]
fn a_struct_that_does_not_fit_the_tables_is_refused_at_open() {
    fn error<R: TypedRow + 'static>(name: &str, data_type: Type) -> String {
        let fields = [Field::optional(name, data_type)];
        Setup::new(&fields, &fields).open::<Rows<Echo<R>>>().err().unwrap().to_string()
    }
    row! {
        struct Price { price: Decimal<2> }
        struct Twice { count: i64, again as "COUNT": i64 }
    }
    let longs = |names: &[&str]| Type::Struct(names.iter().map(|name| Field::optional(*name, Type::Long)).collect());
    for (error, expected) in [
        (error::<Count>("n", Type::Long), "the source has no column `count`; its columns are: n"),
        (error::<Count>("COUNT", Type::Date), "in the source, `COUNT` is of type date, which cannot be read as a"),
        (error::<Count>("count", Type::Int), "in the target, `count` is of type int, which cannot be written from"),
        (error::<Price>("price", Type::Decimal { precision: 9, scale: 3 }), "read as a field of type decimal(38,2)"),
        (error::<Twice>("count", Type::Long), "in the target, `count` would be written from two fields"),
        (error::<Nested>("stock", longs(&["id"])), "in the source, in `stock`, there is no field `count`"),
        (error::<Nested>("stock", longs(&["id", "count", "bin"])), "written whole, and the task's lacks `bin`"),
    ] {
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_null_in_a_field_that_is_no_option_names_the_column() {
    let mut source = Table::new(&[Field::optional("count", Type::Long)]);
    source.push(&[Value::Null]).unwrap();
    let error = setup(&source, &source).open::<Rows<Echo<Count>>>().unwrap().merge(&source, &mut source.clone());
    assert_eq!(error.unwrap_err().to_string(), "in the source, in `count`, a NULL needs a field that is an Option");
}

#[test]
fn a_row_that_cannot_be_written_leaves_nothing_behind() {
    row! {
        struct Priced { name: String, price: Decimal<0> }
    }
    let rows = [("a", 1), ("b", 10), ("c", 3)].map(|(name, price)| Priced { name: name.into(), price: Decimal(price) });
    let one_digit = Field::required("price", Type::Decimal { precision: 1, scale: 0 });
    let (source, mut target) =
        (Table::of(&rows).unwrap(), Table::new(&[Field::required("name", Type::String), one_digit]));
    let rejects = setup(&source, &target).open::<Rows<Echo<Priced>>>().unwrap().merge(&source, &mut target).unwrap();
    assert_eq!(rejects, [(1, "`price` is of type decimal(1,0), and cannot hold this value of 10 at scale 0".into())]);
    assert_eq!(target.read::<Priced>().unwrap(), [rows[0].clone(), rows[2].clone()]);
}

/// Adds up a key's counts, and deletes a row that reaches 0.
struct Totals;

impl GroupTask for Totals {
    type Source = Count;
    type Target = Count;
    type Written = Count;

    fn open(context: &Context, plan: &mut Plan) -> Result<Self> {
        plan.copy_by_name(context).map(|()| Self)
    }

    fn apply(&self, sources: Vec<Count>, target: Option<Count>, group: GroupActions<Count>) -> Result<()> {
        match (sources.iter().chain(&target).map(|row| row.count).sum(), target) {
            (0, _) => group.row(0).delete(),
            (count, Some(_)) => group.row(0).update_without_copy(Count { count }),
            (count, None) => group.row(sources.len() - 1).insert(Count { count }),
        }
    }
}

#[test]
fn a_group_task_gets_all_rows_of_a_key() {
    let (source, mut target) = (stock(&[(1, 1), (2, -5), (3, 1), (1, 2), (3, 7)]), stock(&[(1, 10), (2, 5), (4, 4)]));
    let mut task = setup(&source, &target).on("id").open::<Groups<Totals>>().unwrap();
    task.merge(&source, &mut target).unwrap();
    assert_eq!(target.rows(), stock(&[(1, 13), (4, 4), (3, 8)]).rows());

    let error = task.merge(&stock(&[(9, 0)]), &mut target).unwrap_err();
    assert_eq!(error.to_string(), "a source row that matched nothing has an update or a delete");
}

#[test]
fn repeats_fail_a_row_task_as_they_fail_a_run() {
    let (source, mut target) = (stock(&[(1, 1), (1, 2)]), stock(&[]));
    let outcome = setup(&source, &target).on("id").open::<Rows<Echo<Stock>>>().unwrap().merge(&source, &mut target);
    assert!(outcome.unwrap_err().to_string().starts_with("multiple source rows"));
}

/// Takes the source as the whole stock. A row that it lacks is emptied, and deleted if it is empty already.
struct Stocktake;

impl Stocktake {
    fn plan(context: &Context, plan: &mut Plan) -> Result<Self> {
        plan.take_unmatched_target();
        plan.copy_by_name(context).map(|()| Self)
    }

    fn retire(target: Count, row: TargetActions<Count>) -> Result<()> {
        row.count("lost", target.count.try_into()?);
        if target.count == 0 { row.delete() } else { row.update(Count { count: 0 }) }
    }
}

impl RowTask for Stocktake {
    type Source = Count;
    type Target = Count;
    type Written = Count;

    fn open(context: &Context, plan: &mut Plan) -> Result<Self> {
        Self::plan(context, plan)
    }

    fn apply(&self, source: Count, target: Option<Count>, row: RowActions<Count>) -> Result<()> {
        row.count("found", 1);
        if target.is_some() { row.update(source) } else { row.insert(source) }
    }

    fn unmatched_target(&self, target: Count, row: TargetActions<Count>) -> Result<()> {
        Self::retire(target, row)
    }
}

impl GroupTask for Stocktake {
    type Source = Count;
    type Target = Count;
    type Written = Count;

    fn open(context: &Context, plan: &mut Plan) -> Result<Self> {
        Self::plan(context, plan)
    }

    fn apply(&self, sources: Vec<Count>, target: Option<Count>, group: GroupActions<Count>) -> Result<()> {
        group.count("found", 1);
        let total = Count { count: sources.iter().map(|source| source.count).sum() };
        if target.is_some() { group.row(0).update(total) } else { group.row(0).insert(total) }
    }

    fn unmatched_target(&self, target: Count, row: TargetActions<Count>) -> Result<()> {
        Self::retire(target, row)
    }
}

#[test]
fn unmatched_target_rows_go_to_their_own_method_and_counts_add_up() {
    fn check<T: Task>(source: Table) {
        let mut target = stock(&[(1, 10), (2, 0), (3, 4), (4, 5)]);
        let mut task = setup(&source, &target).on("id").open::<T>().unwrap();
        task.merge(&source, &mut target).unwrap();
        assert_eq!(target.rows(), stock(&[(1, 3), (3, 0), (4, 0), (9, 1)]).rows());
        assert_eq!(task.counters(), [("found", 2), ("lost", 9)]);

        task.merge(&stock(&[]), &mut target).unwrap();
        assert_eq!(target.rows(), stock(&[(1, 0), (9, 0)]).rows());
        assert_eq!(task.counters(), [("found", 2), ("lost", 13)]);
    }
    check::<Rows<Stocktake>>(stock(&[(1, 3), (9, 1)]));
    check::<Groups<Stocktake>>(stock(&[(1, 1), (9, 1), (1, 2)]));
}

#[test]
fn a_task_that_takes_unmatched_target_rows_must_decide_them() {
    struct Forgetful;

    impl RowTask for Forgetful {
        type Source = ();
        type Target = ();
        type Written = ();

        fn open(_: &Context, plan: &mut Plan) -> Result<Self> {
            plan.take_unmatched_target();
            Ok(Self)
        }

        fn apply(&self, (): (), _: Option<()>, row: RowActions<()>) -> Result<()> {
            row.delete()
        }
    }
    let setup = setup(&stock(&[]), &stock(&[])).on("id");
    let rows = [Row::unmatched_target(&[Value::Long(1), Value::Long(1)])];
    let error = setup.open::<Rows<Forgetful>>().unwrap().apply(&rows).unwrap_err();
    assert!(error.to_string().contains("must implement `unmatched_target`"), "{error}");
    let error = setup.open::<Groups<Totals>>().unwrap().apply(&rows).unwrap_err();
    assert!(error.to_string().contains("takes no unmatched target rows"), "{error}");
}
