#include "adapters/dynamic.h"

#include "tests/unit/test.h"

#include <math.h>

#define MATH_FUNCTIONS(X) X(floor) X(fmax)
DYNAMIC_LIBRARY(maths, MATH_FUNCTIONS, .file = "libm.so.6", .package = "libc6");
DYNAMIC_LIBRARY(absent, MATH_FUNCTIONS, .file = "libabsent.so.1", .package = "libabsent1");

TEST(a_library_fills_its_table)
{
    SCOPED_ERROR(err);
    ck_assert_int_eq(dynamic_load(&maths_library, &err), ALGAL_OK);
    ck_assert_double_eq(maths.floor(maths.fmax(1.5, 2.5)), 2);
}

TEST(a_missing_library_names_its_package)
{
    SCOPED_ERROR(err);
    ck_assert_int_eq(dynamic_load(&absent_library, &err), ALGAL_IO_FAILED);
    ck_assert(str_contains(err.hint, STR("libabsent1")));
}
