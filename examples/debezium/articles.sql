AUTO CDC INTO articles
FROM (
  SELECT
    coalesce(e.after.id, e.before.id) AS id,
    e.after.title,
    -- PostgreSQL does not log a large value that an update leaves as it is.
    nullif(e.after.body, '__debezium_unavailable_value') AS body,
    e.op,
    e.source.lsn
  FROM (
    SELECT from_json(
      value,
      'op STRING, source STRUCT<lsn: BIGINT>, before STRUCT<id: INT>, after STRUCT<id: INT, title: STRING, body: STRING>'
    ) AS e
    FROM article_events
    WHERE value IS NOT NULL
  )
)
KEYS (id)
IGNORE NULL UPDATES
APPLY AS DELETE WHEN op = 'd'
APPLY AS TRUNCATE WHEN op = 't'
SEQUENCE BY lsn
COLUMNS * EXCEPT (op, lsn)
STORED AS SCD TYPE 1
