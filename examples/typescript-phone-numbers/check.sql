SELECT * FROM contacts ORDER BY account;
