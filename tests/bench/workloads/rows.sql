-- Fills, indexes and groups a table of 100,000 rows.
CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, price INTEGER);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000)
INSERT INTO items SELECT n, 'item' || (n * 7919 % 10007), n * 31 % 1000 FROM numbers;
CREATE INDEX by_name ON items (name);
SELECT count(*), sum(total) FROM (SELECT name, sum(price) AS total FROM items GROUP BY name);
SELECT count(*) FROM items WHERE name LIKE '%77%';
