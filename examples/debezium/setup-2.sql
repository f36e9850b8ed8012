INSERT INTO article_events VALUES
  -- The missing update brings the body. Its title is out of date.
  ('u', 31, NULL, named_struct('id', 2, 'title', 'Moraine', 'body', 'Rock left by ice')),
  -- A replay overwrites nothing, and does not bring back a deleted row.
  ('c', 10, NULL, named_struct('id', 1, 'title', 'Glacers', 'body', 'Ice that flows')),
  ('c', 12, NULL, named_struct('id', 3, 'title', 'Firn', 'body', 'Old snow')),
  -- A deleted key is used again.
  ('c', 60, NULL, named_struct('id', 4, 'title', 'Cirque', 'body', 'A hollow cut by ice'));
