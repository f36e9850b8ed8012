-- The topic's records, as a connector lands them.
CREATE TABLE article_events (value STRING);

INSERT INTO article_events VALUES
  -- An update comes before the row that it changes, and leaves out the body.
  ('{"op": "u", "source": {"lsn": 20}, "after": {"id": 1, "title": "Glaciers", "body": "__debezium_unavailable_value"}}'),
  ('{"op": "c", "source": {"lsn": 10}, "after": {"id": 1, "title": "Glacers", "body": "Ice that flows"}}'),
  -- The update with LSN 31 is missing here.
  ('{"op": "c", "source": {"lsn": 11}, "after": {"id": 2, "title": "Moraine", "body": "Draft"}}'),
  ('{"op": "u", "source": {"lsn": 40}, "after": {"id": 2, "title": "Moraines", "body": "__debezium_unavailable_value"}}'),
  -- Two rows are made and deleted. Kafka's tombstone, a record with no value, follows each delete.
  ('{"op": "c", "source": {"lsn": 12}, "after": {"id": 3, "title": "Firn", "body": "Old snow"}}'),
  ('{"op": "d", "source": {"lsn": 50}, "before": {"id": 3}, "after": null}'),
  (NULL),
  ('{"op": "c", "source": {"lsn": 13}, "after": {"id": 4, "title": "Nunatak", "body": "A peak in ice"}}'),
  ('{"op": "d", "source": {"lsn": 51}, "before": {"id": 4}, "after": null}'),
  (NULL),
  -- A row from the connector's snapshot.
  ('{"op": "r", "source": {"lsn": 1}, "after": {"id": 9, "title": "Test", "body": "Remove me"}}');
