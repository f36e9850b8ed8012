CREATE TABLE incoming_payments (id BIGINT, iban STRING, amount DECIMAL(12, 2), currency STRING);
CREATE TABLE payments (id BIGINT, iban STRING, amount DECIMAL(12, 2), currency STRING);

INSERT INTO incoming_payments VALUES
  (1, 'gb82 west 1234 5698 7654 32', 120.50, 'GBP'),
  (2, 'DE89370400440532013000', 75.00, 'EUR'),
  (3, 'DE89370400440532031000', 75.00, 'EUR'),
  (4, 'DE89370400440532013000', -5.00, 'USD'),
  (5, NULL, 19.99, 'EUR');
