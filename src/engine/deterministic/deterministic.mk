# The functions of Valgrind's core that this folder stands in front of.
DETERMINISTIC_WRAPPED :=
