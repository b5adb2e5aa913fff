"""Alert rules: checking them, evaluating them over windows, and explaining what they find."""

from streameval.alerts.alert import Alert, Status
from streameval.alerts.monitor import Monitor
from streameval.alerts.rules import check_rules, describe_rules

__all__ = ["Alert", "Monitor", "Status", "check_rules", "describe_rules"]
