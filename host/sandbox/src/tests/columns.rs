use arrow::array::{Array, AsArray};
use arrow::datatypes::{FieldRef, TimeUnit};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::samples::{all_fields, primitive_fields, random_array};
use super::*;
use crate::columns::{decode_columns, encode_columns, field_type_name};

fn encode(array: &ArrayRef, field: &Field) -> Vec<wire::Array> {
    encode_columns(std::slice::from_ref(array), &[field.clone().into()], array.len(), None).unwrap()
}

fn decode(flat: Vec<wire::Array>, field: &Field, rows: usize) -> Result<ArrayRef> {
    decode_columns(flat, &[field.clone().into()], rows).map(|mut columns| columns.remove(0))
}

fn raw(length: u32, validity: &[u8], offsets: &[i32], values: &[u8]) -> wire::Array {
    let offsets = offsets.iter().flat_map(|offset| offset.to_le_bytes()).collect();
    wire::Array { length, validity: validity.into(), offsets, values: values.into() }
}

#[test]
fn types_have_their_iceberg_names() {
    for field in primitive_fields() {
        assert_eq!(field_type_name(&field).as_ref(), Some(field.name()));
    }
}

#[tokio::test]
async fn slices_of_every_type_pass_through_a_guest_unchanged() {
    let fields = all_fields();
    let mut instance = open_test_guest(&context(fields.clone(), &mode("echo"))).await.unwrap();
    let mut random = StdRng::seed_from_u64(1);
    for (start, rows) in [(0, 150), (0, 0), (149, 1), (3, 5), (8, 64), (13, 130)] {
        let source: Vec<_> =
            fields.iter().map(|field| random_array(field, 150, &mut random).slice(start, rows)).collect();
        let answer = instance.apply(&batch(&vec![false; rows], source.clone(), vec![])).await.unwrap();
        assert_eq!(answer.actions.len(), rows);
        assert_eq!(answer.values, source, "rows {start} to {}", start + rows);
    }
}

#[test]
fn a_guest_is_sent_nothing_from_outside_a_slice_or_under_a_null() {
    let mut random = StdRng::seed_from_u64(2);
    for field in all_fields() {
        // The slice is encoded alike wherever it lies, and whatever lies under the NULLs of rows 3 and 9.
        let kept = random_array(&field, 11, &mut random);
        let present = (0..11).map(|row| row != 3 && row != 9).collect();
        let encodings = [0, 5, 64].map(|start| {
            let other = random_array(&field, 100, &mut random);
            let from_kept = |row: usize| row.checked_sub(start).filter(|row| *row < 11 && *row != 3 && *row != 9);
            let picks: Vec<_> = (0..100).map(|row| from_kept(row).map_or((1, row), |row| (0, row))).collect();
            let mixed = arrow::compute::interleave(&[&kept, &other], &picks).unwrap().slice(start, 11);
            encode_columns(&[mixed], &[field.clone().into()], 11, Some(&present)).unwrap()
        });
        assert!(encodings.iter().all(|encoding| *encoding == encodings[0]), "{}", field.name());
    }
}

#[test]
fn decimals_and_times_must_be_in_range_unless_null() {
    let decimal = Field::new("c", DataType::Decimal128(3, 1), true);
    let time = Field::new("c", DataType::Time64(TimeUnit::Microsecond), true);
    let decimals = |value: i128| (&decimal, value.to_le_bytes().to_vec());
    let times = |value: i64| (&time, value.to_le_bytes().to_vec());
    for (field, bytes) in [decimals(999), decimals(-999), times(0), times(86_399_999_999)] {
        assert!(decode(vec![raw(1, &[], &[], &bytes)], field, 1).unwrap().is_valid(0));
    }
    for (field, bytes) in [decimals(1000), decimals(-1000), decimals(i128::MIN), times(-1), times(86_400_000_000)] {
        assert_fails(decode(vec![raw(1, &[], &[], &bytes)], field, 1), ErrorKind::InvalidOutput, "column `c` has a");
        assert!(decode(vec![raw(1, &[0], &[], &bytes)], field, 1).unwrap().is_null(0));
    }
}

#[test]
fn a_required_field_may_be_null_only_under_a_null_struct() {
    let leaf = Field::new("leaf", DataType::Boolean, false);
    let field = Field::new_struct("outer", vec![Field::new_struct("inner", vec![leaf.clone()], false)], true);
    let with_outer = |validity| vec![raw(2, &[validity], &[], &[]), raw(2, &[], &[], &[]), raw(2, &[0b01], &[], &[1])];
    let outer = decode(with_outer(0b01), &field, 2).unwrap();
    assert!(outer.is_null(1) && outer.as_struct().column(0).as_struct().column(0).as_boolean().value(0));
    assert_fails(decode(with_outer(0b10), &field, 2), ErrorKind::InvalidOutput, "`outer.inner.leaf` is required");

    let offsets = raw(1, &[], &[0, 1], &[]);
    let null = raw(1, &[0], &[], &[0]);
    let list = Field::new_list("list", leaf.clone(), true);
    assert_fails(
        decode(vec![offsets.clone(), null.clone()], &list, 1),
        ErrorKind::InvalidOutput,
        "`list.leaf` is required",
    );
    let map = Field::new_map("map", "entries", leaf, Field::new("value", DataType::Boolean, true), false, true);
    assert_fails(
        decode(vec![offsets, null.clone(), null], &map, 1),
        ErrorKind::InvalidOutput,
        "`map.leaf` is required",
    );
}

