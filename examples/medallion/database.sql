CREATE TABLE huts (id int PRIMARY KEY, name text NOT NULL, region text NOT NULL);
INSERT INTO huts VALUES (1, 'Col', 'north'), (2, 'Ridge', 'north'), (3, 'Tarn', 'south');
