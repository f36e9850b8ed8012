UPDATE bronze SET beds = 3 WHERE booking = 1;
UPDATE bronze SET hut = 'Ridge' WHERE booking = 1;
DELETE FROM bronze WHERE booking = 3;
INSERT INTO bronze VALUES (4, 'Col', 6);
