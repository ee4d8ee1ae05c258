-- Names the tables of an export for DuckDB. Run it inside the export's folder.
CREATE VIEW commands AS FROM read_parquet('commands/*/*/*.parquet', hive_partitioning = true);
CREATE VIEW counts AS FROM read_parquet('counts/*/*/*.parquet', hive_partitioning = true);
CREATE VIEW submissions AS FROM read_parquet('submissions/*/*/*.parquet', hive_partitioning = true);
CREATE VIEW frames AS FROM read_parquet('frames/*/*/*.parquet', hive_partitioning = true);
CREATE VIEW host_calls AS FROM read_parquet('host_calls/*/*/*.parquet', hive_partitioning = true);
CREATE VIEW processes AS FROM read_parquet('processes/*/*/*.parquet', hive_partitioning = true);
