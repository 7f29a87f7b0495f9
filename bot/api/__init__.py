"""The methods of `Precedent`, by job. Each is a thin call into the layers below."""
