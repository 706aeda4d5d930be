"""The checks behind `graphcourse doctor`.

A library is imported only inside the check that needs it, so a broken one is reported, not fatal.
"""
