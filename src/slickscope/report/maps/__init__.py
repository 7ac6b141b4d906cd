"""Layout of the report's maps, which the page template renders as SVG."""
