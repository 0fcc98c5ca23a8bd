-- A road map: upserts, an index made afterwards, self-joins, subqueries, a window and a search.
CREATE TABLE road(start INTEGER, goal INTEGER, length INTEGER, label TEXT,
  PRIMARY KEY (start, goal)) WITHOUT ROWID;
WITH RECURSIVE seed(i, x) AS (
  VALUES (1, 7) UNION ALL SELECT i + 1, (x * 48271) % 2147483647 FROM seed WHERE i < 16000)
INSERT INTO road SELECT x % 5003, x / 7 % 5003, x % 90 + 1, hex(x) FROM seed WHERE true
ON CONFLICT DO UPDATE SET length = min(length, excluded.length);
CREATE INDEX by_goal ON road(goal, length);
SELECT count(*), avg(a.length + b.length) FROM road a JOIN road b ON b.start = a.goal;
SELECT count(*) FROM road a WHERE length > (SELECT avg(length) FROM road WHERE goal = a.start);
SELECT sum(place) FROM (SELECT rank() OVER (PARTITION BY goal % 50 ORDER BY label) AS place FROM road);
WITH RECURSIVE reached(town) AS (VALUES (1) UNION SELECT goal FROM road, reached WHERE start = town)
SELECT count(*) FROM reached;
SELECT substr(label, 1, 4), count(*) FROM road GROUP BY 1 HAVING count(*) > 200;
