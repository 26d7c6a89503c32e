"""From held-out predictions to curves: PIN, PIC, recall-precision and precision level."""
