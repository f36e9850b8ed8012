SELECT day, hut, amount, (SELECT count(*) FROM bad_lines) AS bad_lines FROM totals ORDER BY day, hut
