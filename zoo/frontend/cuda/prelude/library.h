/* The parts of the C and C++ libraries that most programs use. Any other is read when included. */

typedef __SIZE_TYPE__ size_t;
extern "C" __device__ int printf(const char*, ...);
__WRAPPER void* memcpy(void* to, const void* from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
__WRAPPER void* memset(void* to, int value, size_t bytes) { return __builtin_memset(to, value, bytes); }
__WRAPPER void* operator new(size_t, void* place) noexcept { return place; }

#include "../include/assert.h"
#include <ctype.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/types.h>
#include <time.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <chrono>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

/* libc++ does not take all of these from the global namespace. */
namespace std {
using ::abs;
using ::isfinite;
using ::isinf;
using ::isnan;
using ::signbit;
}
