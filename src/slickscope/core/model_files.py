"""The model file: a ZIP of `card.json` and the graphs, arrays or trees that it describes."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from slickscope import __version__
from slickscope.core import limits
from slickscope.core.errors import InputError, UsageError, add_error_context
from slickscope.core.io.atomic import check_output_files, write_files
from slickscope.core.io.manifest import Manifest, compute_sha256, seal_document
from slickscope.core.io.paths import PathLike
from slickscope.core.io.text import to_json
from slickscope.core.validation import check_type, validate_arguments

MODEL_FORMAT = 1
CARD_MEMBER = "card.json"
CARD_FIELDS = (
    "sensor",
    "method",
    "preprocessing",
    "bands",
    "parameters",
    "training_data",
    "scores",
)
MEMBER_SUFFIXES = (".onnx", ".npy", ".txt", ".png")
# zipfile decompresses the other methods without a bound on the output size.
COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
CORRUPT_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    RuntimeError,
    TypeError,
    ValueError,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A trained model, as `train` returns it and a model file stores it."""

    sensor: str
    method: str
    preprocessing: Mapping[str, Any]
    bands: list[float] | None = None  # wavelengths in nm, for the sensors that have them
    parameters: Mapping[str, Any]  # inference parameters, such as thresholds
    training_data: list[Mapping[str, Any]]
    scores: Mapping[str, Any]
    members: Mapping[str, bytes] = field(repr=False)
    name: str | None = None

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The name, method and digest that a result records of this model."""
        digest = hashlib.sha256(to_json(self.parameters).encode())
        for name in sorted(self.members):
            digest.update(self.members[name])
        return {"name": self.name, "method": self.method, "sha256": digest.hexdigest()}

    def get_card(self) -> dict[str, Any]:
        """Return the content of `card.json`, without the digests."""
        from slickscope.core.schema import ModelCard

        values = {key: getattr(self, key) for key in CARD_FIELDS}
        document = {"format": MODEL_FORMAT, **values, "version": __version__}
        return ModelCard.from_document(json.loads(to_json(document))).to_document()

    @validate_arguments
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model file atomically.

        Parameters
        ----------
        path
            The ZIP file to write.
        overwrite
            Whether to replace an existing, unmodified model.
        """
        card = seal_document(self.get_card(), _compute_member_digests(self.members))
        members = {CARD_MEMBER: to_json(card, indent=2).encode(), **self.members}
        with (
            write_files([Path(path)], overwrite=overwrite, verify=_is_unmodified) as (staged,),
            zipfile.ZipFile(staged, "w") as archive,
        ):
            for name, content in members.items():
                info = zipfile.ZipInfo(name)
                archive.writestr(info, content, zipfile.ZIP_DEFLATED, compresslevel=1)


def check_model_output(path: Path, *, overwrite: bool) -> None:
    """Raise `OutputError` if `Model.save` would, so that a command fails before it trains."""
    check_output_files([path], overwrite=overwrite, verify=_is_unmodified)


def resolve_model(
    model: object, sensor: str, *, method: str | None = None, bundled_path: Path | None = None
) -> Model:
    """Return the `model` argument of a public function as a validated `Model` of `sensor`.

    `model` is a `Model`, a path, or None for the model at `bundled_path`. If `method` is
    specified, it must be the model's.
    """
    if model is None and bundled_path:
        model = _load_bundled_model(bundled_path, sensor)
    check_type("model", model, Model | PathLike)
    resolved = model if isinstance(model, Model) else load_model(model, sensor)  # type: ignore[arg-type]
    with add_error_context(resolved.name or "the model"):
        _check_sensor(resolved.sensor, sensor)
    check_method(method, resolved.method)
    return resolved


def check_method(requested_method: str | None, model_method: str) -> None:
    """Reject a method other than the one that the model was trained with."""
    if requested_method and requested_method != model_method:
        raise UsageError(
            f"`method={requested_method!r}` contradicts the model, which was trained with "
            f"`method={model_method!r}`. Omit it."
        )


def load_model(path: PathLike, sensor: str) -> Model:
    """Read and validate a model file. Nothing in it is unpickled or executed."""
    from slickscope.core.schema import ModelCard

    with add_error_context(path):
        try:
            document, members = _read_archive(path)
        except CORRUPT_ARCHIVE_ERRORS:
            raise InputError(
                f"not a Slickscope model, or a corrupt one. Train a {sensor} model to get one."
            ) from None
        if document.get("format") != MODEL_FORMAT:
            raise InputError(
                f"the model format is {document.get('format')}, expected {MODEL_FORMAT}. "
                "Upgrade Slickscope."
            )
        _check_sensor(document.get("sensor"), sensor)
        card = ModelCard.from_document(document)
        for name, content in members.items():
            if not _is_valid_member(name, content):
                raise InputError(f"invalid model member {name}. Train the model again.")
    values = {key: getattr(card, key) for key in CARD_FIELDS}
    return Model(**values, members=members, name=Path(path).name)


@cache
def _load_bundled_model(path: Path, sensor: str) -> Model:
    return load_model(path, sensor)


def _check_sensor(model_sensor: object, expected_sensor: str) -> None:
    if model_sensor != expected_sensor:
        raise InputError(f"the model is for {model_sensor}, not {expected_sensor}.")


def _read_archive(path: PathLike) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return the parsed card and the other members."""
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        limits.MODEL_BYTES.check(sum(entry.file_size for entry in entries))
        limits.TEXT_BYTES.check(archive.getinfo(CARD_MEMBER).file_size)
        if any(entry.compress_type not in COMPRESSION_METHODS for entry in entries):
            raise zipfile.BadZipFile
        # Reading the declared size bounds the output of a member that understates it.
        members = {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}
    card_text = members.pop(CARD_MEMBER)
    to_json(json.loads(card_text, parse_int=float))  # raises ValueError for non-finite numbers
    return dict(json.loads(card_text)), members


def _is_valid_member(name: str, content: bytes) -> bool:
    """Check the suffix, and that an array has no objects and the size that its header declares."""
    if not name.endswith(".npy"):
        return name.endswith(MEMBER_SUFFIXES)
    file = io.BytesIO(content)
    try:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    except Exception:  # NumPy's header parser raises many unrelated types
        return False
    declared_size = math.prod(shape) * max(dtype.itemsize, 1)
    return not dtype.hasobject and declared_size == len(content) - file.tell()


def _compute_member_digests(members: Mapping[str, bytes]) -> dict[str, str]:
    return {name: compute_sha256(content) for name, content in members.items()}


def _is_unmodified(path: Path) -> bool:
    """Verify a model against its card, which is the manifest of the archive."""
    try:
        document, members = _read_archive(path)
    except (*CORRUPT_ARCHIVE_ERRORS, InputError):
        return False
    manifest = Manifest(path, document)
    return manifest.is_intact and manifest.digests == _compute_member_digests(members)
