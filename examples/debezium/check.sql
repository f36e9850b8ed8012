SELECT id, title, body, _deleted, _lsn FROM articles ORDER BY id;
