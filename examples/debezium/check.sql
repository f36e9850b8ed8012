SELECT * FROM articles ORDER BY id;
