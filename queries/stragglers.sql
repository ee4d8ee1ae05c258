-- The ranks that are 5% behind the median, and the kernels that make them so, as in
-- `gputime report --by rank` but with no suspects. It runs in DuckDB and in Spark.
WITH kernels AS (
    SELECT rank, name, collective, max(host) AS host, sum(ns) AS ns
    FROM (
        SELECT rank, name, collective, host, weight * duration_ns AS ns FROM commands
        UNION ALL
        SELECT rank, name, collective, host, correction_ns FROM counts
    ) AS parts
    WHERE rank IS NOT NULL GROUP BY rank, name, collective
), samples AS (
    SELECT rank, collective, weight, duration_ns,
        sum(weight * duration_ns) OVER site / sum(weight) OVER site AS mean_ns
    FROM commands WHERE weight > 1
    WINDOW site AS (PARTITION BY rank, name, size_class)
), margins AS (
    -- Four standard errors of the sampling, as one of many ranks can be far out by chance.
    SELECT rank, collective,
        4 * sqrt(sum(weight * (weight - 1) * pow(duration_ns - mean_ns, 2))) AS ns
    FROM samples GROUP BY rank, collective
), ranks AS (
    -- A collective mostly waits for the last rank, so it is no part of a rank's own work.
    SELECT rank, max(host) AS host,
        sum(CASE WHEN NOT collective THEN kernels.ns END) AS work_ns,
        sum(CASE WHEN collective THEN kernels.ns END) AS collective_ns,
        coalesce(max(CASE WHEN NOT collective THEN margins.ns END), 0) AS work_margin_ns,
        coalesce(max(CASE WHEN collective THEN margins.ns END), 0) AS collective_margin_ns
    FROM kernels LEFT JOIN margins USING (rank, collective) GROUP BY rank
), typical AS (
    -- Of two ranks, the healthy one works the less and waits the more.
    SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY work_ns) AS work_ns,
        -percentile_disc(0.5) WITHIN GROUP (ORDER BY -collective_ns) AS collective_ns
    FROM ranks
), stragglers AS (
    SELECT rank, host, ranks.work_ns, ranks.collective_ns,
        CASE WHEN ranks.work_ns > 1.05 * typical.work_ns THEN 'gpu' ELSE 'late' END AS cause,
        CASE WHEN ranks.work_ns > 1.05 * typical.work_ns THEN ranks.work_ns - typical.work_ns
            ELSE typical.collective_ns - ranks.collective_ns END AS excess_ns
    FROM ranks CROSS JOIN typical
    WHERE ranks.work_ns - typical.work_ns > greatest(0.05 * typical.work_ns, work_margin_ns)
        OR typical.collective_ns - ranks.collective_ns
            > greatest(0.05 * (typical.work_ns + typical.collective_ns), collective_margin_ns)
), typical_kernels AS (
    -- A rank that does not run a kernel spends nothing in it.
    SELECT name, percentile_disc(0.5) WITHIN GROUP (ORDER BY coalesce(ns, 0)) AS ns
    FROM ranks CROSS JOIN (SELECT DISTINCT name FROM kernels WHERE NOT collective) AS names
    LEFT JOIN kernels USING (rank, name)
    GROUP BY name
), extra AS (
    SELECT rank, name, kernels.ns - typical_kernels.ns AS ns
    FROM kernels JOIN typical_kernels USING (name)
)
SELECT stragglers.rank, host, cause,
    CAST(round(work_ns) AS BIGINT) AS work_ns,
    CAST(round(collective_ns) AS BIGINT) AS collective_ns,
    CAST(round(excess_ns) AS BIGINT) AS excess_ns,
    name AS kernel, CAST(round(extra.ns) AS BIGINT) AS kernel_excess_ns
FROM stragglers LEFT JOIN extra
    ON extra.rank = stragglers.rank AND cause = 'gpu' AND extra.ns > 0.05 * excess_ns
ORDER BY excess_ns DESC, stragglers.rank, kernel_excess_ns DESC
