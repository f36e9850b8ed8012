CREATE TABLE releases (package STRING, version STRING);
CREATE TABLE requirements (project STRING, package STRING, requirement STRING);
CREATE TABLE locked (project STRING, package STRING, version STRING);

INSERT INTO releases VALUES
  ('rope', '1.9.0'), ('rope', '1.10.0'), ('rope', '2.0.0-rc.1'),
  ('lamp', '0.3.9'), ('lamp', '0.4.0');

INSERT INTO locked VALUES ('shop', 'rope', '1.9.0'), ('shop', 'lamp', '0.3.9');

INSERT INTO requirements VALUES
  ('shop', 'rope', '^1.2'),
  ('shop', 'lamp', '>=0.4, <1'),
  ('site', 'rope', '>=1'),
  ('site', 'lamp', '^0.3'),
  ('till', 'rope', '^3'),
  ('till', 'lamp', 'latest');
