"""The only place that knows about library versions. Each mend acts only where needed."""
