/* Csmith's minimal run time asks for this header, which Debian's package leaves out. */
#include <limits.h>
#include <float.h>
#include <math.h>
