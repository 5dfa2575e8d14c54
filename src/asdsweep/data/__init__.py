"""From folders of recordings to a table of clips and their log-mels."""
