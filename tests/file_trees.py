"""Compare directory trees."""


def read_tree(directory):
    """Return the content of every file by relative path, hidden files included."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory): path.read_bytes() for path in paths}
