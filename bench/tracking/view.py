"""The table that the UI opens with, which MLflow keeps in a tag of an experiment."""

import json
from collections.abc import Sequence
from urllib.parse import urlencode

KEY = "bench"
TAG = f"mlflow.sharedViewState.{KEY}"
_METRICS = [f"metrics.`{name}`" for name in ("acc", "nmi", "fit_seconds", "peak_memory_mb")]
_WIDTHS = {"attributes.`Run Name`": 300, "runDateAndNestInfo": 40, "attributes.`Dataset`": 150}
_WIDTHS |= dict.fromkeys(_METRICS, 90) | {"tags.`method`": 140, "duration": 80}
STATE = json.dumps(
    {
        "selectedColumns": ["attributes.`Dataset`", *_METRICS, "tags.`method`"],
        "columnOrder": list(_WIDTHS),
        "columnWidths": _WIDTHS,
        "groupBy": {
            "aggregateFunction": "average",
            "groupByKeys": [{"mode": "tag", "groupByData": "variant"}],
        },
        # The UI averages the runs that it has loaded, so a group's runs must arrive together.
        "orderByKey": "tags.`order`",
        "orderByAsc": True,
    }
)


def link(server: str, experiment_ids: Sequence[str]) -> str:
    """Without `workflowType`, the UI opens in its mode for language models."""
    query = {"workflowType": "machine_learning", "viewStateShareKey": KEY}
    if not experiment_ids:
        return server
    if len(experiment_ids) == 1:
        return f"{server}/#/experiments/{experiment_ids[0]}/runs?{urlencode(query)}"
    ids = json.dumps(list(experiment_ids), separators=(",", ":"))
    return f"{server}/#/compare-experiments/s?{urlencode({'experiments': ids} | query)}"
