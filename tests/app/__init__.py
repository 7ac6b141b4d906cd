"""Tests of the web app.

This file makes the directory a package, so that pytest stops the package-scoped servers and
browser when these tests end rather than at the end of the session.
"""
