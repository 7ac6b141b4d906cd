import gzip

from radar_builders import simulate_oil_free_scene, write_scans

from slickscope import radar


def list_source_sizes(inputs):
    return [(source.name, len(source.paths)) for source in radar.find_sources(inputs)]


def test_find_sources_groups_scans_by_directory(tmp_path):
    scans = simulate_oil_free_scene().scans[:3]
    monday_paths = write_scans(scans, tmp_path / "monday")
    tuesday_paths = write_scans(scans, tmp_path / "tuesday")
    (tmp_path / "monday/LICENSE").touch()
    inputs = [tuesday_paths[1], tmp_path / "monday", monday_paths[0], tuesday_paths[0]]
    assert list_source_sizes(inputs) == [("tuesday", 2), ("monday", 3)]


def test_find_sources_skips_sidecar_image_and_compressed_copy(tmp_path):
    first_path, _ = write_scans(simulate_oil_free_scene().scans[:2], tmp_path / "0300")
    first_path.with_suffix(".pol.gz").write_bytes(gzip.compress(first_path.read_bytes()))
    (tmp_path / "quicklook.png").touch()
    assert list_source_sizes(tmp_path) == [("0300", 2)]
    assert list_source_sizes(first_path.parent.iterdir()) == [("0300", 2)]
