"""Delivering alerts to Alertmanager, webhooks and Slack. A receiver's URL is a secret."""

from streameval.notify.notifier import Notifier
from streameval.notify.trial import send_test_alert

__all__ = ["Notifier", "send_test_alert"]
