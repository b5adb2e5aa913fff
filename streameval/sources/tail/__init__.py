"""Following files as they grow and rotate.

listing   which files there are
content   their bytes, gunzipped
cursor    how far one was read, and what that part looked like
tracker   which file is which, after renames, copies and truncations
newcomers where to begin in a file that was not seen before
records   the next whole records of one file
feed      the order of reading, and what is told to the daemon
"""

from streameval.sources.tail.feed import FileFeed

__all__ = ["FileFeed"]
