SELECT id, document FROM profiles ORDER BY id;
