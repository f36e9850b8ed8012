CREATE TABLE tickets (id BIGINT, office STRING, opened TIMESTAMP, hours INT);
CREATE TABLE deadlines (id BIGINT, due TIMESTAMP);

INSERT INTO tickets VALUES
  (1, 'berlin', TIMESTAMP '2024-03-28 15:00:00Z', 4),
  (2, 'new-york', TIMESTAMP '2024-07-03 21:00:00Z', 2),
  (3, 'riyadh', TIMESTAMP '2024-05-03 10:00:00Z', 8),
  (4, 'atlantis', TIMESTAMP '2024-05-03 10:00:00Z', 8);
