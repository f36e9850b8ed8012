INSERT INTO article_events VALUES
  -- The missing update brings the body. Its title is out of date.
  ('{"op": "u", "source": {"lsn": 31}, "after": {"id": 2, "title": "Moraine", "body": "Rock left by ice"}}'),
  -- Repeated events overwrite nothing, and do not bring back a deleted row.
  ('{"op": "c", "source": {"lsn": 10}, "after": {"id": 1, "title": "Glacers", "body": "Ice that flows"}}'),
  ('{"op": "c", "source": {"lsn": 12}, "after": {"id": 3, "title": "Firn", "body": "Old snow"}}'),
  -- A deleted key is used again.
  ('{"op": "c", "source": {"lsn": 60}, "after": {"id": 4, "title": "Cirque", "body": "A hollow cut by ice"}}'),
  -- The table was truncated early on. That removes only the row from the snapshot.
  ('{"op": "t", "source": {"lsn": 5}}');
