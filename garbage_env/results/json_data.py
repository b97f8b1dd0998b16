"""Results as JSON data."""

import math
from typing import Any

from garbage_env.stats import Estimate


def json_data(value: Any) -> Any:
    """A named tuple becomes an object. An estimate with no interval has null bounds."""
    if isinstance(value, Estimate) and not math.isfinite(value.margin):
        return {"mean": value.mean, "low": None, "high": None}
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: json_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_data(item) for item in value]
    return value
