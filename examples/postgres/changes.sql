BEGIN;
UPDATE accounts SET balance = balance - 30 WHERE id = 1;
UPDATE accounts SET balance = balance + 30 WHERE id = 3;
COMMIT;

DELETE FROM accounts WHERE id = 2;
INSERT INTO accounts VALUES (4, 'south', 5);
