"""Seed OpenDrift from report exports as its manual describes, and print the positions as JSON.

Usage: opendrift_seed.py PARTICLE_COUNT EXPORT_PATH...
"""

import json
import sys
from datetime import datetime

import geopandas
import opendrift
from opendrift.models.oceandrift import OceanDrift

CRITICAL_LOG_LEVEL = 50


def read_release_time(path: str) -> datetime:
    """Return the time of the export's first record, in UTC and without a time zone."""
    record = geopandas.read_file(path).iloc[0]
    if path.endswith(".zip"):
        return datetime.strptime(f"{record['DATE']} {record['TIME']}", "%m/%d/%Y %H%M")
    return record["time"].to_pydatetime().replace(tzinfo=None)


def seed_particles(path: str, particle_count: int) -> list[tuple[float, float]]:
    """Return the longitude and latitude of each particle."""
    model = OceanDrift(loglevel=CRITICAL_LOG_LEVEL)
    model.seed_from_shapefile(path, time=read_release_time(path), number=particle_count)
    particles = model.elements_scheduled
    return list(zip(particles.lon.tolist(), particles.lat.tolist(), strict=True))


def main() -> None:
    particle_count = int(sys.argv[1])
    positions = {path: seed_particles(path, particle_count) for path in sys.argv[2:]}
    print(json.dumps({"version": opendrift.__version__, "positions": positions}))


if __name__ == "__main__":
    main()
