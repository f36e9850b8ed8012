CREATE TABLE accounts (id bigint PRIMARY KEY, region text NOT NULL, balance numeric(12, 2) NOT NULL);
INSERT INTO accounts VALUES (1, 'north', 100), (2, 'north', 50), (3, 'south', 70);
