CREATE TABLE article_events (
  op STRING,
  lsn BIGINT,
  before STRUCT<id: INT, title: STRING, body: STRING>,
  after STRUCT<id: INT, title: STRING, body: STRING>
);
CREATE TABLE articles (
  id INT,
  title STRING,
  body STRING,
  _deleted BOOLEAN,
  _lsn BIGINT,
  _column_lsns MAP<STRING, BIGINT>
);

INSERT INTO article_events VALUES
  -- An update comes before the row that it changes, and leaves out the body.
  ('u', 20, NULL, named_struct('id', 1, 'title', 'Glaciers', 'body', '__debezium_unavailable_value')),
  ('c', 10, NULL, named_struct('id', 1, 'title', 'Glacers', 'body', 'Ice that flows')),
  -- The update with LSN 31 is missing here.
  ('r', 11, NULL, named_struct('id', 2, 'title', 'Moraine', 'body', 'Draft')),
  ('u', 40, NULL, named_struct('id', 2, 'title', 'Moraines', 'body', '__debezium_unavailable_value')),
  -- Two rows are made and deleted.
  ('c', 12, NULL, named_struct('id', 3, 'title', 'Firn', 'body', 'Old snow')),
  ('d', 50, named_struct('id', 3, 'title', CAST(NULL AS STRING), 'body', CAST(NULL AS STRING)), NULL),
  ('c', 13, NULL, named_struct('id', 4, 'title', 'Nunatak', 'body', 'A peak in ice')),
  ('d', 51, named_struct('id', 4, 'title', CAST(NULL AS STRING), 'body', CAST(NULL AS STRING)), NULL);
