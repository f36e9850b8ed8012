SELECT id, customer, body FROM tickets_masked ORDER BY id;
