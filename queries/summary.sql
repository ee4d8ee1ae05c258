-- The counts and totals of `gputime report`. It runs in DuckDB and in Spark.
WITH timed AS (
    SELECT api, kind, name, sum(executions) AS timed, sum(weight * duration_ns) AS ns
    FROM commands GROUP BY api, kind, name
), counted AS (
    SELECT api, kind, name, sum(count) AS count, sum(correction_ns) AS correction_ns
    FROM counts GROUP BY api, kind, name
)
SELECT api, kind, name, count, coalesce(timed, 0) AS timed,
    CASE WHEN timed > 0 THEN CAST(round(greatest(ns + correction_ns, 0)) AS BIGINT) END AS total_ns
FROM counted LEFT JOIN timed USING (api, kind, name)
ORDER BY total_ns DESC NULLS LAST, name
