CREATE TABLE bronze (booking BIGINT, hut STRING, beds INT) TBLPROPERTIES (delta.enableChangeDataFeed = true);
CREATE TABLE silver (booking BIGINT, hut STRING, beds INT);
CREATE TABLE history (
  booking BIGINT, hut STRING, beds INT, start_date TIMESTAMP, end_date TIMESTAMP, is_current BOOLEAN
);
CREATE TABLE audit (version BIGINT, at TIMESTAMP, change STRING, booking BIGINT, hut STRING, beds INT);
CREATE TABLE gold (hut STRING, bookings BIGINT, beds BIGINT);

INSERT INTO bronze VALUES (1, 'Col', 2), (2, 'Col', 4), (3, 'Tarn', 1);
