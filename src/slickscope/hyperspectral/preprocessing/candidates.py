"""The inputs of the forest and the network, which have one structure for both methods."""

from dataclasses import dataclass

from slickscope.core.arrays import AnyArray, BoolArray, UInt8Array


@dataclass(frozen=True, eq=False)
class ModelInputs:
    """The candidates are the pixels that the forest classifies."""

    input_channels: UInt8Array  # (channels, rows, columns). Channel 0 receives the forest scores
    eligible_mask: BoolArray  # the pixels that may be classified as oil
    candidate_indices: AnyArray | slice  # flat row-major indices
    candidate_features: AnyArray  # (candidates, features)

    def select_candidates(self, layer: AnyArray) -> AnyArray:
        """Return the candidates' values in `layer`, of (rows, columns)."""
        values: AnyArray = layer.ravel()[self.candidate_indices]
        return values

    def compose_network_input(self, forest_scores: UInt8Array) -> UInt8Array:
        """Return (rows, columns, channels), as a view that the next call overwrites."""
        score_channel = self.input_channels[0]
        score_channel.ravel()[self.candidate_indices] = forest_scores
        score_channel *= self.eligible_mask
        return self.input_channels.transpose(1, 2, 0)
