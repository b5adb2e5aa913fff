"""The status page: the data for its views, and the document that draws them.

The daemon serves the data as it is asked for. A replay's report carries all of it in one file.
"""
