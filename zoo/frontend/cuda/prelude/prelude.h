/* What nvcc and hipcc declare before every source, written from their programming guides.
 *
 * This file is precompiled. Each built-in is declared as the OpenCL C built-in that does the same
 * work, so the analyses meet one set of names. Helper names start with `__zoo`. */

#pragma clang system_header

#include "keywords.h"
#include "maths.h"

/* The C++ library comes after the maths, so that `std::sqrt` names the device's function too. */
#include "library.h"

#include "vectors.h"
#include "threads.h"
#include "integers.h"
#include "atomics.h"
#include "halves.h"
#include "groups.h"
#include "runtime.h"
