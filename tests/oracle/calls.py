"""Every function and operator, over awkward values. Now and then an argument is of a type that it is not meant for."""

import re

from values import value, words

# Names, and the kinds of arguments that they take. The kinds are those of `values`.
SIGNATURES = """
abs negative positive sign signum: n v
acos acosh asin asinh atan atanh cbrt cos cosh cot csc degrees exp expm1 ln log log10 log1p log2 radians rint: n
sec sin sinh sqrt tan tanh isnan: n
atan2 hypot log pow power nanvl mod pmod try_mod: nn
try_add try_subtract try_multiply try_divide: nn ww tv vn
round bround ceil ceiling floor: n ni ei
factorial bin bit_count hex char chr: i w
bit_get getbit shiftleft shiftright shiftrightunsigned: wi
conv: NBB
width_bucket: nnni iiii
ascii base64 bit_length char_length length len octet_length initcap lower lcase upper ucase soundex quote: s s x
reverse hex: s s x
md5 sha sha1 crc32 url_encode is_valid_utf8 make_valid_utf8 try_validate_utf8 validate_utf8: s x
sha2: sH
unhex unbase64 luhn_check to_binary try_to_binary: N s
to_binary try_to_binary encode: sC NC
decode to_char: xC
decode: iisis ???
trim ltrim rtrim btrim: s ss
contains startswith endswith instr locate position find_in_set levenshtein replace: ss ss xx
left right repeat substr substring lpad rpad: si si xi
substr substring: sii xii
lpad rpad: sis xix
locate levenshtein substring_index split_part overlay: ssi
overlay: ssii xxi
replace translate: sss
mask: s
space: i
concat concat_ws: ss s?? aa sa xx
elt: iss i??
format_string printf: P? Pn Pss
format_number: ni
to_char to_varchar: eF iF tp
to_number try_to_number: NF
like ilike: sL
rlike regexp_like regexp_count regexp_substr regexp_instr split regexp_extract regexp_extract_all: sR
split regexp_extract regexp_extract_all: sRi
regexp_replace: sRs sRsi
str_to_map: s sRR
url_decode try_url_decode: U
parse_url try_parse_url: UQ UQs
year quarter month day dayofmonth dayofweek dayofyear weekday weekofyear dayname monthname last_day unix_date: d t T
hour minute second unix_seconds unix_millis unix_micros: t t T c
date_add dateadd date_sub add_months: di dw ti
datediff date_diff months_between: dd tt Tt
next_day: dW
trunc: du
date_trunc date_part datepart: ut ut uv
date_from_unix_date timestamp_seconds timestamp_millis timestamp_micros from_unixtime: w n
from_unixtime: wp
date_format: tp
to_date try_to_date to_timestamp try_to_timestamp to_timestamp_ntz to_timestamp_ltz unix_timestamp: T Tp Tp t
to_unix_timestamp: T Tp Tp t
from_utc_timestamp to_utc_timestamp: tz
convert_timezone: zzt zt
make_date: Yii
make_timestamp try_make_timestamp make_timestamp_ntz make_timestamp_ltz try_make_timestamp_ntz: Yiiiie Yiiiii Yiiiiiz dc
make_interval try_make_interval make_dt_interval make_ym_interval: ii iiie iiiiiie w
make_time: iie
time_trunc: uc
time_diff: ucc
array coalesce greatest least nvl ifnull nullif equal_null struct hash xxhash64: ?? nn ss tt ?
if nvl2: b?? bnn
nullifzero zeroifnull typeof isnull isnotnull string int bigint double boolean date timestamp binary decimal: ?
size cardinality array_size array_compact array_distinct array_max array_min array_sort sort_array flatten reverse: a
array_contains array_position array_remove array_append array_prepend get element_at try_element_at: ai as a?
array_union array_intersect array_except arrays_overlap arrays_zip map_from_arrays: aa
array_insert slice: aii
array_join: as ass
array_repeat: ?i
sort_array: ab
sequence: ii iii
map: s? i?i?
map_keys map_values map_entries size: m
element_at try_element_at map_contains_key: ms mi
map_concat: mm
map_from_entries: a
get_json_object: jJ
json_array_length json_object_keys schema_of_json: j
from_json: jS
to_json to_csv: r
to_json: a m
from_csv: sS NS
"""
# In these, `{k}` is a value of a kind.
FORMS = [
    *(f"{{{a}}} {operator} {{{b}}}" for operator in words("+ - * / % DIV") for a, b in ["nn", "ww", "ee", "Nn", "??"]),
    *(f"{{{a}}} {operator} {{{b}}}" for operator in "+-" for a, b in ["tv", "dv", "vv", "di", "tt", "Tv", "cv", "vt"]),
    *(
        f"{{{a}}} {operator} {{{b}}}"
        for operator in words("= <=> < >= <>")
        for a, b in ["nn", "??", "Nn", "Tt", "aa", "ss"]
    ),
    *(f"{{w}} {operator} {{w}}" for operator in words("& | ^")),
    *[
        "{v} * {n}",
        "{v} / {n}",
        "{v} DIV {v}",
        "{v} < {v}",
        "- {?}",
        "~ {w}",
        "{?} || {?}",
        "{b} AND {b} OR NOT {b}",
        "{?} IS TRUE",
    ],
    *["{n} BETWEEN {n} AND {n}", "{?} IN ({?}, {?})", "{n} NOT IN ({n}, {n}, NULL)", "{?} IS DISTINCT FROM {?}"],
    *[
        "CASE WHEN {b} THEN {?} ELSE {?} END",
        "CASE {n} WHEN {n} THEN {s} WHEN {i} THEN {N} END",
        "{a}[{i}]",
        "{m}[{s}]",
        "{m}[{i}]",
    ],
    *(f"{cast}({{{kind}}} AS {{y}})" for cast in ("CAST", "TRY_CAST") for kind in "????nnnNNNTTtv"),
    *(f"CAST({{T}} AS {to})" for to in ["DATE", "TIMESTAMP", "TIMESTAMP", "TIMESTAMP_NTZ"]),
    *(f"timestampadd({unit}, {{i}}, {{t}})" for unit in words("YEAR MONTH WEEK DAY HOUR MILLISECOND")),
    *(f"timestampdiff({unit}, {{t}}, {{t}})" for unit in words("YEAR QUARTER MONTH WEEK DAY MINUTE")),
    *["sequence(DATE'2024-01-31', DATE'2024-06-01', {v})", "{s} LIKE ANY ({L}, {L})", "{s} NOT LIKE ALL ({L}, {L})"],
    "slice(sequence(TIMESTAMP'2024-03-09 02:30:00', "
    "TIMESTAMP'2024-03-09 02:30:00' + {i} * INTERVAL 1 DAY, INTERVAL 7 HOURS), 1, 9)",
    *["transform({a}, x -> array(x, {i}))", "transform({a}, (x, i) -> i + {i})", "filter({a}, x -> x IS NOT NULL)"],
    *["exists({a}, x -> x > {i})", "forall({a}, x -> x > {i})", "aggregate({a}, 0D, (s, x) -> s + x, s -> s * 2)"],
    *[
        "zip_with({a}, {a}, (x, y) -> struct(x, y))",
        "map_filter({m}, (k, v) -> v IS NULL)",
        "transform_keys({m}, (k, v) -> {s})",
    ],
    *["transform_values({m}, (k, v) -> k)", "map_zip_with({m}, {m}, (k, x, y) -> struct(x, y))"],
    *["array_sort({a}, (x, y) -> CASE WHEN x < y THEN 1 WHEN x > y THEN -1 ELSE 0 END)", "json_tuple({j}, 'a', 'b')"],
    *["explode({a})", "explode_outer({m})", "posexplode_outer({a})", "inline({a})", "stack(2, {i}, {s}, {i})"],
]
AGGREGATES = """
count min max first last any_value collect_list approx_count_distinct: ?
sum try_sum avg try_avg median stddev stddev_pop variance var_pop count_if bit_and bit_or bit_xor: i w e v N
bool_and bool_or every any count_if: b
corr covar_pop covar_samp regr_count regr_avgx regr_avgy regr_slope regr_intercept regr_r2 regr_sxx regr_sxy: ii
regr_syy: ii
skewness kurtosis: i
max_by min_by count: si
"""
ZONES = ["America/Los_Angeles", "Asia/Kolkata", "+01:00"]


