SELECT region, r.balance, count(*) AS accounts, sum(a.balance) AS mirrored
FROM regions r JOIN accounts a USING (region)
GROUP BY ALL ORDER BY region
