/* Csmith's minimal run time asks for this header, which Debian's package leaves out. */
#include <stdint.h>
