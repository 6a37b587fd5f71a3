"""Association rules by Cuckoo Search."""
