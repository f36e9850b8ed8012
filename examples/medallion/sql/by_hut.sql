CREATE OR REFRESH MATERIALIZED VIEW by_hut AS
SELECT hut, count(*) AS bookings, sum(beds) AS beds
FROM silver.bookings
GROUP BY hut
