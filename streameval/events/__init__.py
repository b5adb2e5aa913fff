"""From bytes and tables to batches of checked events."""

from streameval.events.classes import read_classes
from streameval.events.decoder import Decoder
from streameval.events.formats import Format, header_end, whole_records_end
from streameval.events.values import read_names

__all__ = ["Decoder", "Format", "header_end", "read_classes", "read_names", "whole_records_end"]
