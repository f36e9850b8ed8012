UPDATE huts SET region = 'west' WHERE id = 2;
INSERT INTO huts VALUES (4, 'Saddle', 'south');
