"""Prints the seconds that DuckDB takes for the table of `report`, from the export in a folder."""

import sys
import time

import duckdb

QUERY = """
    SELECT * FROM (
        SELECT api, kind, name, sum(weight * duration_ns) AS total_ns,
            quantile_disc(duration_ns, [0.5, 0.99])
        FROM read_parquet($folder || '/commands/*/*/*.parquet') GROUP BY ALL
    ) FULL JOIN (
        SELECT api, kind, name, sum(count), sum(correction_ns)
        FROM read_parquet($folder || '/counts/*/*/*.parquet') GROUP BY ALL
    ) USING (api, kind, name) ORDER BY total_ns DESC
"""

connection = duckdb.connect()
# A query of over 2 s would draw its bar on standard output.
connection.execute("SET enable_progress_bar = false")
start = time.perf_counter()
connection.execute(QUERY, {"folder": sys.argv[1]}).fetchall()
print(time.perf_counter() - start)
