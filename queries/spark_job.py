"""Runs summary.sql and stragglers.sql on the tables of `gputime export --format parquet`."""

import argparse
from pathlib import Path

from pyspark.sql import SparkSession

QUERIES = ("summary", "stragglers")
TABLES = ("commands", "counts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", help="the export's folder, as a path or URL that Spark reads")
    parser.add_argument("-o", "--output", help="a new folder for the results, as JSON lines")
    args = parser.parse_args()

    # A host named 007 must not become the number 7.
    infers_types = "spark.sql.sources.partitionColumnTypeInference.enabled"
    spark = SparkSession.builder.appName("gputime").config(infers_types, "false").getOrCreate()
    for table in TABLES:
        spark.read.parquet(f"{args.tables}/{table}").createTempView(table)
    for query in QUERIES:
        result = spark.sql(Path(__file__).with_name(f"{query}.sql").read_text("utf-8-sig"))
        if args.output:
            result.coalesce(1).write.json(f"{args.output}/{query}")
        else:
            print(query)
            result.show(50, truncate=80)
    spark.stop()


if __name__ == "__main__":
    main()
