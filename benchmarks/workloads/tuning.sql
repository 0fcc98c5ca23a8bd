-- A shop: inserts under indexes, a join with grouping, updates and deletes.
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT UNIQUE, region INTEGER);
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INTEGER, price REAL, note TEXT);
CREATE INDEX by_customer ON sale(customer);
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
INSERT INTO customer SELECT i, 'customer ' || (i * 7919 % 100003), i % 17 FROM n;
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 25000)
INSERT INTO sale SELECT i, i * i % 3000 + 1, i % 977 / 4.0, printf('order %d', i * 31) FROM n;
SELECT region, count(*), sum(price) FROM sale JOIN customer ON customer.id = customer
GROUP BY region ORDER BY 3;
UPDATE sale SET price = price * 2, customer = customer % 1000 + 1 WHERE note LIKE '%77%';
SELECT note FROM sale ORDER BY price DESC, note LIMIT 5 OFFSET 9000;
DELETE FROM sale WHERE id % 5 = 0;
SELECT count(DISTINCT customer), max(note) FROM sale WHERE price BETWEEN 20 AND 150;
