SELECT 'silver' AS layer, concat_ws(' ', booking, hut, beds) AS content FROM silver
UNION ALL SELECT 'history', concat_ws(' ', booking, hut, beds, IF(is_current, 'current', 'ended')) FROM history
UNION ALL SELECT 'audit', concat_ws(' ', count(*), change) FROM audit GROUP BY change
UNION ALL SELECT 'gold', concat_ws(' ', hut, bookings, beds) FROM gold
ORDER BY layer, content;
