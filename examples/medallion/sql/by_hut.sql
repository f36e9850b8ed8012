-- Rows that leave count against the totals, and rows that arrive count for them.
MERGE INTO by_hut t
USING (
  SELECT hut, sum(sign) AS bookings, sum(sign * beds) AS beds
  FROM (SELECT *, IF(_change_type IN ('insert', 'update_postimage'), 1, -1) AS sign FROM changes)
  GROUP BY hut
) s
ON t.hut <=> s.hut
WHEN MATCHED AND t.bookings + s.bookings = 0 THEN DELETE
WHEN MATCHED THEN UPDATE SET bookings = t.bookings + s.bookings, beds = t.beds + s.beds
WHEN NOT MATCHED AND s.bookings > 0 THEN INSERT *
