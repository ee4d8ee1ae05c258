//! Jobs of many ranks, and their Parquet tables as DuckDB and Spark read them.

mod engines;
mod ranks;
mod tables;
