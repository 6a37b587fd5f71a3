"""Cuckoo Search: nests, Lévy flights, fitness and the archive of the best rules."""
