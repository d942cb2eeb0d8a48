"""The part of a model that teaches another."""

from dataclasses import replace

from qindex.model.config import Config
from qindex.model.matcher import Matcher
from qindex.model.network import Network
from qindex.model.saved import SavedModel


def teacher_in(model: SavedModel, device: str) -> Matcher:
    """Without any student that it has, whose vectors are only a copy of its own."""
    if isinstance(model.config, Config) and model.config.student_layers:
        network = Network.from_saved(model)
        network.student = None
        config = replace(model.config, student_layers=0)
        model = replace(model, config=config, weights=network.serialize())
    return Matcher(model, "cuda" if device == "cuda" else "cpu")
