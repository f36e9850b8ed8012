use super::array::Int32Array;
use super::array::cast::AsArray;
use super::array::types::Int32Type;
use crate::testing::{self, Setup, Table};
use crate::typed::tests::{Everything, everything};
use crate::*;

/// Inserts all rows but the first, by way of sliced Arrow arrays.
struct AllButFirst(Vec<Output>);

impl Task for AllButFirst {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let mut plan = Plan::new();
        context.source().columns().iter().for_each(|column| _ = plan.read(column));
        let outputs = context.target().columns().iter().map(|column| plan.write(column)).collect::<Result<_>>()?;
        Ok((Self(outputs), plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        assert_eq!(batch.target_records()?.num_rows(), batch.rows().len());
        let records = batch.source_records()?.slice(1, batch.rows().len() - 1);
        let mut actions = Actions::new(batch);
        batch.rows().skip(1).for_each(|row| actions.insert(row, Fill::Write));
        self.0.iter().zip(records.columns()).try_for_each(|(&output, values)| actions.set_column(output, values))?;
        Ok(actions)
    }
}

fn run(source: &Table, target: &mut Table) -> Result<()> {
    Setup::new(&source.fields(), &target.fields()).open::<AllButFirst>()?.merge(source, target).map(drop)
}

#[test]
fn slices_of_every_type_pass_through_arrow_unchanged() {
    row! {
        struct Outer { flag: Option<bool>, inner: Option<Everything> }
    }
    let outer = |n| Outer { flag: (n % 4 != 0).then_some(n % 3 == 0), inner: (n % 3 != 1).then(|| everything(n)) };
    let rows: Vec<_> = (0..20).map(outer).collect();
    let mut target = Table::of::<Outer>(&[]).unwrap();
    run(&Table::of(&rows).unwrap(), &mut target).unwrap();
    assert_eq!(target.read::<Outer>().unwrap(), rows[1..]);
}

#[test]
fn an_array_of_another_type_or_with_a_forbidden_null_is_refused() {
    let mut source = Table::new(&[Field::optional("n", Type::Int)]);
    Int32Array::from(vec![Some(1), None]).iter().for_each(|n| source.push(&[n.into()]).unwrap());
    for (field, problem) in [
        (Field::optional("n", Type::Date), "`n` is of type date, and cannot hold an Arrow array of Int32"),
        (Field::required("n", Type::Int), "`n` is required, and cannot be NULL"),
    ] {
        assert_eq!(run(&source, &mut Table::new(&[field])).unwrap_err().to_string(), problem);
    }
}

#[test]
fn a_function_takes_and_gives_arrow_arrays() {
    struct Negate;

    impl BatchFunction for Negate {
        fn parameters(&self) -> Vec<Field> {
            vec![Field::optional("n", Type::Int)]
        }

        fn returns(&self) -> Field {
            Field::optional("negated", Type::Int)
        }

        fn call(&self, arguments: &Arguments, results: &mut ArrayBuf) -> Result<()> {
            let negated: Int32Array = arguments.records()?.column(0).as_primitive::<Int32Type>().unary(|n| -n);
            results.set(&negated)
        }
    }
    assert_eq!(testing::call(&function!(Negate), &[[Value::Int(1)], [Value::Null]]), Ok(vec![Some(-1), None]));
}
