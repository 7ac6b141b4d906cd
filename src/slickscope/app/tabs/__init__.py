"""One module per tab. A tab builds its components and binds their events to the public API."""
