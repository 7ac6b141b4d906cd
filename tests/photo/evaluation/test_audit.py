from label_builders import write_file
from photo_builders import make_sea_image, save_image

from slickscope import photo


def test_audit_lists_every_invalid_label_by_relative_path(tmp_path):
    labels = {"valid": "0 .1 .1 .5 .1 .5 .5", "empty": "", "box": "0 .5 .5 .2 .2", "text": "oil"}
    for seed, (name, content) in enumerate(labels.items()):
        save_image(tmp_path / f"images/{name}.png", make_sea_image(seed))
        write_file(tmp_path / f"labels/{name}.txt", content)
    (tmp_path / "labels/orphan.txt").touch()

    audit = photo.audit(tmp_path)

    assert audit.summary["splits"] == {"all": {"photos": 2, "with_oil": 1, "clean": 1}}
    for name, error in zip(("orphan", "box", "text"), audit.errors, strict=True):
        assert f"labels/{name}.txt: " in error
    output_directory = tmp_path / "audit"
    audit.write(output_directory)
    assert {path.name for path in output_directory.iterdir()} == {"audit.json", "overlays001.jpg"}
    assert tmp_path.name not in (output_directory / "audit.json").read_text()


def test_audit_finds_known_leaks_of_real_export(shared_directory):
    summary = photo.audit(shared_directory / "data/photo/roboflow_v3").summary
    assert summary["copies_of_training_photos"] == {"val": 24}
    assert len(summary["faults"]) == 2
    assert not any(str(shared_directory) in error for error in summary["faults"])
