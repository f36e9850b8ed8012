SELECT id, name, p.price, colour, count(*) AS changes
FROM products p JOIN price_changes USING (id)
GROUP BY ALL ORDER BY id