#[test]
fn buffers_must_have_exactly_the_layout_of_their_type() {
    let text = Field::new("c", DataType::Utf8, true);
    let list = Field::new_list("c", Field::new("e", DataType::Int32, true), true);
    for (field, flat, problem) in [
        (&text, vec![], "it gives 0 arrays where its columns need 1"),
        (&text, vec![raw(2, &[3, 0], &[0, 0, 0], b"")], "has 2 bytes of validity where 1 are needed"),
        (&text, vec![raw(2, &[], &[0, 0], b"")], "has 8 bytes of offsets where 12 are needed"),
        (&text, vec![raw(2, &[], &[1, 1, 1], b"a")], "has offsets that do not rise from 0"),
        (&text, vec![raw(2, &[], &[0, 1, 5], b"ab")], "has 2 bytes of values where 5 are needed"),
        (&text, vec![raw(2, &[], &[0, 1, 2], "é".as_bytes())], "is malformed"),
        (&list, vec![raw(2, &[], &[0, 0, i32::MAX], b""), raw(0, &[], &[], b"")], "`c.e` has 0 values where"),
        (
            &list,
            vec![raw(2, &[], &[0, 0, i32::MAX], b""), raw(i32::MAX as u32, &[], &[], b"")],
            "has 0 bytes of values",
        ),
    ] {
        assert_fails(decode(flat, field, 2), ErrorKind::InvalidOutput, problem);
    }
}

#[test]
fn a_map_may_not_have_one_key_twice() {
    let mut random = StdRng::seed_from_u64(7);
    for key in all_fields().into_iter().map(|field| field.with_nullable(false)) {
        let field = Field::new_map("m", "entries", key.clone(), Field::new("v", DataType::Int32, true), false, true);
        let mut pair = || Some(random_array(&key, 2, &mut random)).filter(|two| *two.slice(0, 1) != *two.slice(1, 1));
        let two = std::iter::repeat_with(&mut pair).flatten().next().unwrap();
        let keys = arrow::compute::concat(&[&two, &two.slice(0, 1)]).unwrap();
        let maps = |validity: &[u8], offsets: &[i32]| {
            let flat = [vec![raw(2, validity, offsets, &[])], encode(&keys, &key), vec![raw(3, &[], &[], &[0; 12])]];
            decode(flat.concat(), &field, 2)
        };
        maps(&[], &[0, 2, 3]).unwrap();
        maps(&[0b10], &[0, 3, 3]).unwrap();
        assert_fails(maps(&[], &[0, 0, 3]), ErrorKind::InvalidOutput, "column `m` has a map with the same key twice");
    }
}

fn damage(flat: &mut Vec<wire::Array>, random: &mut StdRng) {
    let position = random.random_range(0..flat.len());
    let array = &mut flat[position];
    let buffer = match random.random_range(0..3) {
        0 => &mut array.validity,
        1 => &mut array.offsets,
        _ => &mut array.values,
    };
    let place = random.random_range(0..=buffer.len());
    match random.random_range(0..10) {
        0 => array.length = [0, array.length.wrapping_add(1), u32::MAX][random.random_range(0..3)],
        1 => buffer.truncate(place),
        2 => buffer.insert(place, random.random()),
        3 => flat.swap(0, position),
        4 => flat.push(flat[position].clone()),
        _ => buffer.iter_mut().skip(place).take(1).for_each(|byte| *byte ^= 1 << random.random_range(0..8)),
    }
}

#[test]
fn damaged_buffers_give_an_error_or_a_valid_array() {
    let fields: Vec<FieldRef> = all_fields().into_iter().map(Arc::new).collect();
    let mut accepted = 0;
    let mut refused = 0;
    for seed in 0..5000 {
        let mut random = StdRng::seed_from_u64(seed);
        let field = &fields[random.random_range(0..fields.len())];
        let rows = random.random_range(0..20);
        let sound = random_array(field, rows, &mut random);
        let mut flat = encode(&sound, field);
        assert_eq!(&decode(flat.clone(), field, rows).unwrap(), &sound, "seed {seed}");

        (0..random.random_range(1..4)).for_each(|_| damage(&mut flat, &mut random));
        match decode(flat, field, rows) {
            Ok(array) => {
                assert_eq!((array.len(), array.data_type()), (rows, field.data_type()), "seed {seed}");
                array.to_data().validate_full().unwrap();
                accepted += 1;
            }
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::InvalidOutput, "seed {seed}");
                refused += 1;
            }
        }
    }
    assert!(accepted > 500 && refused > 500, "{accepted} accepted and {refused} refused");
}
