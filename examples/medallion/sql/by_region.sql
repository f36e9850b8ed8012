-- The bookings of a hut that has not arrived yet count under NULL, until it does.
CREATE OR REFRESH MATERIALIZED VIEW by_region AS
SELECT h.region, sum(t.bookings) AS bookings, sum(t.beds) AS beds
FROM by_hut t LEFT JOIN silver.huts h ON t.hut = h.id
GROUP BY h.region
