"""Swanson's story continuation: filter a corpus, retrieve what came next in similar stories, rerank it, adapt it."""
