SELECT 'bad_events' AS name, concat_ws(' ', stage, count(*)) AS content FROM bronze.bad_events GROUP BY stage
UNION ALL SELECT 'bookings', concat_ws(' ', booking, hut, beds) FROM silver.bookings
UNION ALL SELECT 'booking_history', concat_ws(' ', booking, hut, beds, 'from', __START_AT, 'to ' || __END_AT)
  FROM silver.booking_history
UNION ALL SELECT 'by_region', concat_ws(' ', region, bookings, beds) FROM gold.by_region
ORDER BY name, content;
