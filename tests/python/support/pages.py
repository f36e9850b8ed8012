"""A table whose columns have many pages and no dictionary, with queries that a reader can skip pages for."""

from hashlib import md5

COUNT = 20_000
CREATE = f"""CREATE TABLE t AS SELECT id, CAST(id * 7919 % 100003 AS INT) AS amount,
    IF(id % 7 = 0 AND id > 9000 OR id BETWEEN 12000 AND 17000, NULL, md5(string(id))) AS token,
    concat(lpad(string(id), 5, '0'), repeat('é', 70), id) AS note FROM range({COUNT})"""
ROWS = [
    (
        n,
        n * 7919 % 100003,
        None if (n % 7 == 0 and n > 9000) or 12000 <= n <= 17000 else md5(str(n).encode()).hexdigest(),
        f"{n:05}{'é' * 70}{n}",
    )
    for n in range(COUNT)
]
ROWS_BY_CONDITION = {
    "true": ROWS,
    "id BETWEEN 2047 AND 4097": ROWS[2047:4098],
    f"amount = {ROWS[5][1]}": [ROWS[5]],
    f"token = '{ROWS[-2][2]}'": [ROWS[-2]],
    "token IS NULL": [row for row in ROWS if row[2] is None],
    f"note = '{ROWS[255][3]}'": [ROWS[255]],
    f"note >= '{ROWS[-1][3]}'": [ROWS[-1]],
}
