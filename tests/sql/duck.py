"""Prints the result of a query on the export in the working folder, as JSON."""

import json
import sys

import duckdb

views, query = sys.argv[1:]
duckdb.execute(views)
result = duckdb.execute(query)
names = [column[0] for column in result.description]
json.dump([dict(zip(names, row, strict=True)) for row in result.fetchall()], sys.stdout)
