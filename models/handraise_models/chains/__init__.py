"""Latent chain models and their inference, for any kind of sequence."""
