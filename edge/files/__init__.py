"""Listing and writing files safely."""
