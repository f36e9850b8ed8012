CREATE TABLE contacts (account BIGINT, phone STRING NOT NULL, region STRING, kind STRING);
