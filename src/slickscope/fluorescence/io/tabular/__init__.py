"""Parsers for spectra in text files and workbooks."""
