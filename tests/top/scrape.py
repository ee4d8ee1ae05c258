"""Prints the samples at a URL as JSON, as Prometheus's strict parser reads them."""

import json
import sys
from urllib.request import ProxyHandler, build_opener

from prometheus_client.openmetrics.parser import text_string_to_metric_families

with build_opener(ProxyHandler({})).open(sys.argv[1]) as response:
    assert response.headers.get_content_type() == "application/openmetrics-text"
    families = text_string_to_metric_families(response.read().decode())
json.dump([sample[:3] for family in families for sample in family.samples], sys.stdout)
