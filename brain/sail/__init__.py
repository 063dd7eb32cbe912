"""The SAIL associator of Weng, Lee and Evans."""
