INSERT OVERWRITE by_region
SELECT h.region, sum(t.bookings) AS bookings, sum(t.beds) AS beds
FROM by_hut t LEFT JOIN silver.huts h ON t.hut = h.id
GROUP BY h.region
