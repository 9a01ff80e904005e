"""Rechecks a certificate from the definitions. It imports nothing from the solver."""
