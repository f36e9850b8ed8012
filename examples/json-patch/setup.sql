CREATE TABLE profile_patches (seq BIGINT, id BIGINT, patch STRING);
CREATE TABLE profiles (id BIGINT, document STRING);

INSERT INTO profiles VALUES
  (1, '{"alerts":{"email":true,"sms":true},"name":"Ines"}'),
  (2, '{"name":"Tomas"}'),
  (3, '{"name":"Wen"}');

INSERT INTO profile_patches VALUES
  (2, 1, '{"theme":"dark"}'),
  (1, 1, '{"alerts":{"sms":null,"push":false},"theme":"light"}'),
  (3, 2, 'null'),
  (4, 4, '{"name":"Amara","tags":["new"]}'),
  (5, 4, '{"tags":["trial"'),
  (6, 4, '{"tags":["paid"]}');
