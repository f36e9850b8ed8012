CREATE TABLE tickets (id BIGINT, email STRING, consent BOOLEAN, body STRING);
CREATE TABLE tickets_masked (id BIGINT, customer STRING, body STRING);

INSERT INTO tickets VALUES
  (1, 'ines@example.com', true, 'My card 4111 1111 1111 1111 was charged twice.'),
  (2, 'tomas@example.org', true, 'Please add Ines@Example.com to order 1234567890123.'),
  (3, 'wen@example.net', false, 'Close my account.'),
  (4, NULL, true, 'The site is down.');
