SELECT household, count(*) AS customers FROM customers GROUP BY household ORDER BY household
