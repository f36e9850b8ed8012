use super::cell::{Access, Cell, mismatch, unexpected};
use crate::{ArrayBuf, Error, Field, Result, Type, Value};

/// A struct whose fields are columns. [`row!`](crate::row) implements it, and `()` is the row with no columns.
///
/// Its items are not public interface.
pub trait TypedRow: Sized {
    #[doc(hidden)]
    const MEMBERS: &'static [Member];

    /// `value` gives the value of a member, by its position.
    #[doc(hidden)]
    fn read_members<'a>(value: impl Fn(usize) -> Value<'a>) -> Result<Self>;

    /// `positions` has the place of each member among `arrays`.
    #[doc(hidden)]
    fn push_members(&self, arrays: &mut [ArrayBuf], positions: impl Fn(usize) -> usize) -> Result<()>;
}

/// One field of a [`TypedRow`].
pub struct Member {
    name: &'static str,
    pub(crate) field: fn(&str) -> Field,
    pub(crate) check: fn(&Field, Access) -> Result<()>,
}

impl Member {
    /// `names` has the Rust field's name, and then the column's if that differs.
    pub const fn new<T: Cell>(names: &[&'static str]) -> Self {
        Self { name: names[names.len() - 1], field: T::field, check: T::check }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.name.strip_prefix("r#").unwrap_or(self.name)
    }
}

impl TypedRow for () {
    const MEMBERS: &'static [Member] = &[];

    fn read_members<'a>(_: impl Fn(usize) -> Value<'a>) -> Result<Self> {
        Ok(())
    }

    fn push_members(&self, _: &mut [ArrayBuf], _: impl Fn(usize) -> usize) -> Result<()> {
        Ok(())
    }
}

/// Declares structs whose fields are columns, or the fields of a `struct` column. [`Cell`] lists the types.
///
/// A field takes the column of its name; `as "name"` gives another. The structs are `Clone`, `Debug` and `PartialEq`.
///
/// ```
/// serac_sdk::row! {
///     struct Order {
///         id: i64,
///         total as "Total Price": serac_sdk::Decimal<2>,
///         address: Option<Address>,
///     }
///     struct Address { city: String }
/// }
/// ```
#[macro_export]
macro_rules! row {
    ($(
        $(#[$meta:meta])*
        $vis:vis struct $name:ident {
            $($(#[$field_meta:meta])* $field_vis:vis $field:ident $(as $column:literal)?: $type:ty),+ $(,)?
        }
    )*) => {$(
        #[derive(Clone, Debug, PartialEq)]
        $(#[$meta])*
        $vis struct $name {
            $($(#[$field_meta])* $field_vis $field: $type,)+
        }

        impl $crate::TypedRow for $name {
            const MEMBERS: &'static [$crate::raw::Member] =
                &[$($crate::raw::Member::new::<$type>(&[::std::stringify!($field) $(, $column)?]),)+];

            fn read_members<'a>(value: impl Fn(usize) -> $crate::Value<'a>) -> $crate::Result<Self> {
                let mut next = 0;
                Ok(Self { $($field: $crate::raw::read_member::<Self, _>(&mut next, &value)?,)+ })
            }

            fn push_members(
                &self,
                arrays: &mut [$crate::ArrayBuf],
                positions: impl Fn(usize) -> usize,
            ) -> $crate::Result<()> {
                let mut next = 0;
                $($crate::raw::push_member(&self.$field, &mut next, arrays, &positions)?;)+
                Ok(())
            }
        }
    )*};
}

#[inline]
pub fn read_member<'a, R: TypedRow, T: Cell>(next: &mut usize, value: impl Fn(usize) -> Value<'a>) -> Result<T> {
    let member = std::mem::replace(next, *next + 1);
    T::read(value(member)).map_err(|error| error.within(R::MEMBERS[member].name()))
}

#[inline]
pub fn push_member(
    cell: &impl Cell,
    next: &mut usize,
    arrays: &mut [ArrayBuf],
    positions: impl Fn(usize) -> usize,
) -> Result<()> {
    cell.push_to(&mut arrays[positions(std::mem::replace(next, *next + 1))])
}

pub(crate) fn fields_of<R: TypedRow>() -> Vec<Field> {
    R::MEMBERS.iter().map(|member| (member.field)(member.name())).collect()
}

/// The fields of a nested struct are matched by their exact names.
impl<R: TypedRow> Cell for R {
    fn field(name: &str) -> Field {
        Field::required(name, Type::Struct(fields_of::<R>()))
    }

    fn check(field: &Field, access: Access) -> Result<()> {
        let Type::Struct(fields) = field.data_type() else { return Err(mismatch::<R>(field, access)) };
        check_members(R::MEMBERS, fields, access).map_err(|error| error.within(field.name()))
    }

    fn read(value: Value<'_>) -> Result<Self> {
        let Value::Struct(record) = value else { return Err(unexpected(value)) };
        R::read_members(|member| record.get(R::MEMBERS[member].name()).unwrap_or(Value::Null))
    }

    fn push_to(&self, array: &mut ArrayBuf) -> Result<()> {
        array.push_struct(|arrays| {
            let names = arrays.iter().map(|array| array.field.name());
            if names.eq(R::MEMBERS.iter().map(Member::name)) {
                return self.push_members(arrays, |member| member);
            }
            let position = |member: &Member| {
                let found = arrays.iter().position(|array| array.field.name() == member.name());
                found.ok_or_else(|| no_field(member))
            };
            let positions = R::MEMBERS.iter().map(position).collect::<Result<Vec<_>>>()?;
            self.push_members(arrays, |member| positions[member])
        })
    }
}

fn check_members(members: &[Member], fields: &[Field], access: Access) -> Result<()> {
    for member in members {
        let field = fields.iter().find(|field| field.name() == member.name()).ok_or_else(|| no_field(member))?;
        (member.check)(field, access)?;
    }
    // A struct is written whole, so a field that was left out would lose its value.
    match fields.iter().find(|field| members.iter().all(|member| member.name() != field.name())) {
        Some(left_out) if access == Access::Write => {
            Err(Error::new(format!("a struct is written whole, and the task's lacks `{}`", left_out.name())))
        }
        _ => Ok(()),
    }
}

fn no_field(member: &Member) -> Error {
    Error::new(format!("there is no field `{}`", member.name()))
}
