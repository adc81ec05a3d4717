"""The one text pipeline behind every story model: parse, characters, coreference, events."""