def forms_of(table):
    for line in table.strip().splitlines():
        names, signatures = line.split(": ")
        for name in names.split():
            for signature in signatures.split():
                yield f"{name}({', '.join('{' + kind + '}' for kind in signature)})"


CALLS = [*forms_of(SIGNATURES), *FORMS]
FOLDS = [
    *forms_of(AGGREGATES),
    *[
        "percentile({i}, 0.3)",
        "percentile_approx({e}, array(0.1, 0.5, 1))",
        "mode({i}, true)",
        "sort_array(collect_set({f}))",
    ],
    *["percentile_disc(0.4) WITHIN GROUP (ORDER BY {i} DESC)", "percentile_cont(0.7) WITHIN GROUP (ORDER BY {e})"],
    *[
        "listagg({s}, '|')",
        "sum(DISTINCT {i})",
        "count(DISTINCT {f})",
        "count(DISTINCT {i}, {b})",
        "last({s}) IGNORE NULLS",
    ],
]
# Spark would take minutes, or all its memory, for a large count in these.
GROWING = re.compile(r"repeat|space|pad|sequence|array_insert|format_number|round|ceil|floor")


def call(chance):
    form = chance.choice(CALLS)
    columns = []

    def argument(kind):
        kind = kind[1]
        is_stray = kind != "y" and chance.random() < 0.12 and not (kind == "i" and GROWING.search(form))
        written = value(chance, "?" if is_stray else kind)
        if kind not in "nwefsNTxdtvamrjb?" or chance.random() > 0.25:
            return written
        columns.append(written)
        return f"c{len(columns)}"

    expression = re.sub(r"\{(.)\}", argument, form)
    statement = f"SELECT {expression}"
    if columns:
        names = ", ".join(f"c{number}" for number in range(1, len(columns) + 1))
        statement += f" FROM VALUES ({', '.join(columns)}, 0) t({names}, unused)"
    has_zone = re.search(r"\{[tT]\}|time", form) and chance.random() < 0.4
    return [f"SET TIME ZONE '{chance.choice(ZONES)}'", statement] if has_zone else [statement]


def fold(chance):
    form = chance.choice(FOLDS)
    kinds = [chance.choice("iefsdb") if kind == "?" else kind for kind in re.findall(r"\{(.)\}", form)]
    names = [f"c{number}" for number in range(len(kinds))]
    cells = (
        [("NULL" if chance.random() < 0.15 else value(chance, kind)) for kind in kinds]
        for _ in range(chance.randint(1, 5))
    )
    rows = ", ".join(f"({', '.join(row)}, 0)" for row in cells)
    expression = re.sub(r"\{.\}", "{}", form).format(*names)
    return [f"SELECT {expression} FROM VALUES {rows} t({', '.join(names)}, unused)"]
