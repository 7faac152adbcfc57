"""Generators of the numbers in hand calculations, shared by the answer keys and the exams.

A function ``draw_<thing>(rng)`` returns the inputs of one question, and never its answer. It
redraws until the numbers are fit for paper and the solution needs the same steps as any other.
"""
