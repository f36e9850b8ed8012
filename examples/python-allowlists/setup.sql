CREATE TABLE firewall_rules (seq BIGINT, account STRING, action STRING, network STRING);
CREATE TABLE allowlists (account STRING, networks ARRAY<STRING>);

INSERT INTO allowlists VALUES
  ('bakery', array('192.0.2.0/24')),
  ('dairy', array('198.51.100.7/32')),
  ('mill', array('203.0.113.0/25')),
  ('orchard', array('10.1.0.0/16'));

INSERT INTO firewall_rules VALUES
  (1, 'bakery', 'revoke', '192.0.2.64/27'),
  (2, 'mill', 'allow', '203.0.113.128/25'),
  (3, 'dairy', 'revoke', '198.51.100.0/24'),
  (6, 'brewery', 'revoke', '2001:db8:8000::/33'),
  (4, 'brewery', 'allow', '2001:db8::/32'),
  (5, 'brewery', 'allow', '10.2.3.4'),
  (7, 'mill', 'allow', '0.0.0.0/0'),
  (8, 'orchard', 'allow', '10.1.300.0/24');
