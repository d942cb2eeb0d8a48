"""The network and its saved form. Only the modules that define layers import torch."""
