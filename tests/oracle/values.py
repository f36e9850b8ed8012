"""Awkward values of each type, as SQL. A letter names each kind."""

import string


def words(text):
    return text.split()


def texts(*all_texts):
    return ["'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'" for text in all_texts]


SMALL = words("0 1 1 2 2 3 -1 -2 5 10 -7 100")
WHOLE = words(
    "0 1 -1 7 255 1000 123456 2147483647 -2147483648 0Y 127Y -128Y 5Y 32767S -32768S 12S 3L -10L 4294967296L "
    "9223372036854775807L -9223372036854775808L 1700000000"
)
DECIMALS = words(
    "0.0 1.5 -2.5 0.125 12.345 -0.001 99.995 1000.00 123456789.123456789 0.00000001 2.5BD 100BD 0.5 -0.5 "
    "99999999999999999999999999999999999999 0.12345678901234567890123456789012345678 12345678901234567890.5"
)
FLOATS = [
    *words(
        "0D -0D 1D 2.5D -3.5D 0.1D 1.005D 1E7 1E-4 123456.789D 1E20 1.7976931348623157E308 4.9E-324 0.5F -1.25F 1.1F"
    ),
    *words(
        "16777217F 3.4028234E38F double('NaN') double('Infinity') double('-Infinity') float('NaN') 0.49999999999999994D"
    ),
]
WORDS = texts(
    *[
        "",
        " ",
        "a",
        "abc",
        "Hello World",
        "  padded  ",
        "a,b,,c",
        "aaa",
        "ab",
        "b",
        ",",
        "x.y.z",
        "it's",
        "a\\b",
        "50%_",
    ],
    *[
        "Ünïcödé ß",
        "日本語テキスト",
        "😀a😀",
        "İstanbul ǆ",
        "ΣΑΣ",
        "line\nbreak\n",
        "مرحبا",
        "AbC-123 xYz",
        "k1:v1,k2:v2",
    ],
)
NUMBER_TEXTS = texts(
    *words(
        "1 -12 +3 007 1.5 .5 1. 1e3 -1.5E-2 1,000 1d 0x1F NaN inf -Infinity true no 2147483648 "
        "99999999999999999999 - 1_0"
    ),
    *[" 42 ", "١٢", "\n7"],
)
TIME_TEXTS = texts(
    *words(
        "2024-02-29 2023-02-29 2024-1-5 2024-01 2024 20240105 2024-01-05T 2024-01-05T10:11:12Z 0001-01-01 +12345-01-01"
    ),
    *["2024-03-10 02:30:00", "2024-11-03 01:30:00", "2024-01-05 10", "2024-01-05 1:2:3.456789123", " 2024-01-05 "],
    *["2024-01-05 10:11:12+05:30", "2024-01-05 10:11:12 Europe/Paris", "2024-01-05 25:00:00", "2024-01-05 10:11Z"],
    *["05/01/2024", "Jan 5, 2024", "5 JANUARY 24", "10:11:12 PM", "2024-01-05 10:11:12.5", "2024-060", "-0044-03-15"],
)
DATES = [
    f"DATE'{date}'"
    for date in words(
        "1970-01-01 1969-12-31 2024-02-29 2023-12-31 2021-01-03 2024-03-10 2024-01-31 1582-10-10 0001-01-01 9999-12-31"
    )
]
MOMENTS = [
    *["1970-01-01 00:00:00", "1969-12-31 23:59:59.999999", "2024-02-29 13:05:09.120", "2024-03-10 09:30:00"],
    *[
        "2024-11-03 01:30:00",
        "2023-12-31 23:59:59",
        "2024-01-31 12:00:00",
        "1900-06-15 06:07:08",
        "2150-07-01 00:00:00.5",
    ],
    *["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999"],
]
TIMESTAMPS = [f"TIMESTAMP'{moment}'" for moment in MOMENTS] + [f"TIMESTAMP_NTZ'{moment}'" for moment in MOMENTS[1::2]]
INTERVALS = [
    *(
        f"INTERVAL {amounts}"
        for amounts in ["1 DAY", "-3 DAYS", "36 HOURS", "1 MONTH", "-2 YEARS", "90 MINUTES", "0 SECONDS"]
    ),
    *[
        "INTERVAL 1 YEAR 2 MONTHS",
        "INTERVAL 1 DAY 2 HOURS 3.5 SECONDS",
        "INTERVAL '-1 02:03' DAY TO MINUTE",
        "INTERVAL 2 WEEKS",
    ],
    *[
        "INTERVAL '1-11' YEAR TO MONTH",
        "INTERVAL 1 MICROSECOND",
        "make_interval(1, 2, 0, 3, 4)",
        "make_interval(0, 1, 1)",
    ],
]
ARRAYS = [
    *["array()", "array(1, 2, 3)", "array(3, NULL, 1, 3)", "array(2L)", "array(NULL)", "array(1.5, -2.25)", "array(1)"],
    *[
        "array('b', 'a', NULL, '')",
        "array('a')",
        "array(0D, -0D, double('NaN'), 1D)",
        "array(array(1, 2), array(), array(3))",
    ],
    *[
        "array(array(1), NULL)",
        "array(struct(2, 'x'), struct(1, NULL))",
        "array(DATE'2024-01-05')",
        "CAST(NULL AS ARRAY<INT>)",
    ],
]
MAPS = [
    *["map()", "map('a', 1, 'b', NULL)", "map(1, 'x', 2, 'y')", "map('b', 2.5)", "map(1L, array(1))", "map('a', 'b')"],
    "CAST(NULL AS MAP<STRING, INT>)",
]
STRUCTS = [
    *[
        "struct(1, 'a')",
        "named_struct('a', 1, 'b', NULL)",
        "named_struct('a', 2L, 'b', 'x\"y,z')",
        "struct(1.50, 2.5D, true)",
    ],
    *[
        "named_struct('d', DATE'2024-01-05', 't', TIMESTAMP'2024-01-05 10:11:12.5')",
        "struct(array(1), map('k', X'01'))",
    ],
]
JSON = texts(
    *[
        '{"a":1,"b":"x"}',
        '{"a":null}',
        '{"a":{"b":[1,2.50,{"c":"d"}]},"b":true}',
        '[{"a":1},{"a":2,"b":"y"}]',
        "[1,2,3]",
    ],
    *[
        "{}",
        "[]",
        "",
        "null",
        "7",
        '"text"',
        "{'a':2}",
        '{"a":"1"}',
        '{"a":1.0,"b":1e3}',
        '{"A":1,"a":2,"a":3}',
        '{"a":1} x',
    ],
    *[
        '{"a":12345678901234567890123,"b":"\\u00e9\\n"}',
        '{"a":',
        '{"a":[[1,2],[3]]}',
        '{"a":"2024-01-05","b":NaN}',
        '{"a":01}',
    ],
)
KINDS = {
    "i": SMALL,
    "w": WHOLE,
    "e": DECIMALS,
    "f": FLOATS,
    "n": SMALL + WHOLE + DECIMALS + FLOATS,
    "b": ["true", "false", "CAST(NULL AS BOOLEAN)"],
    "s": [*WORDS, "CAST(NULL AS STRING)"],
    "N": NUMBER_TEXTS,
    "T": TIME_TEXTS,
    "x": ["X''", "X'00'", "X'4142'", "X'FF80'", "X'E697A5'", "X'616263'"],
    "d": DATES,
    "t": TIMESTAMPS + DATES[2:5],
    "c": ["TIME'00:00:00'", "TIME'13:05:09.12'", "TIME'23:59:59.999999'"],
    "v": INTERVALS,
    "a": ARRAYS,
    "m": MAPS,
    "r": STRUCTS,
    "j": JSON,
    "J": texts(
        "$", "$.a", "$.a.b", "$.a.b[1]", "$.a.b[*]", "$[0]", "$[*].a", "$['b']", "$.a[*][*]", "a", "$.b", "$.a.b[2].c"
    ),
    "S": texts(
        *[
            "a INT, b STRING",
            "a STRING",
            "a BIGINT, b DOUBLE",
            "a DECIMAL(5,1), b BOOLEAN",
            "a DATE, b FLOAT",
            "ARRAY<INT>",
        ],
        *[
            "ARRAY<STRUCT<a: INT>>",
            "MAP<STRING, STRING>",
            "a STRUCT<b: ARRAY<STRING>>",
            "a TIMESTAMP",
            "a ARRAY<ARRAY<INT>>",
        ],
    ),
    "R": texts(
        *[
            "a",
            "(a)(b)?",
            "\\s+",
            "\\w+",
            "^.",
            ".$",
            "$",
            "",
            "[a-c]+",
            "[^a]",
            "(?i)ü|A",
            "\\d",
            "a*",
            ",",
            "\\.",
            "(.)\\1",
        ],
        *[
            "(?<=a)b",
            "(?=b)",
            "\\bH",
            "\\p{L}+",
            "\\p{Upper}",
            "(",
            "a{2}",
            "(?m)^\\w",
            "[\\w&&[^b]]",
            "\\Q.\\E",
            "a|b|",
            "(?s)e.b",
        ],
    ),
    "L": texts("%", "_", "a%", "%b%", "a_c", "", "50\\%\\_", "%\\\\%", "a\\", "%😀", "___", "%break_", "H%d", "ABC"),
    "p": texts(
        *[
            "yyyy-MM-dd",
            "yyyy-MM-dd HH:mm:ss",
            "yyyyMMdd",
            "dd/MM/yyyy",
            "MMM d, y",
            "d MMMM yy",
            "hh:mm:ss a",
            "yyyy-DDD",
        ],
        *[
            "yyyy-MM-dd'T'HH:mm:ssXXX",
            "yyyy-M-d[ H[:m:s[.SSSSSSSSS]]]",
            "EEE EEEE F",
            "G GGGG yyyyy",
            "Q QQ QQQ qqqq",
            "yyyy",
        ],
        *[
            "k K h H",
            "X XX x xxx Z ZZZZ ZZZZZ O",
            "VV",
            "z",
            "L LL LLL",
            "S SSS SSSSSS",
            "''yy''",
            "YYYY",
            "yyyy-MM",
            "ddd",
        ],
        *["yyyy-MM-dd HH:mm:ss VV", "yyyy-MM-dd HH:mm:ssXXX", "yyyy-MM-dd HH:mm:ss.SSS", ""],
    ),
    "z": texts(
        *words("UTC America/Los_Angeles Asia/Kolkata Europe/London Australia/Lord_Howe +02:00 GMT-3 PST Mars/Base")
    ),
    "u": texts(
        *words("year YYYY quarter MM week day DD hour minute second millisecond microsecond dow doy yearofweek x")
    ),
    "F": texts(
        *words("999 000 9,999 999.99 0.000 S999 999MI 999PR $99.9 99999999999.99 S$9,999.00 .99 99. MI000,000 9G9D9 x")
    ),
    "P": texts(
        "%s", "%d", "%5s|%-5s|", "%05d", "%,d", "%.2f", "%10.3e", "%x", "%b", "%2$s %1$s", "%%", "%+d", "%S", "%.1s"
    ),
    "C": texts(*words("utf-8 UTF-16 utf-16le ISO-8859-1 US-ASCII UTF-32 hex base64 koi8")),
    "U": texts(
        *[
            "https://user:pw@example.com:8080/a/b%20c?x=1&y=2#top",
            "http://example.com",
            "/only/path?q",
            "mailto:a@example.com",
        ],
        *["http://bad host/", "http://a_b.example.com/x", "a%zz", "a+b%C3%A9", "file:///tmp/x", "http://[::1]:80/"],
    ),
    "Q": texts(*words("HOST PATH QUERY REF PROTOCOL FILE AUTHORITY USERINFO host")),
    "W": texts("Mon", "tu", "SUNDAY", "x"),
    "B": ["2", "10", "16", "36", "-10", "-16", "1"],
    "H": ["0", "224", "256", "384", "512", "1"],
    "Y": ["2024", "1", "1970", "-44"],
    "q": ["0.5", "0", "1", "0.25D", "0.9", "array(0.1, 0.75)"],
}
TYPES = [
    *words("BOOLEAN TINYINT SMALLINT INT BIGINT FLOAT DOUBLE STRING BINARY DATE TIMESTAMP TIMESTAMP_NTZ"),
    *[
        "DECIMAL(10,0)",
        "DECIMAL(5,2)",
        "DECIMAL(38,18)",
        "INTERVAL DAY",
        "INTERVAL HOUR TO SECOND",
        "INTERVAL YEAR TO MONTH",
    ],
    *["ARRAY<STRING>", "ARRAY<INT>", "MAP<STRING,STRING>", "STRUCT<a:STRING,b:STRING>"],
]
ANY = "iwefbssNxdttvamr"


def value(chance, kind):
    """`?` is any kind, and `y` is a type."""
    if kind == "y":
        return chance.choice(TYPES)
    if kind == "?":
        return "NULL" if chance.random() < 0.08 else value(chance, chance.choice(ANY))
    assert kind in string.ascii_letters
    return chance.choice(KINDS[kind])
