"""The Python interface: each function reads its settings and hands the work to the parts below."""
